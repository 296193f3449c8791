"""A description's documents, and the references between them."""

from urllib.parse import urldefrag, urljoin

from reach_core.jsontext import Document, Json, as_text
from reach_core.yamltext import read_document
from registry.importers.base import ImportFailed
from registry.importers.openapi.sources import Source
from registry.schemas.combining import BrokenReference
from registry.schemas.walking import referenced

MOST_DOCUMENTS = 2000
MOST_HOPS = 32


class Unsupported(Exception):
    """One operation cannot be imported. The message says why."""


def mapping(value: Json) -> Document:
    return value if isinstance(value, dict) else {}


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


class Description:
    def __init__(self, source: Source) -> None:
        self.source = source
        try:
            self.root = mapping(read_document(source.content, last_key_wins=True))
        except ValueError as error:
            raise ImportFailed(f"The description is not JSON or YAML: {error}.") from None
        version = as_text(self.root.get("openapi") or self.root.get("swagger") or "")
        if not version:
            raise ImportFailed("This is not an OpenAPI description: it has no openapi or swagger.")
        if not version.startswith(("2", "3")):
            raise ImportFailed(f"Version {version[:20]} is not supported. Use 2.0, 3.0 or 3.1.")
        self.is_swagger = version.startswith("2")
        self._documents: dict[str, Json | ImportFailed] = {"": self.root, source.address: self.root}

    def resolve(self, reference: str) -> Json:
        address, _, pointer = reference.partition("#")
        try:
            document = self._document(address and urljoin(self.source.address, address))
        except ValueError:
            raise BrokenReference(f"The reference {reference} is not a URL.") from None
        if isinstance(document, ImportFailed):
            raise BrokenReference(f"The reference {reference} cannot be read: {document}.")
        if (found := referenced(document, f"#{pointer}")) is None:
            raise BrokenReference(f"The reference {reference} leads nowhere.")
        return found

    def followed(self, value: Json) -> Document:
        """A parameter, body, response or path item, wherever it is really written."""
        found = mapping(value)
        for _ in range(MOST_HOPS):
            if not isinstance(reference := found.get("$ref"), str):
                return found
            beside = {key: held for key, held in found.items() if key != "$ref"}
            found = mapping(self.resolve(reference)) | beside
        raise BrokenReference(f"The reference {reference} leads in a circle.")

    def _document(self, address: str) -> Json | ImportFailed:
        if address not in self._documents:
            try:
                if len(self._documents) > MOST_DOCUMENTS:
                    raise ImportFailed(f"the description has over {MOST_DOCUMENTS} documents")
                document = read_document(self.source.read(address), last_key_wins=True)
                self._documents[address] = _with_absolute_references(document, address)
            except (ImportFailed, ValueError) as error:
                self._documents[address] = ImportFailed(error)
        return self._documents[address]


def _with_absolute_references(value: Json, address: str) -> Json:
    if isinstance(value, list):
        return [_with_absolute_references(item, address) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {key: _with_absolute_references(held, address) for key, held in value.items()}
    if isinstance(reference := copy.get("$ref"), str):
        copy["$ref"] = "#".join(urldefrag(urljoin(address, reference)))
    return copy
