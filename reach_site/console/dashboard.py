"""The console's first page. Its numbers come from the rollups, within the reader's scope."""

from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit import rollups, wording
from audit.access import Scope
from audit.admin.base import request_scope
from audit.admin.details import headline
from audit.models import Span
from reach_site.console import attention, first_steps

PERIODS = {
    "hour": (_("Hour"), timedelta(hours=1)),
    "day": (_("Day"), timedelta(days=1)),
    "week": (_("Week"), timedelta(days=7)),
    "month": (_("30 days"), timedelta(days=30)),
}
BUSIEST = 6
MOST_ALERTS = 5
ALERTS_SHOWN_FOR = timedelta(days=7)


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    scope = request_scope(request)
    context |= {
        "title": gettext("Dashboard"),
        "scope": scope,
        "first_steps": first_steps.remaining(request),
        "concerns": attention.concerns(request),
    }
    if scope.is_empty:
        return context
    asked = request.GET.get("period", "")
    chosen = asked if asked in PERIODS else _default_period(scope)
    alerts = scope.records().filter(kind="alert", at__gte=timezone.now() - ALERTS_SHOWN_FOR)
    return context | {
        "periods": {key: name for key, (name, _length) in PERIODS.items()},
        "period": chosen,
        "alerts": [(alert, headline(alert)) for alert in alerts.order_by("-at")[:MOST_ALERTS]],
        **_traffic(scope, PERIODS[chosen][1]),
    }


def _default_period(scope: Scope) -> str:
    """A gateway that has only just got its first calls shows them minute by minute."""
    an_hour_ago = timezone.now() - timedelta(hours=1)
    last_hour = scope.rollups().filter(span=Span.MINUTE, start__gte=an_hour_ago)
    earlier = scope.rollups().filter(span=Span.HOUR, start__lt=an_hour_ago - timedelta(hours=1))
    return "hour" if last_hour.exists() and not earlier.exists() else "day"


def _traffic(scope: Scope, period: timedelta) -> dict[str, Any]:
    rows, starts = rollups.within(period, scope.rollups()), rollups.starts(period)
    found = rollups.over_time(rows)
    series = [found.get(start, rollups.Stats()) for start in starts]
    return {
        "since": starts[0].strftime("%Y-%m-%dT%H:%M"),
        "total": rollups.combined(series),
        "agents": rollups.busiest(rows, "agent", BUSIEST),
        "tools": rollups.busiest(rows, "tool_id", BUSIEST),
        "charts": {
            "labels": [_label(start, period) for start in starts],
            "units": wording.units(),
            "calls": [
                (gettext("Success"), "first", [each.successes for each in series]),
                (gettext("Denied"), "denied", [each.denials for each in series]),
                (gettext("Errors"), "failed", [each.errors for each in series]),
            ],
            "latency": [
                (gettext("Median"), "first", [each.median_ms for each in series]),
                (gettext("95th percentile"), "second", [each.p95_ms for each in series]),
            ],
        },
    }


def _label(start: datetime, period: timedelta) -> str:
    return start.strftime("%m-%d" if rollups.span_for(period) == Span.DAY else "%H:%M")
