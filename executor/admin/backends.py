"""Credentials, connectors and models."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from executor import breakers
from executor.admin.base import SectionAdmin
from executor.admin.breakers import breakers_page
from executor.admin.forms.variants import ConnectorFields, CredentialFields
from executor.snapshot import Snapshot
from policies.staff import permitted
from registry import models
from registry.connectors.base import Connection
from registry.credentials import KEYS_BY_TYPE
from registry.specs import LanguageModelSpec


def _connection(config: Snapshot, name: str) -> Connection:
    return config.backends.connection(name)


@admin.register(models.Credential)
class CredentialAdmin(SectionAdmin):
    section_name = "credentials"
    form_fields = CredentialFields
    list_display = ("name", "kind", "secret", "updated_at")

    @admin.display(description=_("type"))
    def kind(self, row: models.Credential) -> str:
        return str(row.document()["type"])

    @admin.display(description=_("secret"))
    def secret(self, row: models.Credential) -> object:
        document = row.document()
        if variable := document.get(f"{KEYS_BY_TYPE[document['type']][0]}_env"):
            return f"${variable}"
        return _("Stored") if row.secrets() else _("Not entered")


@admin.register(models.Connector)
class ConnectorAdmin(SectionAdmin):
    section_name = "connectors"
    form_fields = ConnectorFields
    page_template = "connector"
    connection_of = _connection
    list_views = {"breakers": breakers_page}
    list_display = ("name", "kind", "credential", "updated_at")

    @admin.display(description=_("type"))
    def kind(self, row: models.Connector) -> str:
        return str(row.document()["type"])

    @admin.display(description=_("credential"))
    def credential(self, row: models.Connector) -> object:
        auth = row.document().get("auth")
        return _("Its own") if isinstance(auth, dict) else auth

    def page_context(self, request: HttpRequest, row: models.Connector) -> dict[str, Any]:
        return {
            "breaker": breakers.breaker(f"connector/{row.name}"),
            "tools": permitted(request.user, "view", models.Tool)
            .filter(connector=row.name)
            .count(),
        }


@admin.register(models.LanguageModel)
class LanguageModelAdmin(SectionAdmin):
    section_name = "models"
    spec = LanguageModelSpec
    list_display = ("name", "address", "updated_at")

    @admin.display(description=_("base URL"))
    def address(self, row: models.LanguageModel) -> str:
        return str(row.document()["base_url"])
