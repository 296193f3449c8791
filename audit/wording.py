"""What the console calls kinds, statuses and durations."""

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

KINDS = {
    "call": _("Call"),
    "model": _("Model round"),
    "wait": _("Wait"),
    "approval": _("Approval"),
    "resolution": _("Resolution"),
    "steering": _("Steering"),
    "callback": _("Late callback"),
    "overload": _("Overload"),
    "replay": _("Repeated call"),
    "rerun": _("Run again"),
    "session": _("Session"),
    "login": _("Login"),
    "config": _("Configuration"),
    "alert": _("Alert"),
    "export": _("Export"),
    "prune": _("Pruning"),
}

# Each status with its name, and the tone of its badge.
STATUSES = {
    "success": (_("Success"), "good"),
    "error": (_("Error"), "bad"),
    "timeout": (_("Timeout"), "bad"),
    "unknown": (_("Unknown"), "bad"),
    "denied": (_("Denied"), "warn"),
    "cancelled": (_("Cancelled"), "plain"),
    "pending": (_("Pending"), "info"),
    "awaiting_approval": (_("Awaiting approval"), "info"),
    "approved": (_("Approved"), "good"),
    "rejected": (_("Rejected"), "warn"),
    "resume": (_("Resumed"), "good"),
    "retry": (_("Retried"), "info"),
    "cancel": (_("Stopped"), "plain"),
    "created": (_("Created"), "plain"),
    "changed": (_("Changed"), "plain"),
    "deleted": (_("Deleted"), "plain"),
}

# Shown like statuses, though no record has them: a workflow's progress, and a rule's verdict.
STATES = STATUSES | {
    "not_started": (_("Not started"), "plain"),
    "running": (_("Running"), "info"),
    "retrying": (_("Retrying"), "warn"),
    "paused": (_("Paused"), "warn"),
    "skipped": (_("Skipped"), "plain"),
    "undoing": (_("Undoing"), "info"),
    "undone": (_("Undone"), "warn"),
    "not_undone": (_("Undo failed"), "bad"),
    "allowed": (_("Allowed"), "good"),
    "approval": (_("Needs approval"), "info"),
}

STEERING = {
    "resume": _("Went on past the paused step %(step)s"),
    "retry": _("Made the paused step %(step)s again"),
    "cancel": _("Cancelled the workflow"),
}

# What a call's time went into.
PHASES = {
    "queue": _("Queue"),
    "approval": _("Waiting for approval"),
    "backend": _("Backend"),
    "failed": _("Failed attempt"),
    "backoff": _("Pause before retry"),
    "waiting": _("Waiting for the result"),
    "model": _("Model"),
}


def kind_name(kind: str) -> str:
    return str(KINDS.get(kind, kind))


def status_name(status: str) -> str:
    return str(STATES[status][0]) if status in STATES else status.replace("_", " ")


def status_tone(status: str) -> str:
    return STATES[status][1] if status in STATES else "plain"


def units() -> list[tuple[int, str]]:
    """Units of time in milliseconds, largest first, with their names."""
    return [
        (86_400_000, gettext("d")),
        (3_600_000, gettext("h")),
        (60_000, gettext("min")),
        (1000, gettext("s")),
        (1, gettext("ms")),
    ]


def duration(ms: float) -> str:
    size, name = next((unit for unit in units() if ms >= unit[0]), units()[-1])
    return f"{round(ms / size, 1 if ms < 100 * size else 0):g} {name}"
