"""Chooses the part of a form that suits a field's annotation."""

from dataclasses import replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import SecretStr

from executor.admin.forms import inputs
from executor.admin.forms.groups import Group, Repeat
from executor.admin.forms.nodes import Node, Sheet, Slot, fits_a_line
from executor.admin.forms.variants import CredentialChoice
from policies.specs import DAYS
from reach_core.specs import Spec
from registry.credentials import CredentialSpec

# A longer list is edited as YAML, since its sub-forms would make the page slow.
MOST_SUBFORMS = 100
SIMPLE: dict[Any, type[Node]] = {
    str: inputs.Text,
    int: inputs.Number,
    float: inputs.Number,
    bool: inputs.Flag,
    SecretStr: inputs.Secret,
    CredentialSpec: CredentialChoice,
}


def node_for(slot: Slot, sheet: Sheet) -> Node:
    """Whatever has no input of its own, or would not survive in it, is edited as YAML."""
    kind = _bare(slot.annotation)
    origin, inner = get_origin(kind), [_bare(each) for each in get_args(kind)]
    if kind is bool and slot.default is None:
        return inputs.Choice(slot, sheet, (True, False))
    if origin is None and kind in SIMPLE:
        return SIMPLE[kind](slot, sheet)
    if origin is Literal:
        return inputs.Choice(slot, sheet, get_args(kind))
    if _is_spec(kind):
        return Group(replace(slot, annotation=kind), sheet)
    if origin is list and isinstance(slot.stored, list | NoneType):
        return _list_of(inner[0], slot, sheet)
    if origin is dict and inner == [str, str] and _is_plain_mapping(slot.stored or {}):
        return inputs.Pairs(slot, sheet)
    return inputs.Code(slot, sheet)


def _list_of(kind: Any, slot: Slot, sheet: Sheet) -> Node:
    items = slot.stored or []
    if get_origin(kind) is Literal:
        return inputs.Ticks(slot, sheet, get_args(kind))
    if slot.key == "days":
        return inputs.Ticks(slot, sheet, [day[:3] for day in DAYS])
    if _is_spec(kind) and len(items) <= MOST_SUBFORMS:
        return Repeat(replace(slot, annotation=kind), sheet)
    if kind is int or (kind is str and all(item and fits_a_line(item) for item in items)):
        return inputs.Lines(slot, sheet)
    return inputs.Code(slot, sheet)


def _bare(annotation: Any) -> Any:
    """Without its validators, and without `| None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _bare(arguments[0])
    if origin in (Union, UnionType):
        members = {_bare(each) for each in arguments if each is not NoneType}
        return members.pop() if len(members) == 1 else object
    return annotation


def _is_spec(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Spec)


def _is_plain_mapping(value: object) -> bool:
    return isinstance(value, dict) and all(
        key and fits_a_line(key) and fits_a_line(text) for key, text in value.items()
    )
