"""JSON Schema for protobuf messages, in the JSON form that protobuf defines."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field

from reach_core.jsontext import Document

WELL_KNOWN: dict[str, Document] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": {"type": "string", "pattern": r"^-?\d+(\.\d{1,9})?s$", "examples": ["1.5s"]},
    "FieldMask": {"type": "string", "description": "Paths in lowerCamelCase, joined by commas."},
    "Struct": {"type": "object", "additionalProperties": True},
    "ListValue": {"type": "array", "items": {}},
    "Value": {},
    "Any": {
        "type": "object",
        "properties": {"@type": {"type": "string", "description": "type.googleapis.com/pkg.Name"}},
        "additionalProperties": True,
    },
}
WRAPPERS_FILE = "google/protobuf/wrappers.proto"
SIGNED_DIGITS, DIGITS = "^-?[0-9]+$", "^[0-9]+$"
# By the type that holds the value in memory: the least, the most, and how it is written as text.
INTEGERS = {
    Field.CPPTYPE_INT32: (-(2**31), 2**31 - 1, SIGNED_DIGITS),
    Field.CPPTYPE_UINT32: (0, 2**32 - 1, DIGITS),
    Field.CPPTYPE_INT64: (-(2**63), 2**63 - 1, SIGNED_DIGITS),
    Field.CPPTYPE_UINT64: (0, 2**64 - 1, DIGITS),
}
BASE64 = {"type": "string", "contentEncoding": "base64", "pattern": "^[A-Za-z0-9+/_-]*={0,2}$"}


def is_bare_value(message: Descriptor) -> bool:
    """Its JSON need not be an object, so as a tool's arguments it goes under `value`."""
    special = _Schemas({}).special(message)
    return special is not None and special.get("type") != "object"


def input_schema(message: Descriptor, comments: Mapping[str, str]) -> Document:
    schemas = _Schemas(comments)
    root = schemas.whole(message)
    if is_bare_value(message):
        root = {"type": "object", "properties": {"value": root}, "required": ["value"]}
    return schemas.with_definitions(root)


def output_schema(message: Descriptor, comments: Mapping[str, str], *, streamed: bool) -> Document:
    schemas = _Schemas(comments)
    root = schemas.whole(message)
    return schemas.with_definitions({"type": "array", "items": root} if streamed else root)


class _Schemas:
    def __init__(self, comments: Mapping[str, str]) -> None:
        self._comments = comments
        self._referenced: dict[str, Descriptor] = {}

    def with_definitions(self, root: Document) -> Document:
        """Each message is described once, so one that contains itself stays finite."""
        definitions: Document = {}
        while names := [name for name in self._referenced if name not in definitions]:
            definitions |= {name: self.whole(self._referenced[name]) for name in names}
        return root | {"$defs": definitions} if definitions else root

    def special(self, message: Descriptor) -> Document | None:
        if message.file.name == WRAPPERS_FILE:
            return self._value(message.fields[0])
        return WELL_KNOWN.get(message.name) if message.file.package == "google.protobuf" else None

    def whole(self, message: Descriptor) -> Document:
        if (special := self.special(message)) is not None:
            return special
        rivals = {
            field.name: [other.name for other in oneof.fields if other is not field]
            for oneof in message.oneofs
            for field in oneof.fields
            if len(oneof.fields) > 1
        }
        properties = {f.name: self._field(f, rivals.get(f.name, [])) for f in message.fields}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        if required := [field.name for field in message.fields if field.is_required]:
            schema["required"] = required
        if rivals:
            schema["dependentSchemas"] = {
                name: {"properties": dict.fromkeys(others, False)}
                for name, others in rivals.items()
            }
        return schema

    def _field(self, field: Any, rivals: list[str]) -> Document:
        schema: Document
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = field.message_type.fields
            schema = {"type": "object", "additionalProperties": self._value(value)}
            if key.cpp_type in INTEGERS:
                schema["propertyNames"] = {"pattern": INTEGERS[key.cpp_type][2]}
            elif key.cpp_type == Field.CPPTYPE_BOOL:
                schema["propertyNames"] = {"enum": ["true", "false"]}
        elif field.is_repeated:
            schema = {"type": "array", "items": self._value(field)}
        else:
            schema = self._value(field)
        sentences = (
            self._comments.get(field.full_name),
            schema.get("description"),
            f"Not together with {' or '.join(rivals)}." if rivals else None,
        )
        description = " ".join(filter(None, sentences))
        return schema | {"description": description} if description else schema

    def _value(self, field: Any) -> Document:
        if message := field.message_type:
            if (special := self.special(message)) is not None:
                return special
            self._referenced[message.full_name] = message
            return {"$ref": f"#/$defs/{message.full_name}"}
        if enum := field.enum_type:
            if enum.full_name == "google.protobuf.NullValue":
                return {"type": "null"}
            return {"type": "string", "enum": [value.name for value in enum.values]}
        if field.cpp_type in INTEGERS:
            least, most, pattern = INTEGERS[field.cpp_type]
            bounded = {"type": "integer", "minimum": least, "maximum": most}
            # JavaScript rounds numbers past 53 bits, so protobuf writes these as text.
            as_text = {"type": ["integer", "string"], "pattern": pattern}
            return bounded | as_text if most > 2**53 else bounded
        if field.cpp_type == Field.CPPTYPE_STRING:
            return BASE64 if field.type == Field.TYPE_BYTES else {"type": "string"}
        return {"type": "boolean" if field.cpp_type == Field.CPPTYPE_BOOL else "number"}
