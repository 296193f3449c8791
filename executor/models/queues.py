"""Durable calls that wait for a person, as the console lists them."""

from django.utils.translation import gettext_lazy as _

from executor.models.calls import DurableCall


class Approval(DurableCall):
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")


class UnknownWrite(DurableCall):
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("unknown write")
        verbose_name_plural = _("unknown writes")
