"""How far a workflow has come, and what follows from that. Nothing here does I/O."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import msgspec

from executor.calls import Call, Outcome
from executor.errors import Error
from executor.workflows.specs import UndoSpec, WorkflowSpec
from reach_core.jsontext import Document, Json, dumps, loads, reader

UNDO = "undo "
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 60
# These refusals say only that the gateway is busy, so they use up none of a step's retries.
BUSY = ("overloaded", "unavailable", "rate_limited")


class Step(msgspec.Struct, omit_defaults=True):
    """A step or its undo. `paused` waits for a person."""

    status: Literal[
        "due", "running", "awaiting_approval", "paused", "success", "skipped", "failed"
    ] = "due"
    call_id: str = ""
    failures: int = 0
    due_at: float = 0
    # Raised when a person retries it, which gives it a new idempotency key.
    generation: int = 0
    data: Json = None
    # The backend holds more than `data`.
    more: bool = False
    error: Error | None = None
    # One of its calls failed after it may have changed something.
    partly_done: bool = False
    # The calls that its data came from.
    made_from: list[Call] = []

    @property
    def is_done(self) -> bool:
        return self.status in ("success", "skipped")

    @property
    def is_under_way(self) -> bool:
        return self.status in ("running", "awaiting_approval")

    @property
    def is_in_doubt(self) -> bool:
        return self.error is not None and self.error.code == "outcome_unknown"

    @property
    def has_written(self) -> bool:
        return self.status == "success" and not (self.made_from and self.made_from[0].is_read)

    @property
    def may_have_written(self) -> bool:
        return self.is_in_doubt or (self.partly_done and self.status != "success")


class Progress(msgspec.Struct):
    # The definition that it began with, and what each step waits for.
    definition: Document
    waits: dict[str, list[str]]
    # By id, in the order in which they began. An undo is under "undo " and its step's id.
    steps: dict[str, Step] = {}
    # Why it is being wound up, if it is.
    stopping: Literal["", "failed", "cancelled", "expired"] = ""

    @property
    def workflow(self) -> WorkflowSpec:
        return _read_definition(dumps(self.definition))

    def variables(self) -> Document:
        done = {name: step for name, step in self.steps.items() if step.is_done}
        return {"steps": {name: {"status": s.status, "data": s.data} for name, s in done.items()}}

    def startable(self, workflow: WorkflowSpec, now: float) -> Iterator[str]:
        for name in self._undo_next(workflow) if self.stopping else self.waits:
            step = self.steps.get(name, Step())
            needed = (self.steps.get(other, Step()) for other in self.waits.get(name, ()))
            if step.status == "due" and step.due_at <= now and all(s.is_done for s in needed):
                yield name

    def is_over(self, workflow: WorkflowSpec) -> bool:
        if self.stopping:
            return not self._is_busy() and not self._undo_next(workflow)
        return all(self.steps.get(name, Step()).is_done for name in self.waits)

    def take(self, workflow: WorkflowSpec, name: str, outcome: Outcome, now: float) -> None:
        """Note how a step's call ended."""
        step, error = self.steps[name], outcome.error
        was_in_doubt, step.error = step.is_in_doubt, error
        step.partly_done |= outcome.partly_done
        if error is None:
            step.status, step.data, step.more = "success", outcome.data, outcome.more
        elif step.is_in_doubt:
            step.status = "paused"
        elif was_in_doubt:
            # A person has found that nothing happened.
            step.status = "due"
        elif error.code in BUSY or (
            error.retryable and step.failures < call_of(workflow, name).retries
        ):
            pause = min(FIRST_RETRY_SECONDS * 2**step.failures, LONGEST_RETRY_SECONDS)
            step.status, step.due_at = "due", now + max(pause, error.retry_after or 0)
            step.failures += error.code not in BUSY
        elif workflow.on_failure == "pause" and error.code != "rejected" and not self.stopping:
            step.status = "paused"
        else:
            step.status, self.stopping = "failed", self.stopping or "failed"

    def expire(self) -> None:
        """A failure that is being undone stays the cause, unless it would wait for a person."""
        in_doubt = any(step.is_in_doubt for step in self.steps.values())
        if not self.stopping or (self.stopping == "failed" and in_doubt):
            self.stopping = "expired"

    def _is_busy(self) -> bool:
        """Whoever cancels does not wait to learn of a write in doubt. A failure does."""
        return any(
            step.is_under_way or (step.is_in_doubt and self.stopping == "failed")
            for step in self.steps.values()
        )

    def _undo_next(self, workflow: WorkflowSpec) -> list[str]:
        """One at a time, the latest step first, once nothing else is going on."""
        undoable = {step.id for step in workflow.steps if step.undo}
        for name, step in reversed(self.steps.items()):
            wanted = name in undoable and step.status == "success"
            if wanted and self.steps.get(UNDO + name, Step()).status == "due":
                return [] if self._is_busy() else [UNDO + name]
        return []


def call_of(workflow: WorkflowSpec, name: str) -> UndoSpec:
    step = next(step for step in workflow.steps if name in (step.id, UNDO + step.id))
    return step.undo if name != step.id and step.undo else step


@lru_cache(maxsize=128)
def _read_definition(definition: bytes) -> WorkflowSpec:
    """Reading checks every step, which is too much work to repeat for each move."""
    return WorkflowSpec.read(loads(definition))


read_progress = reader(Progress)
