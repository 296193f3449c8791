"""Moves a workflow on. One move is one transaction, which also files the steps that it starts.

So a crash loses a whole move or none of it, and no step is ever started twice.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from django.db import transaction

from executor import access, dispatch, outcomes, pipeline, snapshot
from executor.calls import Ask, Call, Outcome, Standing
from executor.durable import ending, events
from executor.errors import error
from executor.models import DurableCall, State, WorkflowRun
from executor.snapshot import Snapshot
from executor.workflows.endings import outcome_of
from executor.workflows.progress import Progress, Step, call_of, read_progress
from executor.workflows.specs import StepSpec
from executor.workflows.tools import WorkflowTool, waits_for
from policies.callers import Caller
from policies.decisions import Limits
from policies.directory import NotAuthenticated
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json, digest, dumps

# A step's end wakes its workflow. These are for when that message is lost.
RECHECK_SECONDS = 3
RECHECK_IDLE_SECONDS = 30


def begin(config: Snapshot, call: Call, tool: WorkflowTool) -> None:
    """Call it in the transaction that claims the call."""
    progress = Progress(tool.row.document(), waits_for(tool.workflow, config.tools))
    WorkflowRun.objects.create(call_id=call.id, progress_json=dumps(progress))
    begun = {"state": State.WAITING, "due_at": time.time() + RECHECK_SECONDS}
    DurableCall.objects.filter(pk=call.id).update(**begun)


def advance(call_id: str) -> None:
    with moving(call_id):
        pass


@contextmanager
def moving(call_id: str) -> Iterator["Move | None"]:
    """Lets the block change a running workflow's progress, then moves it on. None if it is over."""
    with dispatch.together(), transaction.atomic():
        run = WorkflowRun.objects.select_for_update().filter(pk=call_id).first()
        row = DurableCall.objects.filter(pk=call_id, state=State.WAITING).first()
        move = Move(row, run) if row and run else None
        yield move
        if move:
            move.make()


class Move:
    def __init__(self, row: DurableCall, run: WorkflowRun) -> None:
        self.row, self.run, self.call = row, run, row.call()
        self.progress = read_progress(bytes(run.progress_json))
        self.workflow = self.progress.workflow
        self._statuses_before = {name: step.status for name, step in self.progress.steps.items()}

    def make(self) -> None:
        progress = self.progress
        if time.time() >= self.call.deadline:
            progress.expire()
        self.collect()
        while name := next(progress.startable(self.workflow, time.time()), None):
            self._start(name)
        if progress.stopping:
            self._cancel_steps()
        self._save()

    def collect(self) -> None:
        watched = {
            step.call_id: name
            for name, step in self.progress.steps.items()
            if step.is_under_way or step.is_in_doubt
        }
        found = DurableCall.objects.in_bulk(list(watched))
        for call_id, name in watched.items():
            if call_id in found:
                self._take(name, found[call_id].standing())
            else:
                gone = error("outcome_unknown", "The step's result is no longer kept.")
                self.progress.take(self.workflow, name, Outcome(error=gone), time.time())

    def _start(self, name: str) -> None:
        spec, step = call_of(self.workflow, name), self.progress.steps.setdefault(name, Step())
        try:
            variables = self._variables()
            condition = spec.when if isinstance(spec, StepSpec) else None
            if condition and not expression(condition, "steps").value_of(bool, variables):
                step.status = "skipped"
                return
            arguments = _evaluated(spec.arguments, variables)
        except ExpressionError as fault:
            failure = error("invalid_arguments", f"The step cannot be evaluated: {fault}.")
            self.progress.take(self.workflow, name, Outcome(error=failure), time.time())
            return
        ask = Ask(
            tool_id=spec.tool,
            arguments=arguments,
            source="workflow",
            step=name,
            idempotency_key=digest(self.call.id, name, step.generation),
            # The caller's traceparent says whether to sample. It must not choose another trace.
            headers={"traceparent": self.call.traceparent},
            trace_id=self.call.trace_id if self.call.traceparent else "",
            default_trace_id=self.call.trace_id,
            parent_id=self.call.id,
            wakes=self.call.id,
        )
        standing = pipeline.start(self._caller_of_steps(), ask)
        step.call_id, step.error = standing.call.id, None
        self._take(name, standing)

    def _caller_of_steps(self) -> Caller:
        """It outlives the key and the session that began it, and may borrow the workflow's lock."""
        above = (*self.call.caller.calls_above, self.call.id)
        return msgspec.structs.replace(self.call.caller, key_ref=None, calls_above=above)

    def _take(self, name: str, standing: Standing) -> None:
        step = self.progress.steps[name]
        if standing.outcome is None:
            step.status = "awaiting_approval" if standing.awaiting_approval else "running"
            return
        self.progress.take(self.workflow, name, standing.outcome, time.time())
        if step.status == "success":
            step.made_from = [standing.call, *standing.outcome.made_from]

    def _cancel_steps(self) -> None:
        """Not the undos. A step that cannot be stopped wakes this workflow when it ends."""
        waiting = [
            step.call_id
            for name, step in self.progress.steps.items()
            if step.is_under_way and name in self.progress.waits
        ]
        # After a failure, the steps that have started are left to end.
        even_if_started = self.progress.stopping != "failed"
        for row in DurableCall.objects.filter(pk__in=waiting):
            if even_if_started and WorkflowRun.objects.filter(pk=row.pk).exists():
                cancel(row.pk)
            else:
                ending.cancel(row.call(), even_if_started=even_if_started)
        self.collect()

    def _save(self) -> None:
        progress = self.progress
        self.run.progress_json = dumps(progress)
        self.run.save(update_fields=["progress_json"])
        if news := [
            Outcome(data={"step": name, "status": step.status})
            for name, step in progress.steps.items()
            if step.status != self._statuses_before.get(name)
        ]:
            events.append(self.call, news)
        if progress.is_over(self.workflow):
            outcome = outcome_of(self.workflow, progress, self._variables())
            limits = self.call.decision.limits if self.call.decision else Limits(fields=())
            ending.end(self.row, self.call, outcomes.restrict(outcome, limits), State.WAITING)
            return
        status, waits_for = _what_it_waits_for(progress)
        still_open = DurableCall.objects.filter(pk=self.row.pk, state=State.WAITING)
        still_open.update(status=status, waits_for=waits_for, due_at=self._next_look())
        if status != self.row.status:
            events.announce(self.call.id, self.call.reply_to)
            ending.wake_parent(self.call)

    def _next_look(self) -> float:
        now, steps = time.time(), self.progress.steps.values()
        if next(self.progress.startable(self.workflow, now), None):
            return now
        busy = any(step.status == "running" for step in steps)
        retries = [step.due_at for step in steps if step.status == "due" and step.due_at > now]
        is_wound_up = self.progress.stopping and now >= self.call.deadline
        deadline = [] if is_wound_up else [self.call.deadline]
        return min([now + (RECHECK_SECONDS if busy else RECHECK_IDLE_SECONDS), *retries, *deadline])

    def _variables(self) -> Document:
        try:
            return access.variables(snapshot.current(), self.call) | self.progress.variables()
        except NotAuthenticated:
            # The agent is gone, so the pipeline will refuse every further step.
            return {"args": self.call.arguments} | self.progress.variables()


def cancel(call_id: str) -> None:
    """No further step starts, and the finished ones are undone."""
    with moving(call_id) as move:
        if move:
            move.progress.stopping = "cancelled"


def _evaluated(arguments: Json, variables: Document) -> Json:
    if isinstance(arguments, str):
        return expression(arguments, "steps").value(variables)
    if isinstance(arguments, list):
        return [_evaluated(item, variables) for item in arguments]
    if not isinstance(arguments, dict):
        return arguments
    # An optional argument that the caller left out is left out of the step too.
    given = {f"args.{name}" for name in variables["args"]}
    return {
        name: _evaluated(source, variables)
        for name, source in arguments.items()
        if not _is_plain_argument(source) or source in given
    }


def _is_plain_argument(source: Json) -> bool:
    return isinstance(source, str) and source.startswith("args.") and source[5:].isidentifier()


def _what_it_waits_for(progress: Progress) -> tuple[str, str]:
    for name, step in progress.steps.items():
        if step.status == "paused":
            return "paused", f"It is paused at the step {name} until a person has looked at it."
        if step.status == "awaiting_approval":
            return step.status, f"The step {name} (call {step.call_id}) needs the approval."
    return "", ""
