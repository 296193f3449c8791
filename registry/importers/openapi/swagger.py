"""Swagger 2.0 in the words of OpenAPI 3, so that the rest reads one version."""

from urllib.parse import urlsplit

from reach_core.jsontext import Document, Json
from registry.connectors.http.bodies import FORM, JSON, bare
from registry.importers.openapi.description import Description, listed, mapping
from registry.importers.openapi.sources import is_url
from registry.schemas.dialects import is_set

MULTIPART = "multipart/form-data"
DELIMITED = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def servers(description: Description) -> list[Document]:
    root, address = description.root, description.source.address
    path = "/" + str(root.get("basePath") or "").lstrip("/")
    if not (host := str(root.get("host") or "").rstrip("/")):
        return [{"url": path}]
    usual = urlsplit(address).scheme if is_url(address) else "https"
    schemes = [str(scheme).lower() for scheme in listed(root.get("schemes"))] or [usual]
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return [{"url": (host if is_url(host) else f"{scheme}://{host}") + path}]


def upgraded(description: Description, operation: Document) -> Document:
    """For an operation whose parameters hold no `$ref` any more."""
    consumes, produces = (
        [str(each) for each in listed(operation.get(key) or description.root.get(key))]
        for key in ("consumes", "produces")
    )
    parameters, result = operation["parameters"], dict(operation)
    form = [each for each in parameters if each["in"] == "formdata"]
    result["parameters"] = [
        each | {"schema": _schema(each)} | _style(each)
        for each in parameters
        if each["in"] not in ("body", "formdata")
    ]
    if body := next((each for each in parameters if each["in"] == "body"), None):
        content = {kind: {"schema": body.get("schema")} for kind in consumes or [JSON]}
        result["requestBody"] = body | {"content": content}
    elif form:
        result["requestBody"] = _form(form, consumes)
    result |= {"produces": produces, "form": {field["name"] for field in form}}
    return result


def _form(fields: list[Document], consumes: list[str]) -> Document:
    kinds = list(map(bare, consumes))
    has_file = any("file" in (f.get("type"), mapping(f.get("items")).get("type")) for f in fields)
    kind = MULTIPART if has_file or (MULTIPART in kinds and FORM not in kinds) else FORM
    schema = {
        "type": "object",
        "properties": {field["name"]: _schema(field) for field in fields},
        "required": [field["name"] for field in fields if is_set(field.get("required"))],
    }
    encoding = {field["name"]: _style(field) for field in fields}
    return {"content": {kind: {"schema": schema, "encoding": encoding}}}


def _schema(parameter: Document) -> Json:
    own = {key: held for key, held in parameter.items() if key not in ("required", "schema")}
    return mapping(parameter.get("schema")) | own


def _style(parameter: Document) -> Document:
    if parameter.get("type") != "array":
        return {}
    written = str(parameter.get("collectionFormat"))
    if written in DELIMITED:
        return {"style": DELIMITED[written], "explode": False}
    return {} if written == "multi" else {"explode": False}
