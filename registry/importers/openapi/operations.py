"""Makes a tool of each operation in a description."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args
from urllib.parse import parse_qsl

from reach_core.jsontext import Document, Json, as_text
from registry.connectors.http.settings import MEDIA_TYPE, Method
from registry.connectors.http.styles import is_json
from registry.importers.base import Catalogue, Offered, Skipped
from registry.importers.openapi import parameters, swagger
from registry.importers.openapi.bodies import read_body
from registry.importers.openapi.description import Description, Unsupported, listed, mapping
from registry.importers.openapi.inputs import Inputs
from registry.importers.openapi.security import credential_advice, relax_tokens
from registry.importers.openapi.servers import Destination, Servers
from registry.importers.openapi.sources import Source
from registry.schemas.adopting import Adopter
from registry.schemas.combining import BrokenReference
from registry.schemas.dialects import is_set, plain_text
from registry.schemas.outlines import Outliner

METHODS = (*get_args(Method), "TRACE", "CONNECT", "QUERY")
MOST_DESCRIPTION_CHARACTERS = 1000


def read_catalogue(source: Source, destination: Destination) -> Catalogue:
    description, catalogue = Description(source), Catalogue()
    operations = list(_operations(description, catalogue.skipped))
    for name in mapping(description.root.get("webhooks") or description.root.get("x-webhooks")):
        reason = "A webhook is a request that the API sends, so there is nothing to call."
        catalogue.skipped.append(Skipped(f"webhook {name}", reason))
    if not operations:
        catalogue.notes.append("The description has no operations that can be called.")
        return catalogue
    reader = _Reader(description, destination)
    if destination.given_url or not destination.stored_url:
        catalogue.settled = {"base_url": reader.servers.base_url}
    for method, path, item, operation in operations:
        try:
            catalogue.tools.append(reader.offered(method, path, item, operation))
        except (Unsupported, BrokenReference) as reason:
            catalogue.skipped.append(Skipped(f"{method} {path}", str(reason)))
        except (RecursionError, TypeError, ValueError, AttributeError, LookupError) as fault:
            reason_text = f"It is written in a way that cannot be read ({type(fault).__name__})."
            catalogue.skipped.append(Skipped(f"{method} {path}", reason_text))
    if not destination.credential:
        catalogue.notes += credential_advice(description)
    return catalogue


def _operations(
    description: Description, skipped: list[Skipped]
) -> Iterator[tuple[str, str, Document, Json]]:
    for path, written in mapping(description.root.get("paths")).items():
        try:
            item = {} if path.startswith("x-") else description.followed(written)
        except BrokenReference as reason:
            skipped.append(Skipped(path, str(reason)))
            continue
        by_method = {key.upper(): held for key, held in item.items() if key.upper() in METHODS}
        yield from ((method, path, item, held) for method, held in by_method.items())


class _Reader:
    def __init__(self, description: Description, destination: Destination) -> None:
        self.description, self.credential = description, destination.credential
        self.servers = Servers(description, destination)
        self.adopter, self.outliner = Adopter(description.resolve), Outliner(description.resolve)

    def offered(self, method: str, path: str, item: Document, written: Json) -> Offered:
        if method not in get_args(Method):
            raise Unsupported(f"The gateway does not send {method} requests.")
        if not isinstance(written, dict):
            raise Unsupported("It is not a mapping.")
        operation = self.description.followed(written)
        operation = operation | {"parameters": self._parameters(item, operation)}
        in_old_words = any(each["in"] in ("body", "formdata") for each in operation["parameters"])
        if self.description.is_swagger or in_old_words:
            operation = swagger.upgraded(self.description, operation)
        input_schema, transport = self._request(method, path, operation)
        output_schema, accept = self._response(operation)
        if accept:
            transport["headers"] = {"Accept": accept}
        notes = []
        if base_url := self.servers.override(operation.get("servers") or item.get("servers")):
            transport["base_url"] = base_url
            notes.append(f"It has a server of its own: {base_url}")
        tool = {
            "name": plain_text(operation.get("summary"), 256),
            "description": _description(item | operation) or f"{method} {path}",
            "tags": [as_text(tag) for tag in listed(operation.get("tags"))],
            "input_schema": input_schema,
            "output_schema": output_schema or None,
            "transport": transport,
        }
        name = as_text(operation.get("operationId") or "")
        name = name if re.search(r"[A-Za-z0-9]", name) else f"{method.lower()} {path}"
        return Offered(f"{method} {path}", name, tool, tuple(notes))

    def _parameters(self, item: Document, operation: Document) -> list[Document]:
        """The operation's own take the place of those that its path has."""
        found = {}
        for written in filter(
            None, listed(item.get("parameters")) + listed(operation.get("parameters"))
        ):
            parameter = self.description.followed(written)
            name, location = parameter.get("name"), str(parameter.get("in")).lower()
            if name in (None, "") and location != "body":
                raise Unsupported("One of its parameters has no name.")
            name = "" if location == "body" else as_text(name).strip()
            key = location, name.lower() if location == "header" else name
            found[key] = parameter | {"name": name, "in": location}
        return list(found.values())

    def _request(self, method: str, path: str, operation: Document) -> tuple[Document, Document]:
        template, placeholders = parameters.path_template(path)
        # A path that holds a query has already said where these go, or what they are.
        in_query = dict(parse_qsl(template.partition("?")[2], keep_blank_values=True))
        declared = [
            each | {"in": "path"} if each["in"] == "query" and each["name"] in in_query else each
            for each in operation["parameters"]
        ]
        arguments = parameters.arguments(declared, placeholders, self.adopter, self.credential)
        body = read_body(self.description.followed(operation.get("requestBody")), self.adopter)
        inputs = Inputs(method, arguments, body)
        for old, new in inputs.renamed_placeholders.items():
            template = template.replace(f"{{{old}}}", f"{{{new}}}")
        if self.credential:
            relax_tokens(self.description, operation, inputs.schema, placeholders)
        transport = {"method": method, "path": template, **inputs.transport}
        return self.adopter.finished(inputs.schema), transport

    def _response(self, operation: Document) -> tuple[Document, str]:
        """The result's outline, and the JSON type to ask for where the API offers others too."""
        responses = mapping(operation.get("responses"))
        successes = sorted(status for status in responses if status.startswith("2")) or ["default"]
        # A fault in what comes back is no reason to lose the operation.
        with suppress(BrokenReference, RecursionError):
            for status in successes:
                response = self.description.followed(responses.get(status))
                content = mapping(response.get("content"))
                if "schema" in response:
                    content = dict.fromkeys(operation.get("produces") or ["*/*"], response)
                for kind in sorted(content, key=lambda kind: kind != "application/json"):
                    if is_json(kind) or kind == "*/*":
                        choose = len(content) > 1 or kind != "application/json"
                        accept = kind if choose and MEDIA_TYPE.fullmatch(kind) else ""
                        return self.outliner.outline(mapping(content[kind]).get("schema")), accept
        return {}, ""


def _description(operation: Document) -> str:
    summary, details = (
        plain_text(operation.get(key), MOST_DESCRIPTION_CHARACTERS)
        for key in ("summary", "description")
    )
    said = [details] if details.startswith(summary.rstrip(".")) else [summary, details]
    text = "\n".join(filter(None, said))
    return f"Deprecated. {text}".strip() if is_set(operation.get("deprecated")) else text
