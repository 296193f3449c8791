"""Tells the process's log and its trace exporter about calls. In a command, it does nothing."""

import atexit
import logging
import multiprocessing.util
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from django.conf import settings

from executor.calls import Call, Outcome
from executor.telemetry.lines import Line
from reach_core import logs

if TYPE_CHECKING:
    from executor.telemetry.spans import Spans

logger = logging.getLogger(__name__)

_log: logs.Log | None = None
_spans: "Spans | None" = None


def begin(role: str, *, handles_calls: bool = True) -> None:
    global _log, _spans
    log = logs.begin(role, settings.REACH_LOG_LEVEL)
    _log = log if settings.REACH_LOG_LEVEL <= logging.INFO else None
    if handles_calls and settings.REACH_EXPORTS_SPANS:
        _spans = _exporter(role)

    def finish() -> None:
        from executor import threads

        threads.finish_work()
        if _spans:
            _spans.finish()
        log.finish()

    # The web server's forked processes skip atexit, and run only these finalisers.
    atexit.register(multiprocessing.util.Finalize(None, finish, exitpriority=0))


def started(call: Call) -> None:
    if _log:
        _log.add(_line(_log, "call.start", call, call.received_at))


def handed_over(call: Call) -> None:
    """The process that received the call has decided it, and another thread will run it."""
    if _spans:
        _spans.accepted(call, time.time())


def ended(call: Call, outcome: Outcome, usage: object = None) -> None:
    """Told by the one process that ended the call. `usage` is that of a model's round."""
    if _log:
        line = _line(_log, "call.end", call, outcome.finished_at).lasting(call, outcome.finished_at)
        line.status = outcome.status
        line.error_code = outcome.error.code if outcome.error else ""
        _log.add(line)
    if _spans:
        _spans.ended(call, outcome, usage)


def replayed(call: Call, earlier: Call) -> None:
    """The call repeats an earlier one, and goes no further itself."""
    now = time.time()
    if _log:
        line = _line(_log, "call.end", call, now).lasting(call, now)
        line.status, line.replay_of = "replayed", earlier.id
        _log.add(line)
    if _spans:
        _spans.replayed(call, earlier, now)


def _line(log: logs.Log, event: str, call: Call, at: float) -> Line:
    return Line(
        datetime.fromtimestamp(at, UTC),
        "info",
        log.role,
        log.pid,
        event,
        call.id,
        call.trace_id,
        call.caller.agent,
        call.tool_id,
        call.source,
        call.parent_id,
        call.request_id,
    )


def _exporter(role: str) -> "Spans | None":
    if settings.REACH_OTLP_PROTOCOL != "http/protobuf":
        logger.error("No spans are exported: OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf.")
        return None
    from executor.telemetry.spans import Spans

    try:
        return Spans(role)
    except ValueError as fault:
        logger.error("No spans are exported, since an OTEL_ setting is not valid: %s", fault)
        return None
