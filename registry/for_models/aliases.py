"""Puts aliases in place of arguments' names for a model, and the names back for the backend."""

from collections.abc import Collection, Mapping

from reach_core.jsontext import Document, Json
from registry.for_models.names import aliases_for
from registry.schemas.walking import item_schemas, parts, property_schemas, walk


class Aliases:
    def __init__(self, schema: Document, reserved: Collection[str]) -> None:
        self._schema = schema
        named = (name for _, part in walk(schema) for name in _names_in(part))
        self.of_name = aliases_for(named, reserved)
        self._of_alias = {alias: name for name, alias in self.of_name.items()}

    def restored(self, arguments: Document) -> Document:
        """The arguments under their own names. A name that is given as it is stays."""
        if not self._of_alias:
            return arguments
        restored: Document = self._renamed(arguments, [self._schema], self._of_alias)
        return restored

    def shown(self, arguments: Document) -> Json:
        return self._renamed(arguments, [self._schema], self.of_name)

    def rename_in(self, schema: Document) -> None:
        for _, part in list(walk(schema)):
            if "properties" in part:
                part["properties"] = dict(map(self._property, part["properties"].items()))
            if "required" in part:
                part["required"] = [self.of_name.get(name, name) for name in part["required"]]

    def _property(self, named: tuple[str, Document]) -> tuple[str, Document]:
        name, schema = named
        if name not in self.of_name:
            return named
        # Error messages and the tool's description use the real name.
        schema["description"] = f"Stands for {name}. {schema.get('description', '')}".strip()
        return self.of_name[name], schema

    def _renamed(self, value: Json, schemas: list[Json], names: Mapping[str, str]) -> Json:
        """Only where the schema declares the name: the keys of a free-form object are data."""
        if not isinstance(value, dict | list) or not schemas:
            return value
        about = [part for schema in schemas for part in parts(self._schema, schema)]
        if isinstance(value, list):
            inside = item_schemas(about)
            return [self._renamed(item, inside, names) for item in value]
        declared = {name for part in about for name in _names_in(part)}
        renamed: Document = {}
        for key, item in value.items():
            name, other = self._of_alias.get(key, str(key)), names.get(key, str(key))
            inside = property_schemas(about, name)
            changes = name in declared and other not in value
            renamed[other if changes else key] = self._renamed(item, inside, names)
        return renamed


def _names_in(schema: Document) -> list[str]:
    return [*schema.get("properties", ()), *schema.get("required", ())]
