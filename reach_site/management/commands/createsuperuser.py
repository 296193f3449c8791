from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.signals import post_save

from policies.accounts import record_new_superuser
from reach_core.commands import AUTHOR, ReachCommand


class Command(ReachCommand, createsuperuser.Command):
    help = "Add a member of staff who has every right."

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        # Django's command may ask for the name, and does not return the user that it makes.
        post_save.connect(_record, User)
        try:
            super().handle(*args, **options)
        finally:
            post_save.disconnect(_record, User)


def _record(instance: User, **signal: Any) -> None:
    record_new_superuser(AUTHOR, instance)
