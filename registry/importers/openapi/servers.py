"""Which address each operation is sent to."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from reach_core.jsontext import Json, as_text
from registry.connectors.http.settings import PLACEHOLDER, join_url
from registry.credentials import CredentialSpec
from registry.importers.base import ImportFailed
from registry.importers.openapi import swagger
from registry.importers.openapi.description import Description, Unsupported, listed, mapping
from registry.importers.openapi.sources import is_url, origin


@dataclass(frozen=True)
class Destination:
    """What ops have said of the connector, now or earlier."""

    given_url: str | None = None
    stored_url: str | None = None
    credential: CredentialSpec | None = None
    # Where the connector's tools already go.
    known_origins: Collection[str] = ()


class Servers:
    def __init__(self, description: Description, destination: Destination) -> None:
        self._description, self._destination = description, destination
        root = description.root
        written = swagger.servers(description) if description.is_swagger else root.get("servers")
        # Some descriptions name their servers only beside each path.
        beside_paths = (
            mapping(item).get("servers") for item in mapping(root.get("paths")).values()
        )
        self._own = _first_url(written or next(filter(None, beside_paths), None))
        self.base_url = self._base_url()

    def override(self, written: Json) -> str | None:
        """The base URL of an operation that names servers of its own, if it differs."""
        url = _first_url(written)
        if not written or url == self._own:
            return None
        described = self._absolute(self._own)
        if is_url(url) and "{" not in url and origin(self.base_url) == origin(described):
            self._check_origin(url)
        else:
            # Ops have sent the API elsewhere, to a test system say, and all of it must go there.
            prefix = urlsplit(self.base_url).path.rstrip("/").removesuffix(_path(self._own))
            moved = not is_url(self._own) or _path(url) != _path(self._own)
            url = origin(self.base_url) + prefix + _path(url) if moved else self.base_url
        return None if url.rstrip("/") == self.base_url.rstrip("/") else url

    def _base_url(self) -> str:
        if given := self._destination.given_url:
            # A relative server is a path under whatever host serves the API.
            completes = is_url(given) and not is_url(self._own) and not _path(given)
            return join_url(given, _path(self._own)) if completes and _path(self._own) else given
        url = self._destination.stored_url or self._absolute(self._own)
        if not is_url(url) or "{" in url:
            fault = f"The description's server, {url}, is not a full URL"
            fault = fault if url.strip("/") else "The description names no server"
            raise ImportFailed(
                f"{fault}. Give a base URL, such as --base-url https://api.internal."
            )
        return url

    def _absolute(self, url: str) -> str:
        address = self._description.source.address
        with suppress(ValueError):
            return urljoin(address, url or "/") if is_url(address) else url
        return url

    def _check_origin(self, url: str) -> None:
        known = {origin(self.base_url), *self._destination.known_origins}
        if self._destination.stored_url and origin(url) not in known:
            raise Unsupported(
                f"Its server, {origin(url)}, is new to this connector and would be sent its "
                "credential. Import it under another connector."
            )


def _first_url(servers: Json) -> str:
    urls = [_url(server) for server in listed(servers)]
    return next((url for url in urls if "{" not in url), urls[0] if urls else "")


def _url(server: Json) -> str:
    variables = mapping(mapping(server).get("variables"))

    def default(found: re.Match[str]) -> str:
        value = mapping(variables.get(found[1])).get("default")
        return found[0] if value is None else as_text(value)

    written = server if isinstance(server, str) else mapping(server).get("url")
    url = PLACEHOLDER.sub(default, str(written or "").strip())
    if re.match(r"(//)?([\w-]+\.)+[A-Za-z]{2,}(:\d+)?(/|$)", url):
        return f"https://{url.removeprefix('//')}"
    return url


def _path(url: str) -> str:
    """With one slash before it and none after, or empty."""
    path = re.sub(r"^([^/]*//[^/]*|\{[^/]*|\.(?=/|$))", "", url.partition("?")[0]).strip("/")
    return f"/{path}" if path and "{" not in path else ""
