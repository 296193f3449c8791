"""The version of the configuration, which every process watches."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from reach_core.keys import new_id
from reach_core.processes import announce_change
from registry.models import ConfigVersion


def current_version() -> str:
    return ConfigVersion.objects.values_list("token", flat=True).first() or ""


@contextmanager
def changing_configuration() -> Iterator[None]:
    """A transaction for any change that processes must notice. Such changes take turns."""
    with transaction.atomic():
        version, _ = ConfigVersion.objects.select_for_update().get_or_create(pk=1)
        yield
        version.token = new_id()
        version.save()
        transaction.on_commit(lambda: announce_change(current_version()), robust=True)
