"""Pages of records and durable calls, newest first, that do not shift as new ones arrive."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from audit.models import Record
from executor.api.manage.base import Refused
from executor.api.manage.shapes import PageQuery


def page_of(query: PageQuery, *sources: QuerySet[Any]) -> tuple[list[Any], str | None]:
    """The page, and where the next one starts."""
    found = []
    for rows in sources:
        at, call_id = ("at", "call_id") if rows.model is Record else ("created_at", "id")
        if query.after:
            moment, last_id = _position(query.after)
            rows = rows.filter(**{f"{at}__lte": moment})
            rows = rows.exclude(**{at: moment, f"{call_id}__gte": last_id})
        newest = rows.order_by(f"-{at}", f"-{call_id}")[: query.limit + 1]
        found += [(getattr(row, at), getattr(row, call_id), row) for row in newest]
    found.sort(key=lambda each: each[:2], reverse=True)
    page = found[: query.limit]
    after = None
    if found[query.limit :]:
        moment, last_id, _ = page[-1]
        after = f"{moment.isoformat(timespec='microseconds')}/{last_id}"
    return [row for *_, row in page], after


def _position(after: str) -> tuple[datetime, str]:
    moment, _, call_id = after.partition("/")
    try:
        return datetime.strptime(moment, "%Y-%m-%dT%H:%M:%S.%f%z"), call_id
    except ValueError:
        raise Refused(400, "after: Take this from a page's `next`.") from None
