"""An operation's path, query, header and cookie parameters, as arguments."""

import re
from dataclasses import dataclass, field
from typing import get_args

from reach_core.jsontext import Document, Json
from registry.connectors.http.settings import MEDIA_TYPE, PLACEHOLDER, Style
from registry.connectors.http.styles import is_json
from registry.credentials import CredentialSpec
from registry.importers.openapi.description import Unsupported, mapping
from registry.outbound.client import FRAMING_HEADERS
from registry.schemas.adopting import Adopter
from registry.schemas.dialects import MOST_TEXT_CHARACTERS, is_set, plain_text, types_of

# In the order in which they keep their own name when two share one.
LOCATIONS = ("path", "query", "header", "cookie")
OWN_HEADERS = ("accept", "accept-encoding", "authorization", "content-type", *FRAMING_HEADERS)
SCALARS = {"string", "integer", "number", "boolean", "null"}


@dataclass
class Argument:
    # Its name on the wire.
    name: str
    location: str
    schema: Json
    required: bool = False
    encoding: Document = field(default_factory=dict)


def path_template(written: str) -> tuple[str, dict[str, bool]]:
    """The path in our form, and whether each placeholder may span segments."""
    spans: dict[str, bool] = {}

    def plain(found: re.Match[str]) -> str:
        name = found[1].partition(":")[0].partition("=")[0].strip()
        spans[name.strip("+*")] = name != name.strip("+*")
        return f"{{{name.strip('+*')}}}"

    # A fragment only tells two operations on one path apart.
    return PLACEHOLDER.sub(plain, written.partition("#")[0].strip()), spans


def arguments(
    parameters: list[Document],
    placeholders: dict[str, bool],
    adopter: Adopter,
    credential: CredentialSpec | None,
) -> list[Argument]:
    found = {name: Argument(name, "path", {"type": "string"}, True) for name in placeholders}
    others = []
    for parameter in parameters:
        name, location = parameter["name"], parameter["in"]
        if location not in LOCATIONS:
            raise Unsupported(f"Its parameter {name} is in {location!r}, which is no place.")
        if (name := name.strip("+*")) in found and location == "path":
            found[name] = _argument(parameter | {"name": name, "required": True}, adopter)
        elif location != "path" and not _is_supplied(parameter, credential):
            others.append(_argument(parameter, adopter))
    for name, argument in found.items():
        argument.encoding |= {"allow_reserved": True} if placeholders[name] else {}
    return [*found.values(), *sorted(others, key=lambda each: LOCATIONS.index(each.location))]


def encoding_of(written: Document) -> Document:
    encoding: Document = {}
    if written.get("style") in get_args(Style):
        encoding["style"] = written["style"]
    if written.get("explode") is not None:
        encoding["explode"] = is_set(written["explode"])
    if is_set(written.get("allowReserved")):
        encoding["allow_reserved"] = True
    return encoding


def is_scalar(schema: Document) -> bool:
    return bool(kinds := types_of(schema)) and set(kinds) <= SCALARS


def described(schema: Json, written: Document) -> Json:
    text = plain_text(written.get("description"), MOST_TEXT_CHARACTERS)
    return mapping(schema) | {"description": text} if text else schema


def _argument(parameter: Document, adopter: Adopter) -> Argument:
    location, encoding = parameter["in"], encoding_of(parameter)
    # Some descriptions of version 3 still write the type beside the name.
    written = parameter.get("schema") or {k: v for k, v in parameter.items() if k != "required"}
    if content := mapping(parameter.get("content")):
        media_type, media = next(iter(content.items()))
        written = mapping(media).get("schema")
        usable = is_json(media_type) and MEDIA_TYPE.fullmatch(media_type)
        encoding = {"content_type": media_type} if usable else {}
    elif is_scalar(shape := adopter.expanded(written)):
        encoding.pop("explode", None)
        if encoding.get("style") not in ("label", "matrix"):
            encoding.pop("style", None)
    elif types_of(shape) != ["array"]:
        encoding.setdefault("style", "simple" if location in ("path", "header") else "form")
    if location != "query":
        encoding.pop("allow_reserved", None)
    schema = described(adopter.converted(written), parameter)
    return Argument(
        parameter["name"], location, schema, is_set(parameter.get("required")), encoding
    )


def _is_supplied(parameter: Document, credential: CredentialSpec | None) -> bool:
    """By the gateway itself, or by the connector's credential."""
    name, location = parameter["name"], parameter["in"]
    if location == "header":
        carrier = credential.header.lower() if credential and not credential.query else ""
        return name.lower() in (*OWN_HEADERS, carrier)
    return location == "query" and credential is not None and name == credential.query
