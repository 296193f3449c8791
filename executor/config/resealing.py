"""Moves stored secrets from retired keys to the current one."""

from django.conf import settings

from executor.snapshot import MODELS
from registry.versions import changing_configuration


def reseal_secrets() -> list[str]:
    """Returns the entries whose secrets none of the keys can open. Those are left as they are."""
    unreadable = []
    with changing_configuration():
        for model in MODELS:
            for row in model._default_manager.exclude(sealed_secrets=""):
                if not (secrets := row.secrets()):
                    unreadable.append(f"{model._meta.verbose_name} {row.name}")
                elif settings.SECRET_KEY_FALLBACKS:
                    row.store(row.document_with_secrets(), secrets)
                    row.save(update_fields=["sealed_secrets", "revision"])
    return unreadable
