import sys
from importlib import import_module

from django.apps import AppConfig


def _import_redis_lightly() -> None:
    """redis-py loads OpenTelemetry's metrics SDK if it can, for a feature that is never used."""
    if "opentelemetry" not in sys.modules:
        sys.modules["opentelemetry"] = None  # type: ignore[assignment]
        try:
            import_module("redis")
        finally:
            del sys.modules["opentelemetry"]


_import_redis_lightly()


class SiteConfig(AppConfig):
    name = "reach_site"

    def ready(self) -> None:
        # Any process may nudge a worker, so each needs the configured Celery app.
        import_module("reach_site.celery")
