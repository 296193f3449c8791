"""Where an import comes from. A description is uploaded or fetched, never read from the host."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from executor.config import importing
from executor.config.import_openapi import openapi_catalogue
from executor.config.import_reports import ImportOrder
from policies import staff
from reach_core.jsontext import Document
from registry.importers.base import Catalogue
from registry.importers.openapi.sources import MOST_BYTES, Source, is_url

KINDS = {"openapi": "OpenAPI", "mcp": _("MCP server"), "grpc": _("gRPC service")}
KEEPS_ITS_OWN = _("Leave it empty for a connector that exists.")


class SourceForm(forms.Form):
    kind: str
    field_order = ("description", "url", "connector", "address", "credential", "overwrite")

    connector = forms.RegexField(
        r"\A[A-Za-z0-9_][A-Za-z0-9_.-]*\Z",
        label=_("Connector"),
        max_length=100,
        strip=True,
        help_text=_("It is made if it is missing. The id of each tool starts with its name."),
        error_messages={"invalid": _("Use letters, digits, '_', '.' or '-' (A to Z).")},
    )
    credential = forms.ChoiceField(label=_("Credential"), required=False)
    overwrite = forms.BooleanField(
        label=_("Give up edits to what was imported before"), required=False
    )

    def __init__(self, user: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = staff.credentials_to_offer(user).values_list("name", flat=True)
        choices = [("", _("The connector's own, or none")), *((name, name) for name in names)]
        self.fields["credential"].choices = choices  # type: ignore[attr-defined]
        for name, field in self.fields.items():
            field.widget.attrs["class"] = "" if name == "overwrite" else "c-input"

    def settings(self) -> Document:
        given = self._connection() | {"auth": self.cleaned_data["credential"]}
        return {key: value for key, value in given.items() if value}

    def catalogue(self, order: ImportOrder) -> Catalogue:
        return importing.discover(order)

    def _connection(self) -> Document:
        address_key = importing.server_importer(self.kind).address_key
        return {"type": self.kind, address_key: self.cleaned_data["address"]}


class McpForm(SourceForm):
    kind = "mcp"
    address = forms.CharField(label=_("Server URL"), required=False, help_text=KEEPS_ITS_OWN)


class GrpcForm(SourceForm):
    kind = "grpc"
    address = forms.CharField(label=_("Host and port"), required=False, help_text=KEEPS_ITS_OWN)


class OpenApiForm(SourceForm):
    kind = "openapi"
    description = forms.FileField(
        label=_("Description file"), required=False, help_text=_("OpenAPI 2.0, 3.0 or 3.1.")
    )
    url = forms.CharField(label=_("Or its URL"), required=False, widget=forms.URLInput)
    address = forms.CharField(
        label=_("Base URL"),
        required=False,
        help_text=_("Where the API is. By default the connector's, or else the description's."),
    )

    def clean(self) -> None:
        upload, url = self.cleaned_data.get("description"), self.cleaned_data.get("url")
        if bool(upload) == bool(url) and not self.has_error("description"):
            self.add_error("description", _("Choose a file or give a URL, but not both."))
        elif upload and upload.size > MOST_BYTES:
            self.add_error("description", _("It is over %d MB.") % (MOST_BYTES // 2**20))
        elif url and not is_url(url):
            self.add_error("url", _("Give a URL that starts with http:// or https://."))

    def catalogue(self, order: ImportOrder) -> Catalogue:
        upload = self.cleaned_data["description"]
        source = Source(upload.read()) if upload else self.cleaned_data["url"]
        return openapi_catalogue(order, source)

    def _connection(self) -> Document:
        return {"type": "http", "base_url": self.cleaned_data["address"]}


def form_for(request: HttpRequest, bound: bool) -> SourceForm:
    classes: dict[str, type[SourceForm]] = {"mcp": McpForm, "grpc": GrpcForm}
    form_class = classes.get(request.GET.get("kind", ""), OpenApiForm)
    if bound:
        return form_class(request.user, request.POST, request.FILES)
    return form_class(request.user, initial={"connector": request.GET.get("connector")})
