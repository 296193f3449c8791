"""Groups whose fields depend on a choice: a credential's type, a connector's type."""

from collections.abc import Iterable
from dataclasses import replace

from django.utils.translation import gettext as _

from executor.admin.forms.groups import Group
from executor.admin.forms.inputs import Choice
from executor.admin.forms.nodes import Node, Sheet, Slot
from policies.specs import EndpointSpec
from policies.staff import credentials_to_offer, permitted
from reach_core.jsontext import Document, Json
from reach_core.specs import Invalid, Path, Spec
from registry import models
from registry.connectors.base import Connection, Operation
from registry.connectors.types import connector_class, connector_types
from registry.credentials import KEYS_BY_TYPE, CredentialSpec

# No credential can have this name.
INLINE = "(inline)"
GENERAL_KEYS = Operation.keys()


class CredentialFields(Group):
    def parts(self) -> Iterable[Node]:
        slot = self.slot_of(CredentialSpec, "type")
        kind = Choice(slot, self.sheet, list(KEYS_BY_TYPE), decides=True)
        if kind.value not in KEYS_BY_TYPE:
            return [kind]
        secret, needed, optional = KEYS_BY_TYPE[kind.value]
        fields = self.fields(CredentialSpec, (*needed, secret, f"{secret}_env", *optional))
        for field in fields[: len(needed)]:
            field.slot = replace(field.slot, required=True)
        return [kind, *fields]


class CredentialChoice(Node):
    """The name of a credential that this user may use, or the credential itself."""

    template = "console/forms/credential.html"

    def read(self) -> Json:
        stored, inherited = self.slot.stored, self.slot.default
        is_inline = isinstance(stored, dict)
        usable = credentials_to_offer(self.sheet.user)
        self.choice = Choice(
            replace(self.slot, stored=INLINE if is_inline else stored, default=None),
            self.sheet,
            [*usable.values_list("name", flat=True), INLINE],
            blank=_("The connector's") if inherited else _("None"),
            decides=True,
        )
        self.choice.labels[INLINE] = _("Enter one here…")
        self.children, self.inline = [self.choice], None
        if self.choice.value != INLINE:
            return self.choice.value
        own = replace(self.slot, stored=stored if is_inline else None, default=None)
        self.inline = CredentialFields(own, self.sheet)
        self.children = [self.choice, self.inline]
        return self.inline.value or {}

    def locate(self, path: Path) -> tuple[Node, Path]:
        return (self.inline or self.choice).locate(path)


class ConnectorFields(Group):
    def parts(self) -> Iterable[Node]:
        kind = self.type_choice()
        return [kind, *self.settings(kind, kind.value, "connection_spec")]

    def type_choice(self) -> Choice:
        slot = self.slot_of(Connection, "type")
        return Choice(slot, self.sheet, sorted(connector_types()), decides=True)

    def stored_type(self) -> Json:
        row = models.Connector.objects.filter(name=self.stored.get("connector", "")).first()
        return (row.document() if row else self.stored).get("type")

    def settings(self, chooser: Node, type_name: str | None, which: str) -> list[Node]:
        """The fields of the chosen type, with its own before those that every type has."""
        if not type_name:
            return []
        try:
            connector = connector_class(type_name)
        except Invalid as invalid:
            chooser.errors += [problem.message for problem in invalid.problems]
            return []
        if type_name != self.stored_type():
            # Two types may give one key different meanings.
            self.stored = {k: v for k, v in self.stored.items() if k in GENERAL_KEYS}
        spec: type[Spec] = getattr(connector, which)
        all_keys, self.shared_keys = spec.keys(), connector.connection_spec.keys()
        keys = [key for key in all_keys if key not in ("type", "connector")]
        keys.sort(key=lambda key: (key in GENERAL_KEYS, key in self.shared_keys))
        return self.fields(spec, keys)


class TransportFields(ConnectorFields):
    """A connector and the tool's own settings, or a type and all of them."""

    def parts(self) -> Iterable[Node]:
        self.inherited: Document = {}
        usable = permitted(self.sheet.user, "use", models.Connector)
        names = list(usable.values_list("name", flat=True))
        slot = self.slot_of(Operation, "connector")
        chosen = Choice(slot, self.sheet, names, _("None: give all settings here"), decides=True)
        # A tool may stay on a connector that its editor could not have chosen.
        known = chosen.value in (*names, slot.stored)
        row = models.Connector.objects.filter(name=chosen.value).first() if known else None
        if row is None:
            kind = self.type_choice()
            return [chosen, kind, *self.settings(kind, kind.value, "operation_spec")]
        shared = row.document()
        self.inherited = shared if chosen.value in names else {"type": shared["type"]}
        restated = (
            [self.type_choice()] if "type" in self.stored and chosen.value == slot.stored else []
        )
        return [chosen, *restated, *self.settings(chosen, shared["type"], "operation_spec")]

    def defaults(self) -> Document:
        return self.inherited

    def slot_of(self, spec: type[Spec], key: str) -> Slot:
        slot = super().slot_of(spec, key)
        return replace(slot, required=False) if key in self.inherited else slot

    def is_uncommon(self, child: Node) -> bool:
        key = child.slot.key
        if self.inherited:
            return key != "connector" and (
                key in (*self.shared_keys, "url") or super().is_uncommon(child)
            )
        return key in ("base_url", "path") or super().is_uncommon(child)


class ToolFields(Group):
    special = {"transport": TransportFields}


class EndpointFields(Group):
    def __init__(self, slot: Slot, sheet: Sheet) -> None:
        super().__init__(replace(slot, annotation=EndpointSpec), sheet)


class AgentFields(Group):
    special = {"endpoint": EndpointFields}
