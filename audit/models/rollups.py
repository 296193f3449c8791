from django.contrib.postgres.fields import ArrayField
from django.db import models


class Span(models.IntegerChoices):
    """How many seconds one rollup covers."""

    MINUTE = 60
    HOUR = 3600
    DAY = 86400


class Rollup(models.Model):
    """One agent's calls of one tool in one minute, hour or day (UTC)."""

    span = models.IntegerField(choices=Span)
    start = models.DateTimeField()
    agent = models.TextField()
    # 0, with no name, for all calls of tools that do not exist.
    tool_ref = models.BigIntegerField()
    tool_id = models.TextField(blank=True)

    calls = models.BigIntegerField()
    successes = models.BigIntegerField()
    errors = models.BigIntegerField()
    denials = models.BigIntegerField()
    result_bytes = models.BigIntegerField()
    # How many calls took up to each of `audit.tallies.LATENCY_BOUNDS_MS`.
    latencies = ArrayField(models.BigIntegerField())

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(
                fields=["span", "start", "agent", "tool_ref"], name="audit_rollup_key"
            ),
        )
        indexes = (models.Index(fields=["tool_ref", "span", "start"], name="audit_rollup_tool"),)

    def __str__(self) -> str:
        return f"{self.agent} {self.tool_id} {self.start}"
