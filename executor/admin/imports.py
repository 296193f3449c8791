"""The import page: say where the source is, tick what the preview shows, and import that."""

import zlib
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from executor.admin.import_forms import KINDS, SourceForm, form_for
from executor.admin.pages import author_of, require
from executor.config import importing
from executor.config.import_reports import ImportOrder, Report
from policies import staff
from reach_core.jsontext import Document, dumps, reader
from reach_core.keys import new_id
from reach_core.specs import Invalid
from reach_core.stores import redis_client, redis_key
from registry.importers.base import Catalogue, ImportFailed
from registry.models import Tool

PREVIEW_SECONDS = 1800


@dataclass
class _Previewed:
    """Kept until it is confirmed, so that what is imported is what was shown."""

    connector: str
    settings: Document
    overwrite: bool
    catalogue: Catalogue


def may_import(request: HttpRequest) -> bool:
    return staff.may_all(request.user, "add", Tool)


def import_tools(request: HttpRequest) -> HttpResponse:
    require(may_import(request))
    previewing = request.method == "POST" and "preview" not in request.POST
    form = form_for(request, bound=previewing)
    try:
        if "preview" in request.POST:
            return _confirm(request)
        if previewing and form.is_valid():
            return _preview(request, form)
        problems = []
    except (ImportFailed, Invalid) as error:
        problems = str(error).splitlines()
    return _page(request, "source", form=form, kinds=KINDS, problems=problems)


def _preview(request: HttpRequest, form: SourceForm) -> HttpResponse:
    chosen = form.cleaned_data
    order = ImportOrder(
        chosen["connector"], form.settings(), author_of(request), overwrite=chosen["overwrite"]
    )
    catalogue = form.catalogue(order)
    report, token = importing.preview(order, catalogue), new_id()
    kept = dumps(_Previewed(order.connector, order.settings, order.overwrite, catalogue))
    redis_client().set(_key(request, token), zlib.compress(kept, 1), ex=PREVIEW_SECONDS)
    return _report(request, order, report, preview=token)


def _confirm(request: HttpRequest) -> HttpResponse:
    if not (kept := redis_client().get(_key(request, request.POST["preview"]))):
        raise ImportFailed(_("The preview has expired. Nothing was imported."))
    previewed = reader(_Previewed)(zlib.decompress(kept))
    # The page's script sends all ids in one field, since a request may have only so many.
    ticked = " ".join(request.POST.getlist("chosen")).split()
    order = ImportOrder(
        previewed.connector,
        previewed.settings,
        author_of(request),
        only=ticked,
        overwrite=previewed.overwrite,
        prune=True,
    )
    report = importing.carry_out(order, previewed.catalogue)
    report.items = [item for item in report.items if item.chosen]
    return _report(request, order, report, preview="")


def _report(request: HttpRequest, order: ImportOrder, report: Report, preview: str) -> HttpResponse:
    states = {
        "new": ("good", _("new")),
        "changed": ("info", _("changed")),
        "unchanged": ("plain", _("unchanged")),
        "deleted": ("warn", _("deleted here") if preview else _("new")),
        "vanished": ("bad", _("vanished: tick to delete") if preview else _("deleted")),
    }
    items = sorted(report.items, key=lambda item: item.state == "unchanged")
    rows = [(item, *states[item.state]) for item in items]
    context = {"report": report, "rows": rows, "connector": order.connector, "preview": preview}
    return _page(request, "report", **context)


def _page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    shared = {**admin.site.each_context(request), "title": _("Import tools")}
    return TemplateResponse(request, f"console/imports/{template}.html", shared | context)


def _key(request: HttpRequest, token: str) -> str:
    return redis_key(f"import:{request.user.pk}:{token[:32]}")
