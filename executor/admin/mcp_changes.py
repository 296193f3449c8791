"""The page on which ops read what MCP servers have changed, and accept it."""

from datetime import UTC, datetime

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from audit.diffs import side_by_side
from executor import snapshot
from executor.admin.pages import author_of, render_page, require, row_url
from executor.config import server_changes
from executor.config.server_changes import Change, laid_bare
from policies.staff import permitted
from reach_core.jsontext import Document
from reach_core.specs import Invalid
from registry.importers.base import ImportFailed
from registry.models import Connector


def may_review(request: HttpRequest) -> bool:
    return bool(_connectors(request))


def mcp_changes(request: HttpRequest) -> HttpResponse:
    rows = _connectors(request)
    require(bool(rows))
    if request.method != "POST":
        servers = sorted(map(_shown, rows), key=lambda shown: not shown["changes"])
        return render_page(request, "mcp_changes", _("MCP changes"), servers=servers)
    rows = [row for row in rows if row.name == request.POST.get("connector")]
    require(bool(rows))
    if mark := request.POST.get("accept"):
        _accept(request, rows, mark)
    else:
        server_changes.reread(rows[0])
    return redirect(request.path)


def _connectors(request: HttpRequest) -> list[Connector]:
    if not (rows := server_changes.watched(snapshot.current())):
        return []
    usable = set(permitted(request.user, "use", Connector).values_list("pk", flat=True))
    return [row for row in rows if row.pk in usable]


def _accept(request: HttpRequest, rows: list[Connector], mark: str) -> None:
    try:
        for change in server_changes.accept(rows, [mark], author_of(request)):
            told = _("The change to %(tool)s is accepted.") % {"tool": change.item.tool_id}
            messages.success(request, told)
    except (ImportFailed, Invalid) as error:
        messages.error(request, f"{_('Nothing was changed.')} {error}")


def _shown(row: Connector) -> Document:
    server = server_changes.review(row)
    return {
        "server": server,
        "url": row_url(row),
        "read_at": server.reading.at and datetime.fromtimestamp(server.reading.at, UTC),
        "changes": [(change, _difference(change)) for change in server.changes],
    }


def _difference(change: Change) -> object:
    keys = [difference.path[0] for difference in change.item.differences]
    before, after = (
        laid_bare({key: side[key] for key in keys if key in side})
        for side in (change.before, change.item.merged or {})
    )
    return side_by_side(before, after)
