import sys
from collections.abc import Collection
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from reach_core.configured import Configured
from reach_core.keys import new_id


class Credential(Configured):
    class Meta(Configured.Meta):
        verbose_name = _("credential")
        verbose_name_plural = _("credentials")
        permissions = (("use_credential", gettext_noop("Can send this credential to an address")),)


class Connector(Configured):
    class Meta(Configured.Meta):
        verbose_name = _("connector")
        verbose_name_plural = _("connectors")
        permissions = (("use_connector", gettext_noop("Can make tools on this connector")),)


class Tool(Configured):
    """`name` is the tool_id."""

    # Derived from the document when it is saved, so that lists and rules need not compile it.
    description = models.TextField(_("description"), blank=True, editable=False)
    action = models.CharField(_("action"), max_length=16, editable=False)
    resource = models.TextField(_("resource"), blank=True, editable=False)
    tags = ArrayField(models.TextField(), verbose_name=_("tags"), default=list, editable=False)
    visibility = models.CharField(_("visibility"), max_length=16, editable=False)
    type = models.TextField(_("type"), editable=False)
    connector = models.TextField(_("connector"), blank=True, editable=False)
    # State, not configuration: applying a file must not undo a kill switch.
    switched_off = models.BooleanField(_("switched off"), default=False, editable=False)

    class Meta(Configured.Meta):
        verbose_name = _("tool")
        verbose_name_plural = _("tools")
        permissions = (
            ("audit_tool", gettext_noop("Can read the records of this tool's calls")),
            ("approve_tool", gettext_noop("Can approve this tool's calls")),
        )

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any
    ) -> Self:
        """Each process holds every tool, so they share the texts that most have in common."""
        shared = [
            sys.intern(value) if name in ("action", "visibility", "type", "connector") else value
            for name, value in zip(field_names, values, strict=True)
        ]
        return super().from_db(db, field_names, shared, **options)


class LanguageModel(Configured):
    class Meta(Configured.Meta):
        verbose_name = _("model")
        verbose_name_plural = _("models")


class ConfigVersion(models.Model):
    """One row, whose token changes in the same transaction as any configuration."""

    token = models.CharField(max_length=32, default=new_id)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.token


class ImportedTool(models.Model):
    """A tool as its source last offered it, which tells ops' edits from the source's changes.

    It outlives the tool, so that the next import does not bring back what ops have deleted.
    """

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="imported_tools")
    tool_id = models.CharField(max_length=128)
    operation = models.TextField()
    document = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(fields=("connector", "tool_id"), name="imported_once"),
        )

    def __str__(self) -> str:
        return self.tool_id
