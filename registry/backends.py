"""Resolves the names of connectors and credentials into settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from reach_core.configured import Configured
from reach_core.jsontext import Document
from reach_core.specs import Invalid
from reach_core.words import did_you_mean
from registry import models
from registry.connectors.base import Connection, Operation
from registry.connectors.types import connector_class
from registry.specs import LanguageModelSpec


@dataclass(frozen=True)
class Backends:
    """What tools and models refer to by name."""

    credentials: Mapping[str, models.Credential]
    connectors: Mapping[str, models.Connector]
    # Which of the names an error may suggest.
    suggestible: Callable[[type[Configured], Iterable[str]], Iterable[str]] = lambda _, names: names

    def connection(self, name: str) -> Connection:
        settings = self.with_credential(self.connectors[name].document_with_secrets())
        return connector_class(settings.get("type")).connection_spec.read(settings)

    def operation(self, transport: Document) -> Operation:
        settings = self.with_credential(self._with_connector(transport))
        return connector_class(settings.get("type")).operation_spec.read(settings)

    def with_credential(self, settings: Document) -> Document:
        """The settings with the credential in place of its name."""
        name = settings.get("auth")
        if not isinstance(name, str):
            return settings
        if name not in self.credentials:
            known = self.suggestible(models.Credential, self.credentials)
            raise Invalid.at(("auth",), _missing_credential(name, known))
        return settings | {"auth": self.credentials[name].document_with_secrets()}

    def _with_connector(self, transport: Document) -> Document:
        if transport.get("connector") is None:
            return transport
        name = str(transport["connector"])
        if name not in self.connectors:
            advice = did_you_mean(name, self.suggestible(models.Connector, self.connectors))
            raise Invalid.at(("connector",), f"There is no connector {name!r}.{advice}")
        shared = self.connectors[name].document_with_secrets()
        if (
            str(transport.get("type", shared.get("type"))).lower()
            != str(shared.get("type")).lower()
        ):
            raise Invalid.at(("type",), f"The connector {name} is of type {shared.get('type')}.")
        merged = shared | transport
        for key in ("headers", "breaker"):
            if isinstance(shared.get(key), dict) and isinstance(transport.get(key), dict):
                merged[key] = shared[key] | transport[key]
        return merged


class LanguageModel:
    """Policies see it as the resource model://NAME, with the action execute."""

    action = "execute"

    def __init__(self, row: models.LanguageModel, backends: Backends) -> None:
        self.row = row
        self.name = row.name
        self.names = (f"model://{row.name}",)
        self._backends = backends

    @cached_property
    def spec(self) -> LanguageModelSpec:
        document = self.row.document_with_secrets()
        return LanguageModelSpec.read(self._backends.with_credential(document))


def _missing_credential(name: str, known: Iterable[str]) -> str:
    variable = "".join(letter if letter.isalnum() else "_" for letter in name).upper()
    return (
        f"There is no credential {name!r}.{did_you_mean(name, known)} To add it:\n"
        f"credentials:\n  {name}: {{type: api_token, token_env: {variable}_TOKEN}}"
    )
