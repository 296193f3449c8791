import sys
from importlib import import_module

from django.apps import AppConfig

# These libraries load others if they can, for features that are never used here.
NEEDLESS_IMPORTS = {
    "redis": ("opentelemetry",),
    "rest_framework.compat": ("requests", "pygments"),
    "celery.utils.threads": ("greenlet",),
    "httpx": ("rich", "pygments"),
}


def _import_without(library: str, needless: tuple[str, ...]) -> None:
    hidden = [name for name in needless if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(library)
    finally:
        for name in hidden:
            del sys.modules[name]


for _library, _needless in NEEDLESS_IMPORTS.items():
    _import_without(_library, _needless)


class SiteConfig(AppConfig):
    name = "reach_site"

    def ready(self) -> None:
        # Any process may nudge a worker, so each needs the configured Celery app.
        import_module("reach_site.celery")
