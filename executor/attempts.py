"""Runs a call against its backend: the deadline and the retries, once for every connector."""

import logging
import random
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from executor import access, debugging, outcomes, snapshot, tracing
from executor.calls import Attempt, Call, Outcome
from executor.errors import Refusal, error
from executor.snapshot import Snapshot
from executor.workflows.tools import goes_on_by
from policies.decisions import Limits
from reach_core.stores import POSTGRES_DOWN
from registry.connectors import errors
from registry.connectors.base import Connector, Reply, Request
from registry.connectors.pool import connected
from registry.tools import Tool

logger = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.2

# For the connectors that call back into the executor.
running_call: ContextVar[Call] = ContextVar("running_call")


def configuration_for(call: Call) -> tuple[Snapshot, Tool]:
    """The configuration that a queued call runs under. If that has changed, it is decided again."""
    config = snapshot.current()
    if config.version != call.config_version:
        with suppress(*POSTGRES_DOWN):
            config = snapshot.refresh()
    if config.version == call.config_version:
        return config, config.tools[call.tool_id]
    was_for_approval = call.decision is not None and call.decision.approval
    tool, decision = access.authorise_again(config, call)
    changed = (tool.action, goes_on_by(tool)) != (call.action, call.goes_on_by)
    if changed or (decision.approval and not was_for_approval):
        raise Refusal("unavailable", "The tool or its rules changed while the call was queued.")
    return config, tool


def perform(config: Snapshot, call: Call, tool: Tool) -> Outcome:
    """Never raises: whatever happens is an outcome, scrubbed and filtered."""
    if time.time() >= call.deadline:
        return Outcome(
            error=error("timeout", "The call expired in the queue, and was not started.")
        )
    return Run(config, call, tool).outcome()


class Run:
    def __init__(self, config: Snapshot, call: Call, tool: Tool) -> None:
        self.call, self.tool = call, tool
        self.attempts: list[Attempt] = []
        self.other_secrets: set[str] = set()
        self._connector: Connector[Any, Any] | None = None
        limits = call.decision.limits if call.decision else Limits()
        self.request = Request(
            arguments=call.arguments,
            deadline=call.deadline,
            call_id=call.id,
            read_only=call.is_read,
            headers=_headers(call, tool),
            variables=partial(access.variables, config, call),
            fields=limits.fields,
            max_rows=limits.max_rows,
        )

    def outcome(self) -> Outcome:
        return self.conclude(self.send())

    def send(self) -> Reply | errors.ConnectorError:
        """The reply, or the failure that says most about what may have happened."""
        failures: list[errors.ConnectorError] = []
        while True:
            answer = self.attempt()
            if isinstance(answer, Reply):
                return answer
            failures.append(answer)
            pause = self._pause_before_retry(failures)
            if pause is None:
                break
            time.sleep(pause)
        # A later attempt that was not sent does not undo an earlier one that may have run.
        doubtful = [failure for failure in failures if outcomes.is_in_doubt(self.tool, failure)]
        return doubtful[-1] if doubtful and not isinstance(answer, errors.Unreadable) else answer

    def conclude(self, answer: Reply | errors.ConnectorError) -> Outcome:
        outcome = outcomes.conclude(
            self.call, self.tool, answer, self.secrets(), self.request.variables
        )
        outcome.attempts = self.attempts
        return outcome

    def prepare(self) -> None:
        """Connect early, to learn the secrets. If that fails, so will the attempt, and say why."""
        with suppress(errors.ConnectorError):
            self._connected()

    def secrets(self) -> set[str]:
        return self.other_secrets.union(self._connector.secrets() if self._connector else ())

    def attempt(self) -> Reply | errors.ConnectorError:
        answer: Reply | errors.ConnectorError
        attempt = Attempt(time.time())
        self.attempts.append(attempt)
        running = running_call.set(self.call)
        try:
            answer = self._connected().execute(self.tool.operation, self.request)
        except errors.ConnectorError as failure:
            answer = failure
        except Exception as fault:
            # Its text may hold a secret, so only its type and place are logged.
            logger.error("The %s connector raised %s.", self.tool.row.type, _located(fault))
            answer = (errors.Lost if self._connector else errors.Misconfigured)(
                "The connector failed."
            )
        running_call.reset(running)
        attempt.ms = round((time.time() - attempt.at) * 1000, 1)
        if not isinstance(answer, Reply):
            attempt.error = answer.message
        if debugging.is_debugged(self.tool):
            debugging.log_attempt(self.tool, self.request, attempt, answer, self.secrets())
        return answer

    def _connected(self) -> Connector[Any, Any]:
        tool = self.tool
        self._connector = connected(tool.operation, self.request.deadline, tool.connection_key)
        return self._connector

    def _pause_before_retry(self, failures: list[errors.ConnectorError]) -> float | None:
        if len(failures) > self.tool.operation.max_retries or not self._may_repeat(failures):
            return None
        backoff = FIRST_PAUSE_SECONDS * 2 ** (len(failures) - 1) * random.uniform(0.5, 1)
        pause = max(float(backoff), failures[-1].retry_after or 0)
        return pause if pause + FIRST_PAUSE_SECONDS < self.request.seconds_left() else None

    def _may_repeat(self, failures: list[errors.ConnectorError]) -> bool:
        last, spec = failures[-1], self.tool.spec
        if isinstance(last, errors.Unreachable):
            return True
        did_nothing = last.status in spec.safe_to_retry
        honours_keys = spec.idempotency is not None and spec.idempotency.backend_honours
        if not (self.call.is_read or honours_keys or did_nothing):
            return False
        if isinstance(last, errors.Failed):
            return sum(isinstance(failure, errors.Failed) for failure in failures) == 1
        return did_nothing or isinstance(last, errors.Throttled)


def _headers(call: Call, tool: Tool) -> Mapping[str, str]:
    headers = tracing.outgoing_headers(call)
    if tool.spec.idempotency:
        headers[tool.spec.idempotency.key] = call.key or call.id
    return headers


def _located(fault: Exception) -> str:
    frames = traceback.extract_tb(fault.__traceback__)
    places = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(fault).__name__} at {places}"
