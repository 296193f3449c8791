"""Refuses a schema that does not mean what its author thinks."""

import jsonschema_rs

from reach_core.jsontext import Document
from reach_core.specs import Invalid, Problem, unknown_key
from reach_core.words import did_you_mean
from registry.schemas.walking import HOLDS_NAMED, HOLDS_ONE, HOLDS_SEVERAL, walk

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
KEYWORDS = (
    *HOLDS_NAMED,
    *HOLDS_SEVERAL,
    *HOLDS_ONE,
    *("$schema", "$id", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "$comment"),
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "dependentRequired", "dependencies", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples", "example", "deprecated"),
    *("readOnly", "writeOnly", "contentEncoding", "contentMediaType"),
)


def compile_schema(schema: Document) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(schema, offline=True, validate_formats=True)


def check_schema(schema: Document) -> None:
    """JSON Schema ignores a keyword that it does not know, so a misspelt limit would not hold."""
    problems = []
    for path, part in walk(schema):
        for keyword in part:
            if keyword not in KEYWORDS and not keyword.startswith("x-"):
                problems.append(Problem((*path, keyword), unknown_key(keyword, KEYWORDS)))
        named = part.get("type")
        if isinstance(named, str) and named not in TYPES:
            advice = did_you_mean(named, TYPES) or f" The types are {', '.join(TYPES)}."
            problems.append(Problem((*path, "type"), f"Unknown type {named!r}.{advice}"))
    if problems:
        raise Invalid(problems)
    try:
        compile_schema(schema)
    except jsonschema_rs.ValidationError as error:
        raise Invalid.at(tuple(error.instance_path), f"Not valid: {error.message}.") from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Invalid.at((), f"Not valid: {error}.") from None


def check_input_schema(schema: Document) -> None:
    check_schema(schema)
    if schema.get("type", "object") != "object":
        raise Invalid.at(("type",), "Arguments have names, so the type must be object.")
    if "properties" in schema and schema.keys() <= {"type", "properties", "required"}:
        for name in schema.get("required", []):
            if name not in schema["properties"]:
                advice = did_you_mean(name, schema["properties"])
                raise Invalid.at(("required",), f"{name!r} is not among the properties.{advice}")
