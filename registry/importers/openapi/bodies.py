"""An operation's request body, as arguments."""

from dataclasses import dataclass, field

from reach_core.jsontext import Document, Json
from registry.connectors.http.bodies import BYTES, FORM, JSON, bare
from registry.connectors.http.settings import MEDIA_TYPE
from registry.connectors.http.styles import is_json
from registry.importers.openapi.description import mapping
from registry.importers.openapi.parameters import described, encoding_of, is_scalar
from registry.schemas.adopting import Adopter
from registry.schemas.dialects import is_set, types_of

FILE_TEXT = "A file: its text, or an object with its text or base64."
FILE = {
    "type": ["string", "object"],
    "description": FILE_TEXT,
    "properties": {
        "text": {"type": "string"},
        "base64": {"type": "string"},
        "filename": {"type": "string"},
        "content_type": {"type": "string"},
        "size": {"type": "integer"},
    },
}


@dataclass
class Body:
    content_type: str
    # The schema of the whole body.
    schema: Json
    # The same, if it is an object whose properties can be arguments.
    spread: Document | None = None
    # None if the description does not say. Many forget to, and then mean that it is.
    required: bool | None = None
    encoding: dict[str, Document] = field(default_factory=dict)


def read_body(written: Document, adopter: Adopter) -> Body | None:
    content = {kind: mapping(media) for kind, media in mapping(written.get("content")).items()}
    if not content:
        return None
    shapes = {kind: adopter.expanded(media.get("schema")) for kind, media in content.items()}
    kind = min(content, key=lambda kind: _preference(kind, shapes[kind], adopter))
    shape, content_type = shapes[kind], _concrete(kind, shapes[kind])
    if is_json(content_type) or bare(content_type).endswith(("ndjson", "jsonl")):
        body = Body(content_type, adopter.converted(content[kind].get("schema")))
        body.spread = _spread(shape, adopter) if is_json(content_type) else None
    elif bare(content_type) == FORM or bare(content_type).startswith("multipart/"):
        body = _form(content_type, shape, mapping(content[kind].get("encoding")), adopter)
    else:
        body = Body(content_type, _raw(content_type, shape, adopter))
    body.schema = described(body.schema, written) if body.schema is not FILE else FILE
    body.required = None if written.get("required") is None else is_set(written["required"])
    return body


def _preference(kind: str, shape: Document, adopter: Adopter) -> int:
    """Lowest wins: multipart with files, JSON, a form, other multipart, a wildcard, the rest."""
    if (kind := bare(kind)).startswith("multipart/"):
        fields = shape.get("properties", {}).values()
        return 0 if any(_holds_files(each, adopter) for each in fields) else 4
    if is_json(kind):
        return 1 if kind == JSON else 2
    return 3 if kind == FORM else 5 if "*" in kind else 6


def _concrete(kind: str, shape: Document) -> str:
    """A type that can be sent, for one such as image/* that cannot."""
    if MEDIA_TYPE.fullmatch(kind := kind.partition(",")[0].strip()):
        return kind
    if kind.startswith("text/"):
        return "text/plain"
    is_open = kind.startswith(("*", "application/")) or "/" not in kind
    return JSON if is_open and not _is_file(shape) else BYTES


def _raw(content_type: str, shape: Document, adopter: Adopter) -> Json:
    kind = bare(content_type)
    is_text = kind.startswith("text/") or kind.endswith(("xml", "yaml", "graphql", "sql", "jwt"))
    if _is_file(shape) or not is_text:
        return FILE
    if is_scalar(shape) or kind.endswith("yaml"):
        # JSON is YAML too.
        return adopter.converted_level(shape)
    names = ", ".join(shape.get("properties", ()))
    fields = f" Its fields: {names}." if names else ""
    return {"type": "string", "description": f"The whole body, as {kind} text.{fields}"}


def _form(content_type: str, shape: Document, declared: Document, adopter: Adopter) -> Body:
    if "properties" not in shape and "anyOf" not in shape and shape.get("additionalProperties"):
        shape = {}
    shape = _with_alternatives(shape, adopter)
    encoding: dict[str, Document] = {}
    files: Document = {}
    for name, written in shape.get("properties", {}).items():
        stated, own = mapping(declared.get(name)), adopter.expanded(written)
        how = {} if is_scalar(own) else encoding_of(stated)
        if content_type != FORM and _holds_files(written, adopter):
            file = described(FILE, {"description": f"{own.get('description', '')} {FILE_TEXT}"})
            files[name] = {"type": "array", "items": file} if "items" in own else file
            how = {"file": True}
        part_type = str(stated.get("contentType") or own.get("contentMediaType") or "")
        if MEDIA_TYPE.fullmatch(part_type) and not how.keys() & {"style", "explode"}:
            how["content_type"] = part_type
        encoding |= {name: how} if how else {}
    schema = adopter.converted_level(shape | {"type": "object", "nullable": False})
    if files:
        schema["properties"] |= {n: files[n] for n in files if n in schema["properties"]}
    lists_its_fields = "properties" in schema or schema.get("additionalProperties") is False
    return Body(content_type, schema, schema if lists_its_fields else None, encoding=encoding)


def _spread(shape: Document, adopter: Adopter) -> Document | None:
    shape = _with_alternatives(shape, adopter)
    lists_its_fields = "properties" in shape or shape.get("additionalProperties") is False
    if not lists_its_fields or not _is_object(shape):
        return None
    return adopter.converted_level(shape | {"nullable": False})


def _with_alternatives(shape: Document, adopter: Adopter) -> Document:
    """If each alternative is an object, their properties become the body's own."""
    choices = [adopter.writable(adopter.expanded(each)) for each in shape.get("anyOf", ())]
    choices = [choice for choice in choices if types_of(choice) != ["null"]]
    if not choices or not all(_is_object(each) and "anyOf" not in each for each in choices):
        return shape
    variants: dict[str, list[Json]] = {}
    for name, each in (item for choice in choices for item in choice.get("properties", {}).items()):
        if each not in variants.setdefault(name, []):
            variants[name].append(each)
    own = shape.get("properties", {})
    varied = {
        name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in variants.items()
    }
    merged = shape | {"anyOf": [_condition(each, variants, own) for each in choices]}
    if len(choices) == 1:
        merged["required"] = [*shape.get("required", ()), *choices[0].get("required", ())]
    if len(choices) == 1 or not all(merged["anyOf"]):
        del merged["anyOf"]
    if any(
        each.get("additionalProperties") or "properties" not in each | shape for each in choices
    ):
        merged["additionalProperties"] = True
    return merged | {"properties": varied | own} if varied or own else shape


def _condition(choice: Document, variants: dict[str, list[Json]], own: Document) -> Document:
    """What one alternative asks for, beyond what the body's own properties already say."""
    properties = choice.get("properties", {})
    special = {n: each for n, each in properties.items() if len(variants[n]) > 1 or n in own}
    condition = {"properties": special, "required": choice.get("required")}
    return {key: held for key, held in condition.items() if held}


def _is_object(shape: Document) -> bool:
    return set(types_of(shape)) - {"null"} <= {"object"} and not {"items", "enum"} & shape.keys()


def _holds_files(written: Json, adopter: Adopter) -> bool:
    shape = adopter.expanded(written)
    inner = [shape.get("items"), *shape.get("anyOf", ())]
    return any(map(_is_file, [shape, *map(adopter.expanded, inner)]))


def _is_file(shape: Document) -> bool:
    raw = "contentMediaType" in shape and "contentEncoding" not in shape
    return shape.get("format") == "binary" or (raw and not is_json(shape["contentMediaType"]))
