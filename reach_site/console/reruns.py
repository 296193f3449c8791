"""The page that sets a recorded read beside the same read today."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit.admin.base import show, visible_record
from audit.diffs import side_by_side
from executor.reruns import NotRepeatable, run_again
from reach_core.jsontext import Document, dumps

COMPARED = ("rules", "removed_fields", "error", "withheld", "result")


@require_POST
def rerun(request: HttpRequest, seq: int) -> HttpResponse:
    record, title = visible_record(request, seq), _("Run again")
    try:
        today = run_again(record, request.user.get_username())
    except NotRepeatable as reason:
        return show(request, "audit/rerun.html", title, status=409, record=record, reason=reason)
    then, now = _outcome(record.status, record.details), _outcome(today.status, today.details)
    return show(
        request,
        "audit/rerun.html",
        title,
        record=record,
        today=today,
        is_same=dumps(then, sort_keys=True) == dumps(now, sort_keys=True),
        lines=side_by_side(then, now),
    )


def _outcome(status: str, details: Document) -> Document:
    present = (name for name in COMPARED if details.get(name) not in (None, [], ()))
    return {"status": status} | {name: details[name] for name in present}
