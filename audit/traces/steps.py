"""Turns a trace's records into its steps, each with the phases that its time went into."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec

from audit.models import Record
from reach_core.jsontext import Json, reader

# The record that speaks for a call, best first. The others that name it are marks on its bar.
LEADING_KINDS = ("call", "model", "wait")
# The gateway's own work after the last attempt is not worth a phase.
LEAST_WAIT_MS = 250


class Attempt(msgspec.Struct):
    at: float
    ms: float = 0
    error: str = ""


class Outline(msgspec.Struct):
    """The few details that the tree needs. Arguments and results are skipped, not parsed."""

    attempts: list[Attempt] = []
    step: Json = None


class Phase(NamedTuple):
    # queue, approval, backend, failed, backoff, waiting or model
    kind: str
    start: float
    end: float


class Step(msgspec.Struct):
    """Times are in milliseconds since the epoch."""

    record: Record
    others: list[Record]
    outline: Outline
    start: float
    end: float
    phases: list[Phase]
    depth: int = 0
    children: list["Step"] = []

    @property
    def duration_ms(self) -> float:
        return self.end - self.start

    @property
    def is_open(self) -> bool:
        return self.record.kind == "wait"

    @property
    def status(self) -> str:
        """A call that was approved and has not ended is no longer waiting for approval."""
        is_decided = self.is_open and any(other.kind == "approval" for other in self.others)
        return "pending" if is_decided else self.record.status

    def spent(self) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for phase in self.phases:
            totals[phase.kind] += phase.end - phase.start
        return dict(totals)


_read_outline = reader(Outline)


def ms(record: Record) -> float:
    return record.at.timestamp() * 1000


def tree(records: Iterable[Record], now: float) -> list[Step]:
    """The steps in reading order: each after its parent, and siblings by when they began."""
    by_call: dict[str | int, list[Record]] = defaultdict(list)
    for record in records:
        by_call[record.call_id or record.seq].append(record)
    steps = sorted((step(each, now) for each in by_call.values()), key=lambda each: each.start)
    children: dict[str, list[Step]] = defaultdict(list)
    for each in steps:
        children[each.record.parent_id].append(each)
    # A step whose parent is hidden, pruned or not yet recorded stands at the top.
    roots = [each for each in steps if each.record.parent_id not in by_call]
    ordered: dict[int, Step] = {}
    # After the roots come all steps again, so that those in a cycle of parents are drawn too.
    stack = [(each, 0) for each in reversed([*roots, *steps])]
    while stack:
        each, depth = stack.pop()
        if each.record.seq not in ordered:
            ordered[each.record.seq] = each
            below = children[each.record.call_id] if each.record.call_id else []
            each.depth, each.children = depth, below
            stack += [(child, depth + 1) for child in reversed(below)]
    return list(ordered.values())


def step(records: Sequence[Record], now: float) -> Step:
    """From all the records about one call."""
    records = sorted(records, key=lambda record: (record.at, record.seq))
    leads = (record for kind in LEADING_KINDS for record in records if record.kind == kind)
    lead = next(leads, records[0])
    others = [record for record in records if record is not lead]
    try:
        outline = _read_outline(lead.body)
    except msgspec.DecodeError:
        outline = Outline()
    start = ms(lead)
    end = max(now, start) if lead.kind == "wait" else start + lead.duration_ms
    changes = _changes(lead, records, outline.attempts, end)
    # Each process has its own clock, so no phase may run backwards or outside of its call.
    reached, bounded = start, []
    for kind, at in [*changes, ("", end)]:
        reached = min(max(at, reached), end)
        bounded.append((kind, reached))
    phases = [Phase(kind, a, b) for (kind, a), (_, b) in pairwise(bounded) if b > a]
    return Step(lead, others, outline, start, end, phases)


def _changes(
    lead: Record, records: Sequence[Record], attempts: list[Attempt], end: float
) -> list[tuple[str, float]]:
    """When each phase begins. It lasts until the next."""
    if lead.kind == "model":
        return [("model", ms(lead))]
    changes = [("queue", ms(lead))]
    for record in records:
        if record.kind == "wait":
            held = record.status == "awaiting_approval"
            if held or not attempts:
                changes.append(("approval" if held else "waiting", ms(record)))
        elif record.kind == "approval":
            changes.append(("queue" if attempts else "waiting", ms(record)))
    for attempt in attempts:
        began = attempt.at * 1000
        changes.append(("failed" if attempt.error else "backend", began))
        if attempt is not attempts[-1]:
            changes.append(("backoff", began + attempt.ms))
        elif end - began - attempt.ms > LEAST_WAIT_MS:
            changes.append(("waiting", began + attempt.ms))
    return changes
