from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from executor.calls import Call, Standing, read_call, read_outcome
from executor.models.fields import JsonBytesField


class State(models.TextChoices):
    """awaiting_approval > queued > sending > waiting > ended. A call may end from any of them."""

    AWAITING_APPROVAL = "awaiting_approval", _("awaiting approval")
    QUEUED = "queued", _("queued")
    # Committed before the backend is called. From here on, the call may have taken effect.
    SENDING = "sending", _("sending")
    # A long job or a workflow, which holds no worker.
    WAITING = "waiting", _("waiting")
    ENDED = "ended", _("ended")


class DurableCall(models.Model):
    """A call that must outlive its request. Its state moves only by conditional updates."""

    id = models.CharField(_("call"), max_length=32, primary_key=True)
    state = models.CharField(_("state"), max_length=20, choices=State)
    call_json = JsonBytesField()
    outcome_json = JsonBytesField(null=True)
    # The outcome's status. For a workflow that is open: awaiting_approval, paused or empty.
    status = models.CharField(_("status"), max_length=20, blank=True)

    agent = models.TextField(_("agent"))
    user = models.TextField(_("user"), blank=True)
    tool_id = models.TextField(_("tool"))
    tool_ref = models.BigIntegerField()
    trace_id = models.TextField(_("trace"))
    queue = models.TextField()

    # Each is unique while it is set, so a repeated call finds the first.
    idempotency_key = models.TextField(null=True)  # noqa: DJ001
    approval_key = models.TextField(null=True)  # noqa: DJ001
    # It waits for the named lock, and for the end of the write before it in its batch.
    lock = models.TextField(blank=True)
    after = models.TextField(blank=True)
    worker = models.TextField(blank=True)
    # Where a polled job's status is read.
    status_url = models.TextField(blank=True)
    # What to remove from a job's reports, whichever process receives them.
    sealed_secrets = models.TextField(blank=True)
    waits_for = models.TextField(_("waits for"), blank=True)
    # Who approved or rejected it, or recorded what really happened to it, and their words.
    decided_by = models.TextField(_("decided by"), blank=True)
    note = models.TextField(_("note"), blank=True)

    created_at = models.DateTimeField(_("made"), auto_now_add=True)
    # When the sweep must next look at it, in epoch seconds. Null once it has ended.
    due_at = models.FloatField(null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)

    class Meta:
        verbose_name = _("call")
        verbose_name_plural = _("calls")
        default_permissions = ("view",)
        permissions = (
            ("resolve_call", gettext_noop("Can record what really happened to an unknown write")),
        )
        constraints = tuple(
            models.UniqueConstraint(
                fields=[key], condition=models.Q(**{f"{key}__isnull": False}), name=f"call_{key}"
            )
            for key in ("idempotency_key", "approval_key")
        )
        indexes = (
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="call_due"
            ),
            models.Index(
                fields=["lock", "created_at"], condition=models.Q(state="queued"), name="call_turn"
            ),
            models.Index(fields=["ended_at"], name="call_ended"),
            models.Index(
                fields=["ended_at"], condition=models.Q(status="unknown"), name="call_unknown"
            ),
        )

    def __str__(self) -> str:
        return f"{self.tool_id} {self.id}"

    def call(self) -> Call:
        return read_call(bytes(self.call_json))

    def standing(self) -> Standing:
        outcome = read_outcome(bytes(self.outcome_json)) if self.outcome_json else None
        awaiting_approval = State.AWAITING_APPROVAL in (self.state, self.status)
        return Standing(self.call(), outcome, awaiting_approval, self.waits_for)


class Lock(models.Model):
    """Outlasts its holder's deadline, so a write whose worker died cannot overlap the next."""

    name = models.TextField(primary_key=True)
    holder = models.CharField(max_length=32)
    expires_at = models.FloatField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class CallEvent(models.Model):
    """Progress of a long job, already scrubbed and filtered."""

    call = models.ForeignKey(DurableCall, models.CASCADE, related_name="events")
    number = models.IntegerField()
    outcome_json = JsonBytesField()

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(fields=["call", "number"], name="call_event_number"),
        )

    def __str__(self) -> str:
        return f"event {self.number}"


class ShelvedResult(models.Model):
    """A plain read's result, moved out of Redis's memory for the rest of its hour."""

    id = models.UUIDField(primary_key=True)
    standing_json = JsonBytesField()
    shelved_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.id.hex
