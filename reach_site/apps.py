from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "reach_site"

    def ready(self) -> None:
        # Any process may nudge a worker, so each needs the configured Celery app.
        import_module("reach_site.celery")
