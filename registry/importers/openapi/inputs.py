"""Gives each parameter and body field a name among the arguments, and a place in the request."""

from reach_core.jsontext import Document
from registry.connectors.http.bodies import JSON
from registry.connectors.http.settings import METHODS_WITH_BODY
from registry.importers.openapi.bodies import Body
from registry.importers.openapi.parameters import Argument

WHOLE_BODY = "body"
# What an object body says of its properties together, which holds for the arguments too.
SPREAD_KEYWORDS = ("additionalProperties", "patternProperties", "anyOf")


class Inputs:
    """`schema` and `transport` hold only what differs from the HTTP connector's defaults."""

    def __init__(self, method: str, arguments: list[Argument], body: Body | None) -> None:
        self._usually_has_body = method in METHODS_WITH_BODY
        self.schema: Document = {"type": "object", "properties": {}, "required": []}
        self.transport: Document = {"parameters": {}}
        self.renamed_placeholders: dict[str, str] = {}
        fields = body.spread.get("properties", {}) if body and body.spread else None
        if body and fields == {} and not self._usually_has_body:
            body = None
        spreads = fields is not None and not any(each.name in fields for each in arguments)
        self._add_parameters(arguments, body is not None, whole_body=bool(body) and not spreads)
        if body:
            self._add_body(body, body.spread if spreads else None)
        elif self._usually_has_body:
            self.transport["empty_body"] = False
        if not self.schema["required"]:
            del self.schema["required"]
        if not self.transport["parameters"]:
            del self.transport["parameters"]

    def _add_parameters(self, arguments: list[Argument], has_body: bool, whole_body: bool) -> None:
        taken = {WHOLE_BODY} if whole_body else set()
        wire_names = {each.name for each in arguments}
        usual = "query" if whole_body or not (has_body or self._usually_has_body) else "body"
        for argument in arguments:
            name, location = argument.name, argument.location
            while name in taken or (name != argument.name and name in wire_names):
                name = f"{location}_{name}"
            taken.add(name)
            self._add(name, argument.schema, argument.required)
            placing = dict(argument.encoding)
            if name != argument.name and location == "path":
                self.renamed_placeholders[argument.name] = name
            elif name != argument.name:
                placing["name"] = argument.name
            if placing or location not in ("path", usual):
                self.transport["parameters"][name] = {"in": location} | placing

    def _add_body(self, body: Body, spread: Document | None) -> None:
        if body.content_type != JSON or (spread and not self._usually_has_body):
            self.transport["content_type"] = body.content_type
        if body.encoding:
            self.transport["encoding"] = body.encoding
        if spread is None:
            self.transport["body_argument"] = WHOLE_BODY
            self._add(WHOLE_BODY, body.schema, bool(body.required))
            return
        fields, required = spread.get("properties", {}), spread.get("required", [])
        optional = body.required is False and bool(required or "anyOf" in spread)
        for name, schema in fields.items():
            self._add(name, schema, name in required and not optional)
        self.schema |= {key: spread[key] for key in SPREAD_KEYWORDS if key in spread}
        if optional:
            self._make_optional(list(fields), required)
        always = not optional if self._usually_has_body else bool(body.required)
        if always != self._usually_has_body:
            self.transport["empty_body"] = always

    def _make_optional(self, fields: list[str], required: list[str]) -> None:
        """The body may be left out. Once any of it is given, it must be whole."""
        if "anyOf" in self.schema:
            self.schema["anyOf"] = [
                *self.schema["anyOf"],
                {"properties": dict.fromkeys(fields, False)},
            ]
        needs = {name: [other for other in required if other != name] for name in fields}
        if any(needs.values()):
            self.schema["dependentRequired"] = {name: each for name, each in needs.items() if each}

    def _add(self, name: str, schema: Document, required: bool) -> None:
        self.schema["properties"][name] = schema
        self.schema["required"] += [name] if required else []
