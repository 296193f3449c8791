from django.db import models
from django.utils.translation import gettext_lazy as _

from executor.models.calls import DurableCall


class WorkflowRun(models.Model):
    """Whoever holds this row's lock moves the workflow."""

    call = models.OneToOneField(DurableCall, models.CASCADE, primary_key=True)
    progress_json = models.BinaryField()

    class Meta:
        verbose_name = _("workflow run")
        verbose_name_plural = _("workflow runs")
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.call_id
