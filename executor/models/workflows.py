from django.db import models
from django.utils.translation import gettext_lazy as _

from executor.models.calls import DurableCall
from executor.models.fields import JsonBytesField
from registry.models import Tool


class Workflow(Tool):
    """The tools that are workflows, as the console lists them. Rights are given on the tool."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("workflow")
        verbose_name_plural = _("workflows")


class WorkflowRun(models.Model):
    """Whoever holds this row's lock moves the workflow."""

    call = models.OneToOneField(DurableCall, models.CASCADE, primary_key=True)
    progress_json = JsonBytesField()

    class Meta:
        verbose_name = _("workflow run")
        verbose_name_plural = _("workflow runs")
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return f"{self.call.tool_id} {self.call_id[:8]}"

    @property
    def status(self) -> str:
        """running, paused or awaiting_approval, and then the status that it ended with."""
        return self.call.status or "running"
