"""The model's copy of a schema. It may be looser: arguments are checked against the original."""

import re
from collections.abc import Sequence

from reach_core.jsontext import Document, Json, dumps, loads
from registry.schemas.walking import referenced, walk

DEFINITION = re.compile(r"#/(\$defs|definitions)/[\w.-]+")
# One tool with any other keyword at its root can fail a provider's whole request.
KEPT_AT_THE_ROOT = ("description", "additionalProperties", "$defs", "definitions")
OF_NO_USE_TO_A_MODEL = ("$schema", "$comment", "dependentRequired", "dependencies")
JSON_TYPES = {str: "string", bool: "boolean", int: "integer"}


def repaired(schema: Document) -> Document:
    root: Document = loads(dumps(schema))
    _gather_references(root)
    choices: list[str] = []
    properties, required = _merged(root, root, choices, ())
    flat = {"type": "object", "properties": properties}
    flat |= {"required": required} if required else {}
    flat |= {keyword: root[keyword] for keyword in KEPT_AT_THE_ROOT if keyword in root}
    if choices:
        flat["description"] = " ".join([root.get("description", ""), *choices]).strip()
    # Merging can put one schema in two places.
    copy: Document = loads(dumps(flat))
    for _, part in walk(copy):
        _mend(part)
    return copy


def _gather_references(root: Document) -> None:
    """Point every reference into $defs, since its target's place or name may be about to change."""
    moved: dict[str, str] = {}
    targets = {}
    for _, part in list(walk(root)):
        reference = part.get("$ref", "#")
        if reference == "#" or DEFINITION.fullmatch(reference):
            continue
        if (target := referenced(root, reference)) is not None:
            name = moved.setdefault(reference, f"moved_{len(moved) + 1}")
            part["$ref"], targets[name] = f"#/$defs/{name}", target
    if targets:
        root["$defs"] = root.get("$defs", {}) | targets


def _merged(
    root: Document, schema: Json, choices: list[str], above: Sequence[int]
) -> tuple[Document, list[str]]:
    """Every property that the object may have, and those that it must have."""
    if not isinstance(schema, dict) or id(schema) in above:
        return {}, []
    above = (*above, id(schema))
    properties, required = dict(schema.get("properties", {})), list(schema.get("required", []))
    for branch in (*schema.get("allOf", []), referenced(root, schema.get("$ref", ""))):
        more, needed = _merged(root, branch, choices, above)
        properties |= {name: _both(properties.get(name), part) for name, part in more.items()}
        required += needed
    for keyword in ("oneOf", "anyOf"):
        if options := [_merged(root, each, choices, above) for each in schema.get(keyword, [])]:
            for name in dict.fromkeys(name for more, _ in options for name in more):
                either = _either([more[name] for more, _ in options if name in more])
                properties[name] = _both(either, properties.get(name))
            required += [name for name in options[0][1] if all(name in n for _, n in options)]
            choices.append(_in_words(keyword, options))
    for branch in (schema.get("then"), schema.get("else")):
        properties = _merged(root, branch, [], above)[0] | properties
    return properties, list(dict.fromkeys(required))


def _both(first: Json, second: Json) -> Json:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | second
    return second if first is None else first


def _either(options: list[Json]) -> Json:
    distinct = list({dumps(each): each for each in options if isinstance(each, dict)}.values())
    return {"anyOf": distinct} if len(distinct) > 1 else (distinct or options)[0]


def _in_words(keyword: str, options: list[tuple[Document, list[str]]]) -> str:
    def described(properties: Document, required: list[str]) -> str:
        names = []
        for name in dict.fromkeys([*required, *properties]):
            part = properties.get(name)
            fixed = isinstance(part, dict) and "const" in part
            names.append(f"{name}={dumps(part['const']).decode()}" if fixed and part else name)
            names[-1] += "" if name in required else " (optional)"
        return "{" + ", ".join(names) + "}"

    amount = "exactly one" if keyword == "oneOf" else "at least one"
    return f"Give {amount} of these sets: {' or '.join(described(*each) for each in options)}."


def _mend(schema: Document) -> None:
    for keyword in [key for key in schema if key in OF_NO_USE_TO_A_MODEL or key.startswith("x-")]:
        del schema[keyword]
    if "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    kinds = {JSON_TYPES.get(type(value)) for value in schema.get("enum", ())}
    if len(kinds) == 1 and None not in kinds:
        schema.setdefault("type", kinds.pop())
    types = schema.get("type", [])
    if "array" in types:
        _mend_array(schema)
    if "object" in types or "properties" in schema:
        _mend_object(schema)


def _mend_array(schema: Document) -> None:
    items = schema.get("items")
    in_order = schema.pop("prefixItems", []) + (items if isinstance(items, list) else [items])
    schema["items"] = _either([each for each in in_order if isinstance(each, dict)] or [{}])


def _mend_object(schema: Document) -> None:
    listed = schema.get("properties", {})
    listed |= {name: {} for name in schema.get("required", []) if name not in listed}
    schema["properties"] = {
        name: {} if part is True else part for name, part in listed.items() if part is not False
    }
