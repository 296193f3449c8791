from django.apps import AppConfig
from django.db.models.signals import post_migrate


class PoliciesConfig(AppConfig):
    name = "policies"

    def ready(self) -> None:
        from policies.roles import make_roles

        post_migrate.connect(make_roles, sender=self)
