"""Puts the rounds that the client never saw back into the conversation that it sends."""

from executor.api.chat.dialect import Dialect
from executor.api.chat.memory import Kept, Memory, Round, places
from executor.api.chat.running import Runner
from executor.errors import Refusal
from reach_core.jsontext import Document


def recalled(
    dialect: Dialect, memory: Memory, runner: Runner
) -> tuple[list[Document], Kept | None]:
    """The conversation as the model had it, and the exchange that this request goes on with."""
    history: list[Document] = []
    continued = None
    if dialect.follows:
        continued = _followed(dialect, memory)
        history += results_of(continued.rounds[0], dialect, runner)
    names = {
        position: [place, calls[0]]
        for position, (item, place) in enumerate(
            zip(dialect.history, places(dialect), strict=False)
        )
        if (calls := dialect.calls_in(item))
    }
    found = dict(zip(names, memory.recall(list(names.values())), strict=True))
    # The ids in the rounds just put back. The client's own copies of those items are dropped.
    restored: set[str] = set()
    for position, item in enumerate(dialect.history):
        if item.get("role") == "user":
            continued = None
        if kept := found.get(position):
            continued = kept
            said = [each for round in kept.rounds for each in round.items]
            restored = {name for each in said for name in _names(dialect, each)}
            while history and restored.intersection(_names(dialect, history[-1])):
                history.pop()
            for round in kept.rounds:
                history += [*round.items, *results_of(round, dialect, runner)]
        elif dialect.is_result(item) or not restored.intersection(_names(dialect, item)):
            restored = set() if dialect.is_result(item) else restored
            history.append(item)
    return history, continued


def results_of(
    round: Round, dialect: Dialect, runner: Runner, *, as_own: bool = False
) -> list[Document]:
    return [
        dialect.result(step.call.id, runner.retell(step, as_own=as_own)) for step in round.steps
    ]


def _followed(dialect: Dialect, memory: Memory) -> Kept:
    """All agents share the provider's account, so only the gateway can say whose a response is."""
    [kept] = memory.recall([dialect.follows])
    if kept is None:
        details = {"code": "previous_response_not_found", "param": "previous_response_id"}
        message = "You have had no stored response with this id in the last 24 hours."
        raise Refusal("invalid_request", message, details=details)
    dialect.follow(kept.provider_id)
    return kept


def _names(dialect: Dialect, item: Document) -> list[str]:
    return [*dialect.calls_in(item), *([str(item["id"])] if item.get("id") else ())]
