"""How a description says that its API is entered."""

from collections.abc import Collection

from reach_core.jsontext import Document
from reach_core.words import quote
from registry.importers.openapi.description import Description, mapping

TOKEN_NAMES = ("token", "access_token", "api_key", "apikey")


def credential_advice(description: Description) -> list[str]:
    """A description never sets a credential: it would choose where a secret is sent."""
    root = description.root
    schemes = mapping(root.get("components")).get("securitySchemes")
    written = mapping(schemes or root.get("securityDefinitions")).values()
    ways = dict.fromkeys(filter(None, (_credential(mapping(each)) for each in written)))
    if not ways:
        return []
    return [f"The connector has no credential, and the API takes {' or '.join(ways)}."]


def relax_tokens(
    description: Description, operation: Document, schema: Document, in_path: Collection[str]
) -> None:
    """Some APIs list their token as a parameter too, which a model neither has nor needs."""
    if operation.get("security", description.root.get("security")) and "required" in schema:
        declared = {each["name"] for each in operation["parameters"]} | operation.get("form", set())
        tokens = {name for name in declared if name.lower() in TOKEN_NAMES and name not in in_path}
        schema["required"] = [name for name in schema["required"] if name not in tokens]


def _credential(scheme: Document) -> str:
    kind, name = str(scheme.get("type")).lower(), quote(scheme.get("name"))
    if kind == "basic" or str(scheme.get("scheme")).lower() == "basic":
        return "{type: basic_auth}"
    if kind == "apikey" and scheme.get("in") in ("header", "query"):
        return f"{{type: api_token, {scheme['in']}: {name}}}"
    flow = mapping(scheme.get("flows")).get("clientCredentials")
    if flow or scheme.get("flow") == "application":
        return f"{{type: oauth2, token_url: {quote(mapping(flow or scheme).get('tokenUrl'), 300)}}}"
    return "{type: api_token}" if kind in ("http", "oauth2", "openidconnect") else ""
