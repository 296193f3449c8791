"""The ready-made groups of staff."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import transaction

CONFIGURATION = ("credential", "connector", "tool", "languagemodel", "agent", "enduser", "policy")
READ_THE_LOG = ("view_record", "audit_tool", "view_durablecall")

# Ops lack use_credential: editing every tool is not the right to send any secret anywhere.
ROLES = {
    "Ops": (
        *(
            f"{verb}_{kind}"
            for kind in CONFIGURATION
            for verb in ("view", "add", "change", "delete")
        ),
        *READ_THE_LOG,
        "use_connector",
        "resolve_call",
    ),
    "Approver": ("approve_tool",),
    "Auditor": (*(f"view_{kind}" for kind in CONFIGURATION), *READ_THE_LOG),
}


def make_roles(**signal: Any) -> None:
    """Runs after each migration. A group that exists is left as its owners have edited it."""
    missing = ROLES.keys() - set(Group.objects.values_list("name", flat=True))
    for app in apps.get_app_configs() if missing else ():
        create_permissions(app, verbosity=0)
    for name in sorted(missing):
        with transaction.atomic():
            group = Group.objects.create(name=name)
            group.permissions.set(Permission.objects.filter(codename__in=ROLES[name]))
