"""Long jobs: the backend accepts the call, and its result comes later."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import transaction
from redis import RedisError

from audit import journal
from executor import access, admission, outcomes, records, snapshot
from executor.attempts import Run
from executor.calls import Call, Outcome
from executor.durable import ending, events, locks
from executor.durable.timing import COMMIT_SECONDS
from executor.errors import error
from executor.models import DurableCall, State
from executor.scrubbing import scrub
from executor.snapshot import Snapshot
from policies.decisions import Limits
from policies.directory import NotAuthenticated
from reach_core.jsontext import Json, dumps, loads
from reach_core.keys import seal, unseal
from reach_core.stores import POSTGRES_DOWN, persistently, release_database
from registry.connectors import errors
from registry.connectors.base import Reply
from registry.connectors.jobs import PollSpec, Report, read_report
from registry.tools import Tool

CALLBACK_HEADER = "Reach-Callback-Url"
POLL_SECONDS = 30
UNDER_WAY = (State.SENDING, State.WAITING)


def start(config: Snapshot, row: DurableCall, call: Call, tool: Tool) -> Outcome | None:
    """The outcome, or None if the job goes on without this worker."""
    run, mode = Run(config, call, tool), tool.operation.async_
    sending = DurableCall.objects.filter(pk=call.id, state=State.SENDING)
    if mode == "sse":
        return _stream(run)
    if mode == "callback":
        token = seal("callbacks", call.id.encode())
        url = f"{settings.REACH_PUBLIC_URL}/callbacks/{token}"
        run.request.headers = {**run.request.headers, CALLBACK_HEADER: url}
        run.other_secrets.add(token)
        # The callback may come before the reply, to a process that does not know these secrets.
        run.prepare()
        noting = partial(sending.update, sealed_secrets=_sealed(run.secrets()))
        persistently(noting, min(COMMIT_SECONDS, run.request.seconds_left()))
        release_database()
    answer = run.send()
    if isinstance(answer, errors.Unreadable) and mode == "callback":
        answer = Reply()
    if not isinstance(answer, Reply):
        return run.conclude(_not_a_success(call, answer))
    if mode == "poll" and not answer.location:
        return run.conclude(_finished_at_once(tool, answer))
    call.attempts = run.attempts
    polled = answer.location if mode == "poll" or tool.operation.poll else None
    waiting = partial(
        sending.update,
        state=State.WAITING,
        call_json=dumps(call),
        status_url=polled or "",
        sealed_secrets=_sealed(run.secrets()),
        due_at=_next_look(call, tool) if polled else call.deadline,
    )
    persistently(waiting, COMMIT_SECONDS)
    with suppress(RedisError):
        admission.settle(call, backend_healthy=True)
    return None


def poll(row: DurableCall) -> None:
    """A status URL that fails is asked again, until the job's deadline."""
    call, config = row.call(), snapshot.current()
    tool = _tool_of(config, call)
    waiting = DurableCall.objects.filter(pk=call.id, state=State.WAITING)
    until = min(time.time() + POLL_SECONDS, call.deadline)
    if not row.status_url or not tool or not waiting.filter(due_at=row.due_at).update(due_at=until):
        return
    release_database()
    run = Run(config, call, tool)
    run.request.job, run.request.deadline = row.status_url, until
    run.other_secrets.update(_secrets(row))
    answer = run.attempt()
    if isinstance(answer, Reply):
        _take(row, call, _report_in(tool, answer), run.secrets())
    waiting.update(due_at=_next_look(call, tool))


def call_back(token: str, report: Report) -> str | None:
    """Returns the call's status, so that the backend learns of a cancellation. None if unknown."""
    try:
        found = DurableCall.objects.filter(pk=unseal("callbacks", token).decode())
    except InvalidToken:
        return None
    row = found.first()
    if row and row.state in UNDER_WAY:
        _take(row, row.call(), report, _secrets(row))
        row = found.first()
    if row and report.status != "running" and row.status in ("unknown", "timeout", "cancelled"):
        _note_late(row, report)
    return row.standing().status if row else None


def _stream(run: Run) -> Outcome:
    run.request.progress = lambda data: _stream_progress(run.call, data, run.secrets())
    answer = run.send()
    if isinstance(answer, Reply) and answer.unfinished:
        answer = errors.Lost("The backend started the job, and sent no event stream.")
    return run.conclude(_not_a_success(run.call, answer))


def _take(row: DurableCall, call: Call, report: Report, secrets: Collection[str]) -> None:
    if report.status == "running":
        _progress(call, report.data, secrets)
    else:
        ending.end(row, call, _concluded(call, report, secrets), *UNDER_WAY)


def _concluded(call: Call, report: Report, secrets: Collection[str]) -> Outcome:
    config, answer = snapshot.current(), _answer(report)
    if tool := _tool_of(config, call):
        with suppress(NotAuthenticated):
            variables = partial(access.variables, config, call)
            return outcomes.conclude(call, tool, answer, secrets, variables)
    if isinstance(answer, Reply):
        return Outcome(withheld="The job succeeded, but its tool or agent has been removed.")
    failure = error("backend_rejected", answer.message, hint=answer.hint)
    return Outcome(error=failure, partly_done=not call.is_read)


def _tool_of(config: Snapshot, call: Call) -> Tool | None:
    tool = config.tools.get(call.tool_id)
    return tool if tool and tool.row.pk == call.tool_ref else None


def _not_a_success(
    call: Call, answer: Reply | errors.ConnectorError
) -> Reply | errors.ConnectorError:
    """An unreadable reply confirms a plain write, but says of a job only that it began."""
    if isinstance(answer, errors.Unreadable) and not call.is_read:
        return errors.Lost(answer.message)
    return answer


def _progress(call: Call, data: Json, secrets: Collection[str]) -> bool:
    limits = call.decision.limits if call.decision else Limits(fields=())
    return events.add(call, outcomes.restrict(Outcome(data=scrub(data, secrets)), limits))


def _stream_progress(call: Call, data: Json, secrets: Collection[str]) -> bool:
    try:
        return _progress(call, data, secrets)
    except POSTGRES_DOWN:
        return True
    finally:
        release_database()


def _note_late(row: DurableCall, report: Report) -> None:
    """The first ending stands. Ops see what the backend said, and the lock is free at last."""
    note = f"After the call had ended, the backend reported: {report.status}."
    with transaction.atomic():
        if DurableCall.objects.filter(pk=row.pk).exclude(note=note).update(note=note):
            journal.commit(records.entry_about(row.call(), "callback", report.status, note=note))
            locks.release(row, row.call())


def _finished_at_once(tool: Tool, reply: Reply) -> Reply | errors.ConnectorError:
    report = _report_in(tool, reply)
    if report.status == "running":
        return errors.Lost("The backend started the job, and gave no status URL on its own origin.")
    return _answer(report)


def _answer(report: Report) -> Reply | errors.JobFailed:
    return Reply(report.data, report.opaque) if report.status == "success" else report.failure()


def _report_in(tool: Tool, reply: Reply) -> Report:
    source = tool.operation.poll.status if tool.operation.poll else None
    report = read_report(reply.data, "running" if reply.unfinished else "success", source)
    return report._replace(opaque=reply.opaque)


def _next_look(call: Call, tool: Tool) -> float:
    return min(time.time() + (tool.operation.poll or PollSpec()).interval_seconds, call.deadline)


def _sealed(secrets: Collection[str]) -> str:
    return seal("jobs", dumps(list(secrets)))


def _secrets(row: DurableCall) -> list[str]:
    return list(loads(unseal("jobs", row.sealed_secrets))) if row.sealed_secrets else []
