from functools import cached_property

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from audit.constraints import AppendOnly
from reach_core.jsontext import Document, loads


class Record(models.Model):
    """One link of the chain. Names are text, so that it outlives its tool and its agent."""

    seq = models.BigIntegerField(_("number"), primary_key=True)
    record_id = models.UUIDField(unique=True)
    kind = models.TextField(_("kind"))
    at = models.DateTimeField(_("time"))
    call_id = models.TextField(_("call"), blank=True)
    trace_id = models.TextField(_("trace"), blank=True)
    parent_id = models.TextField(_("parent call"), blank=True)
    agent = models.TextField(_("agent"), blank=True)
    user = models.TextField(_("user"), blank=True)
    tool_id = models.TextField(_("tool"), blank=True)
    # The tool's primary key, which is never reused. It scopes auditors.
    tool_ref = models.BigIntegerField(default=0)
    status = models.TextField(_("status"), blank=True)
    error_code = models.TextField(_("error"), blank=True)
    duration_ms = models.BigIntegerField(_("duration (ms)"), default=0)
    # JSON as text: the hash covers these very bytes, and jsonb refuses NUL.
    body = models.TextField()
    key_name = models.TextField()
    hash = models.BinaryField()

    class Meta:
        verbose_name = _("audit record")
        verbose_name_plural = _("audit records")
        default_permissions = ("view",)
        constraints = (AppendOnly(name="audit_record_append_only"),)
        # Each costs the drainer on every call, except the partial ones, which most calls skip.
        indexes = (
            models.Index(fields=["trace_id"], name="audit_record_trace"),
            models.Index(fields=["at"], name="audit_record_at"),
            models.Index(fields=["agent", "at"], name="audit_record_agent"),
            models.Index(fields=["tool_id", "at"], name="audit_record_tool"),
            models.Index(fields=["user", "at"], condition=~Q(user=""), name="audit_record_user"),
            models.Index(
                fields=["kind", "at"], condition=~Q(kind="call"), name="audit_record_kind"
            ),
            models.Index(
                fields=["status", "at"], condition=~Q(status="success"), name="audit_record_status"
            ),
            # A call's final record is found by its record_id.
            models.Index(fields=["call_id"], condition=~Q(kind="call"), name="audit_record_call"),
        )

    def __str__(self) -> str:
        return f"{self.kind} {self.seq}"

    @cached_property
    def details(self) -> Document:
        details: Document = loads(self.body)
        return details


class ChainHead(models.Model):
    """The end of the chain, in one row. Whoever holds its lock is the only drainer."""

    seq = models.BigIntegerField(default=0)
    hash = models.BinaryField(default=b"")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"record {self.seq}"


class Unchained(models.Model):
    """An entry that was committed together with what it describes, and awaits the drainer."""

    entry = models.BinaryField()
    written_at = models.DateTimeField(db_default=Now())

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"entry {self.pk}"
