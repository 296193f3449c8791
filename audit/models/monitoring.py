from django.db import models


class Total(models.Model):
    """One series of a counter, since the gateway was installed."""

    metric = models.TextField()
    # The values of its labels, as a JSON list.
    labels = models.TextField()
    # Whole numbers are exact up to 2**53, and no claim of a backend's can overflow it.
    value = models.FloatField()

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(fields=["metric", "labels"], name="audit_total_series"),
        )

    def __str__(self) -> str:
        return f"{self.metric} {self.labels}"


class Baseline(models.Model):
    """What is usual for an agent, and what it has already been reported for."""

    agent = models.TextField(primary_key=True)
    learnt_on = models.DateField()
    # Null while the agent is too new to have habits.
    habits_json = models.BinaryField(null=True)
    memory_json = models.BinaryField(default=b"{}")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.agent
