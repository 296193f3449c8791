"""What the trace page draws."""

from collections.abc import Iterator

from django.db.models import QuerySet

from audit import wording
from audit.models import Record
from audit.traces import axis
from audit.traces.steps import Step, ms
from reach_core.jsontext import Document, as_text
from reach_core.words import storable

MOST_RECORDS = 10_000
WORK = ("backend", "failed", "model")


def records_of(records: QuerySet[Record], trace_id: str) -> QuerySet[Record]:
    """`records` are those that the reader may see."""
    return records.filter(trace_id=storable(trace_id)).order_by("at", "seq")


def drawing(steps: list[Step]) -> Document:
    """Times are in milliseconds since the trace began."""
    knots = axis.knots(stretch for step in steps for stretch in _work(step))
    origin = knots[0].at
    return {
        "knots": [(round(at - origin, 2), position, folded) for at, position, folded in knots],
        "steps": [_drawn(step, origin) for step in steps],
        "units": wording.units(),
    }


def totals(steps: list[Step]) -> Document:
    calls = [step for step in steps if step.record.kind in ("call", "wait")]
    return {
        "calls": len(calls),
        "rounds": sum(step.record.kind == "model" for step in steps),
        "failed": sum(wording.status_tone(step.status) == "bad" for step in steps),
        "denied": sum(step.status == "denied" for step in steps),
        "open": sum(step.is_open for step in steps),
        "began": min(step.record.at for step in steps),
        "duration_ms": max(step.end for step in steps) - min(step.start for step in steps),
        "agents": list(dict.fromkeys(step.record.agent for step in steps if step.record.agent)),
        "users": list(dict.fromkeys(step.record.user for step in steps if step.record.user)),
    }


def _work(step: Step) -> Iterator[tuple[float, float]]:
    for moment in (step.start, step.end, *map(ms, step.others)):
        yield moment, moment
    # A parent's time is mostly its children's, and may hold their waits.
    if not step.children or step.record.kind == "model":
        yield from ((phase.start, phase.end) for phase in step.phases if phase.kind in WORK)


def _kind(step: Step) -> str:
    """A call's children tell what it was: a workflow has steps, and an agent makes calls."""
    if step.record.kind not in ("call", "wait"):
        return step.record.kind
    if any(child.outline.step is not None for child in step.children):
        return "workflow"
    return "agent" if step.children else "call"


def _drawn(step: Step, origin: float) -> Document:
    def since(moment: float) -> float:
        return round(moment - origin, 2)

    record, named_step = step.record, step.outline.step
    return {
        "seq": record.seq,
        "others": [other.seq for other in step.others],
        "depth": step.depth,
        "parent": bool(step.children),
        "kind": _kind(step),
        "name": record.tool_id or wording.kind_name(record.kind),
        "agent": record.agent,
        "step": "" if named_step is None else as_text(named_step),
        "status": wording.status_name(step.status),
        "tone": wording.status_tone(step.status),
        "attempts": len(step.outline.attempts),
        "start": since(step.start),
        "end": since(step.end),
        "phases": [(kind, since(start), since(end)) for kind, start, end in step.phases],
        "marks": [
            (since(ms(other)), wording.status_tone(other.status), wording.kind_name(other.kind))
            for other in step.others
            if other.kind != "wait"
        ],
    }
