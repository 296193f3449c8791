"""GET /metrics. All of it is read from Postgres and Redis, so every web process says the same."""

import hmac
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from rest_framework.request import Request

from audit import journal, totals
from audit.access import scope_of
from executor import breakers
from executor.api.base import AgentAuthentication, answer
from executor.envelopes import failed
from executor.errors import error
from executor.models import DurableCall, Notice, State
from policies.keys import holder_of
from policies.models import Agent
from reach_core import processes
from reach_core.keys import token_digest
from reach_core.stores import POSTGRES_DOWN, STORE_DOWN, redis_client, redis_key

if TYPE_CHECKING:
    from prometheus_client import Metric

COUNTERS = {
    "calls": (("tool_id", "status", "error_code"), "Calls that have ended."),
    "agent_calls": (("agent_id", "status"), "Calls that have ended, by agent."),
    "agent_result_bytes": (("agent_id",), "The size of results, after field filters."),
    "backend_seconds": (("tool_id",), "Time that calls spent in their backends."),
    "retries": (("tool_id",), "Attempts after a call's first."),
    "model_rounds": (("model", "status"), "Requests to language models."),
    "model_tokens": (("model", "direction"), "Tokens, as the models report them."),
    "records": (("kind",), "Records added to the audit log."),
}
ROLES = ("web", "worker", "beat")


class Family(NamedTuple):
    name: str
    type: str
    help: str
    # Each is a suffix of the name, labels and a value.
    samples: list[tuple[str, dict[str, str], float]]


class Reading(list[Family]):
    """What prometheus_client calls a collector."""

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import Metric

        for family in self:
            metric = Metric(f"reach_{family.name}", family.help, family.type)
            for suffix, labels, value in family.samples:
                metric.add_sample(metric.name + suffix, labels, value)
            yield metric


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    try:
        if refusal := _refusal(request):
            return refusal
    except POSTGRES_DOWN:
        return answer(failed(error("unavailable", "A staff token cannot be checked just now.")))
    return HttpResponse(generate_latest(_reading()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _reading() -> Reading:
    """What a store holds is left out while it is down."""
    reading, answers, backlog = Reading(), {}, journal.Backlog(0, 0)
    for store, families, its_backlog in (
        ("postgres", _in_postgres, journal.backlog_in_postgres),
        ("redis", _in_redis, journal.backlog_in_redis),
    ):
        try:
            reading += list(families())
            backlog, answers[store] = backlog.plus(its_backlog()), 1
        except STORE_DOWN:
            answers[store] = 0
    reading.append(_gauges("store_up", "Whether the store answers.", "store", answers))
    if any(answers.values()):
        reading += [
            _gauge("audit_backlog", "Entries not yet in the log.", backlog.entries),
            _gauge("audit_lag_seconds", "The age of the oldest of those.", backlog.lag_seconds),
        ]
    return reading


def _refusal(request: HttpRequest) -> HttpResponse | None:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    token = token.strip() if scheme.lower() in ("bearer", "token") else ""
    if token and hmac.compare_digest(*map(token_digest, (token, settings.REACH_METRICS_TOKEN))):
        return None
    if user := token and holder_of(token):
        message = "Metrics need the right to view all audit records."
        return (
            None if scope_of(user).is_whole else answer(failed(error("permission_denied", message)))
        )
    message = "Send Authorization: Bearer with REACH_METRICS_TOKEN or a staff token."
    AgentAuthentication.record_stranger(Request(request), message)
    return answer(failed(error("unauthenticated", message)))


def _in_postgres() -> Iterator[Family]:
    counted = totals.read()
    for name, (labels, about) in COUNTERS.items():
        samples = [
            ("_total", dict(zip(labels, map(str, values), strict=True)), count)
            for values, count in sorted(counted[name].items())
        ]
        yield Family(name, "counter", about, samples)
    yield _durations(counted["call_bucket"], counted["call_seconds"])
    waiting = DurableCall.objects.filter(due_at__isnull=False, state=State.AWAITING_APPROVAL)
    yield _gauge("waiting_approvals", "Calls that wait for a person.", waiting.count())
    unknown = DurableCall.objects.filter(status="unknown")
    yield _gauge("unknown_outcomes", "Writes that ops have yet to resolve.", unknown.count())
    suspended = Agent.objects.exclude(suspended_reason="")
    yield _gauge("suspended_agents", "Agents that were stopped as runaways.", suspended.count())
    yield _gauge("unsent_notices", "Webhooks and e-mails still to send.", Notice.objects.count())


def _in_redis() -> Iterator[Family]:
    yield _gauge("open_breakers", "Open and half-open breakers.", len(breakers.not_closed()))
    reads = redis_client().hlen(redis_key("intents"))
    yield _gauge("reads_under_way", "Plain reads that are queued or running.", reads)
    alive = Counter(beat.role for beat in processes.alive(processes.ALIVE_SECONDS).values())
    yield _gauges("processes", "Live processes.", "role", {role: alive[role] for role in ROLES})


def _durations(buckets: totals.Counts, seconds: totals.Counts) -> Family:
    bounds = [*(str(ms / 1000) for ms in totals.BOUNDS_MS), "+Inf"]
    samples: list[tuple[str, dict[str, str], float]] = []
    for (tool,), total in sorted(seconds.items()):
        labels = {"tool_id": str(tool)}
        counts = list(accumulate(buckets.get((tool, index), 0) for index in range(len(bounds))))
        samples += [("_bucket", labels | {"le": le}, counts[at]) for at, le in enumerate(bounds)]
        samples += [("_count", labels, counts[-1]), ("_sum", labels, total)]
    about = "Calls that reached a backend, without their waits for approval."
    return Family("call_duration_seconds", "histogram", about, samples)


def _gauge(name: str, about: str, value: float) -> Family:
    return Family(name, "gauge", about, [("", {}, value)])


def _gauges(name: str, about: str, label: str, values: dict[str, int]) -> Family:
    return Family(name, "gauge", about, [("", {label: key}, each) for key, each in values.items()])
