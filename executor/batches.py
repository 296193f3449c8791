"""Several calls in one request: reads side by side, writes in turn."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from executor import dispatch, pipeline, replies, results, snapshot
from executor.calls import Ask, Standing
from executor.envelopes import Envelope, present
from policies.callers import Caller

MOST_CALLS = 100


def call_all(caller: Caller, asks: Sequence[Ask], wait: float) -> list[Envelope]:
    """One envelope for each call, in order. A call sees the effect of the writes before it."""
    until, open_write = time.time() + wait, ""
    standings: list[Standing] = []
    for turn in _turns(asks):
        for ask in turn:
            ask.default_trace_id = ask.default_trace_id or asks[0].call_id
            # Once the wait is over, Postgres keeps the rest in order.
            ask.after, ask.durable = open_write, ask.durable or bool(open_write)
        standings += _side_by_side(caller, turn, until)
        if standings[-1].status == "pending" and not standings[-1].call.is_read:
            open_write = standings[-1].call.id
    return [
        present(standing, ask.shape, first=ask.call_id, reader=caller)
        for ask, standing in zip(asks, standings, strict=True)
    ]


def _turns(asks: Sequence[Ask]) -> Iterator[list[Ask]]:
    """Each write alone, and the reads between them together, as far as their backends have room."""
    config = snapshot.current()
    reads: list[Ask] = []
    taken: Counter[str] = Counter()
    for ask in asks:
        tool = config.tool_named(ask.tool_id)
        is_write = tool is not None and tool.action != "read"
        if reads and (is_write or (tool and taken[tool.backend] >= tool.operation.max_concurrency)):
            yield reads
            reads, taken = [], Counter()
        if is_write:
            yield [ask]
        else:
            reads.append(ask)
            taken[tool.backend if tool else ""] += 1
    if reads:
        yield reads


def _side_by_side(caller: Caller, asks: list[Ask], until: float) -> list[Standing]:
    with ExitStack() as stack:
        expected = [stack.enter_context(replies.expecting(ask.call_id)) for ask in asks]
        with dispatch.together():
            started = [
                (pipeline.start(caller, ask, reply), reply)
                for ask, reply in zip(asks, expected, strict=True)
            ]
        return [results.settled(standing, reply, until) for standing, reply in started]
