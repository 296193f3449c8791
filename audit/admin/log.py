"""The list of records, one record's page, and the export."""

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from audit import browsing, exporting, journal, wording
from audit.admin.base import auditors_scope, show, visible_record
from audit.admin.details import described, headline
from audit.entries import Entry
from audit.filters import RecordFilter
from audit.masking import for_log


def browse(request: HttpRequest) -> HttpResponse:
    scope, wanted = auditors_scope(request), RecordFilter(request.GET)
    start = browsing.Position.read(request.GET.get("before", ""))
    page = browsing.page(scope, wanted, start) if wanted.is_valid() else browsing.Page([], None)
    return show(
        request,
        "audit/log.html",
        _("Audit log"),
        status=200 if wanted.is_valid() else 400,
        wanted=wanted,
        page=page,
        page_size=browsing.PAGE,
        rows=[(record, headline(record)) for record in page.records],
        start=start,
        next=str(page.next),
        scope=scope,
        kinds=wording.KINDS,
        statuses={status: wording.status_name(status) for status in wording.STATUSES},
    )


def record(request: HttpRequest, seq: int) -> HttpResponse:
    shown = visible_record(request, seq)
    details = described(shown, auditors_scope(request).records())
    return show(request, "audit/record.html", _("Record %d") % seq, **details)


def export(request: HttpRequest) -> HttpResponse | StreamingHttpResponse:
    scope, wanted = auditors_scope(request), RecordFilter(request.GET)
    file_format = request.GET.get("format", "jsonl")
    if file_format not in exporting.CONTENT_TYPES or not wanted.is_valid():
        problem = wanted.problems() or _("The format is jsonl or csv.")
        return HttpResponseBadRequest(problem, content_type="text/plain; charset=utf-8")
    filters = for_log({name: request.GET[name] for name in wanted.chosen()}).value
    details = {"author": request.user.get_username(), "format": file_format, "filters": filters}
    journal.append(Entry(kind="export", status="success", details=details))
    name = f"audit-{timezone.now():%Y%m%d-%H%M%S}.{file_format}"
    return StreamingHttpResponse(
        exporting.export(wanted.apply(scope.records()), file_format),
        content_type=exporting.CONTENT_TYPES[file_format],
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
