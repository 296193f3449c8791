"""Protobuf messages from JSON, and to it."""

import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError, EncodeError, Message
from google.protobuf.message_factory import GetMessageClass

from reach_core.jsontext import Document, Json, dumps, loads
from reach_core.words import shorten
from registry.connectors.errors import BadArguments, Unreadable
from registry.connectors.grpc.schemas import is_bare_value

Convert = Callable[[Any], Json]

SCALARS: dict[int, Convert] = {
    Field.CPPTYPE_BOOL: bool,
    Field.CPPTYPE_INT32: int,
    Field.CPPTYPE_UINT32: int,
    Field.CPPTYPE_INT64: str,
    Field.CPPTYPE_UINT64: str,
    Field.CPPTYPE_DOUBLE: lambda number: number if math.isfinite(number) else json.dumps(number),
}


def encoded(arguments: Document, kind: Descriptor, pool: Any) -> bytes:
    # Protobuf has no decimals: its fractions are floats.
    plain = json.loads(dumps(arguments.get("value") if is_bare_value(kind) else arguments))
    try:
        message = json_format.ParseDict(plain, GetMessageClass(kind)(), descriptor_pool=pool)
        return message.SerializeToString()
    except (json_format.Error, EncodeError, OverflowError, TypeError, ValueError) as error:
        reason = shorten(" ".join(str(error).split()), 500)
        raise BadArguments(f"The arguments do not fit {kind.full_name}: {reason}") from None


def decoded(messages: list[bytes], kind: Descriptor, pool: Any) -> list[Json]:
    read, printer = GetMessageClass(kind).FromString, _Printer(pool)
    try:
        return [printer.as_json(read(message)) for message in messages]
    except (json_format.Error, DecodeError, TypeError, ValueError):
        raise Unreadable(f"The backend's reply is not a valid {kind.full_name}.") from None


class _Layout(NamedTuple):
    # The JSON of an empty message.
    defaults: bytes
    # For each field of a common kind, its name and what makes its value JSON.
    fields: dict[Any, tuple[str, Convert]]


class _Printer:
    """Gives what protobuf's own printer gives, which studies a type anew for each row of a list.

    This one does so once, and hands over any message that holds a field of a rarer kind.
    """

    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._layouts: dict[Any, _Layout | None] = {}

    def as_json(self, message: Message) -> Json:
        kind = message.DESCRIPTOR
        if kind not in self._layouts:
            self._layouts[kind] = self._layout(kind)
        layout, present = self._layouts[kind], message.ListFields()
        if not layout or any(field not in layout.fields for field, _ in present):
            return self._by_protobuf(message)
        data = {}
        for field, value in present:
            name, convert = layout.fields[field]
            data[name] = convert(value)
        # The fields that are set come first.
        return data | loads(layout.defaults) | data

    def _layout(self, kind: Any) -> _Layout | None:
        # Timestamp and its like have forms of their own.
        if kind.file.package == "google.protobuf":
            return None
        fields = {
            field: (field.name, _for_each(convert) if field.is_repeated else convert)
            for field in kind.fields
            if (convert := self._converter(field))
        }
        return _Layout(dumps(self._by_protobuf(GetMessageClass(kind)())), fields)

    def _converter(self, field: Any) -> Convert | None:
        if field.message_type:
            return None if field.message_type.GetOptions().map_entry else self.as_json
        if enum := field.enum_type:
            # An option may give a value another name in JSON.
            if enum.name == "NullValue" or any(value.has_options for value in enum.values):
                return None
            names = {each.number: enum.values_by_number[each.number].name for each in enum.values}
            return lambda number: names.get(number, number)
        return str if field.type == Field.TYPE_STRING else SCALARS.get(field.cpp_type)

    def _by_protobuf(self, message: Message) -> Json:
        return json_format.MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=self._pool,
        )


def _for_each(convert: Convert) -> Convert:
    return lambda values: list(map(convert, values))
