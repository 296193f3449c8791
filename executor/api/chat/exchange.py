"""The loop behind both APIs: ask the model, run its calls, tell it the results, and ask again."""

import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress

from redis import RedisError

from audit.masking import for_log
from executor import language_models, model_rounds, pipeline, tracing
from executor.api.chat import permission
from executor.api.chat.dialect import Dialect, Ending, Events, Turn, summed
from executor.api.chat.memory import (
    ANSWERED_RETRY_SECONDS,
    CONVERSATION_SECONDS,
    RETRY_SECONDS,
    TRACE_SECONDS,
    Kept,
    Memory,
    Round,
    Step,
    places,
)
from executor.api.chat.offers import Offer
from executor.api.chat.recalling import recalled, results_of
from executor.api.chat.references import References
from executor.api.chat.requests import Options
from executor.api.chat.running import Runner
from executor.calls import Ask, Call
from executor.envelopes import Envelope
from executor.errors import Refusal
from executor.toolbox.telling import is_open
from policies.callers import Caller
from reach_core.jsontext import Document, digest
from reach_core.keys import new_id

EXCHANGE_SECONDS = 3600
RETRY_COUNT_HEADER = "x-stainless-retry-count"
WAITS = {"pending": "is still running", "awaiting_approval": "is awaiting approval"}


class Exchange:
    def __init__(
        self,
        authenticate: Callable[[], Caller],
        dialect: Dialect,
        body: Document,
        headers: Mapping[str, str],
    ) -> None:
        self._authenticate, self._dialect = authenticate, dialect
        caller = self._caller = authenticate()
        self._options = dialect.request.reach or Options()
        # A tool must not take the request's own idempotency key for that of one call.
        self._headers = {"traceparent": headers.get("traceparent", "")}
        self._offer = Offer(caller, dialect, self._options)
        self.runner = Runner(caller, self._offer, self._options, self._headers)
        self._memory = Memory(caller)
        self._deadline = time.time() + EXCHANGE_SECONDS
        self._usage: Document = {}
        self._rounds = 0
        # The gateway has checked the response that this follows. Other ids are checked in `_ask`.
        # The gateway's own keys never reach the provider, so they can name nothing there.
        own = ("reach", "previous_response_id") if dialect.follows else ("reach",)
        self._asked = body | dict.fromkeys(own)
        self._history, continued = recalled(dialect, self._memory, self.runner)
        self._key = headers.get("idempotency-key")
        self._request_name = digest(self._key, caller.session, dialect.path, body)
        earlier = continued or Kept(self._key or new_id(), new_id())
        self._kept = Kept(earlier.scope, earlier.trace_id)
        if self._offer.has_gateway_tools:
            self._look_for_an_earlier_try(headers.get(RETRY_COUNT_HEADER, "0") != "0")

    def run(self) -> Events:
        """Yields the client's events, if it streams, and sets the dialect's reply."""
        self._take_up()
        while True:
            call = self._next_call()
            turn = yield from self._ask(call)
            theirs = [each.id for each in turn.calls if self._offer.is_clients(each.name)]
            steps = [Step(each) for each in turn.calls if each.id not in theirs]
            out_of_rounds = bool(steps) and self._rounds >= self._options.max_rounds
            round = Round(call.id, turn.items, steps)
            self._kept.rounds.append(round)
            if turn.cut_off or out_of_rounds:
                notice = self._leave_undone(round, turn.cut_off)
                break
            # Nothing is run for a client that has gone, or whose key has since been revoked.
            yield b""
            if steps:
                self._authenticate()
            notice = _open_calls(self._run(round))
            if theirs or notice or not steps:
                break
        self._leave(theirs)
        reach = {
            "trace_id": self._kept.trace_id,
            "rounds": self._rounds,
            "calls": list(self.runner.made.values()),
        }
        yield from self._dialect.finish(Ending(theirs, notice, out_of_rounds, self._usage, reach))

    def _look_for_an_earlier_try(self, is_retry: bool) -> None:
        """A first try replaces what an equal request left, so that its retries find its own."""
        [earlier] = self._memory.recall([self._request_name]) if is_retry or self._key else [None]
        if earlier:
            self._kept = earlier
        else:
            self._keep_for_a_retry()

    def _take_up(self) -> None:
        """Go on from where an earlier try of this request stopped."""
        for round in self._kept.rounds:
            if all(step.bare for step in round.steps):
                self._history += round.items
                self._history += results_of(round, self._dialect, self.runner, as_own=True)
            else:
                # The earlier try was running these. Its writes are joined by their keys.
                self._run(round)

    def _next_call(self) -> Call:
        ask = Ask(
            tool_id=f"model://{self._dialect.request.model}",
            arguments=self._dialect.settings,
            source="chat",
            headers=self._headers,
            trace_id=self._options.trace_id,
            default_trace_id=self._kept.trace_id,
        )
        return pipeline.receive(self._caller, ask)

    def _ask(self, call: Call) -> Generator[bytes, None, Turn]:
        self._rounds += 1
        self._kept.trace_id, dialect = call.trace_id, self._dialect
        tools = self._offer.settings(
            has_called=bool(self._kept.rounds), must_answer=self._rounds >= self._options.max_rounds
        )
        body = {**dialect.settings, dialect.history_key: self._history, **tools}
        with model_rounds.recorded(call) as details:
            details |= {"api": dialect.path, "round": self._rounds}
            self._authenticate()
            model = permission.admit(call, dialect.request.model, counts=self._rounds == 1)
            references = References(self._caller, model)
            if self._rounds == 1:
                references.require_own(self._asked)
            if (seconds := self._deadline - time.time()) <= 0:
                raise Refusal("timeout", f"The exchange took over {EXCHANGE_SECONDS} s.")
            headers = tracing.outgoing_headers(call)
            replies = language_models.request(
                model, dialect.path, body, seconds=seconds, headers=headers
            )
            try:
                with closing(replies):
                    turn = yield from dialect.read(replies, language_models.secrets_of(model))
            except (AttributeError, LookupError, TypeError, RecursionError) as odd:
                message = f"The reply of the model {model.name} does not have the API's form."
                raise Refusal("backend_failed", message) from odd
            details["usage"] = turn.usage
            details["tool_calls"] = for_log([each.name for each in turn.calls]).value
        with suppress(RedisError):
            references.note_given(turn.items)
        self._usage = summed(self._usage, turn.usage)
        return turn

    def _run(self, round: Round) -> list[Envelope]:
        may_write = self.runner.may_write(round.steps)
        if may_write:
            self._keep_for_a_retry()
        answers = self.runner.run(round, self._kept) if round.steps else []
        if may_write:
            with suppress(RedisError):
                self._keep_for_a_retry()
        self._history += round.items
        for step, (_, text) in zip(round.steps, answers, strict=True):
            self._history.append(self._dialect.result(step.call.id, text))
        return [envelope for envelope, _ in answers]

    def _keep_for_a_retry(self) -> None:
        """A round with calls of the client's cannot be taken up, as nobody has answered those."""
        rounds = [
            round
            for round in self._kept.rounds
            if len(round.steps) == sum(len(self._dialect.calls_in(item)) for item in round.items)
        ]
        kept = Kept(self._kept.scope, self._kept.trace_id, rounds)
        self._memory.keep(self._request_name, kept, RETRY_SECONDS)

    def _leave_undone(self, round: Round, cut_off: bool) -> str:
        rounds = self._options.max_rounds
        reason = "the model was cut off" if cut_off else f"the limit of {rounds} rounds was reached"
        for step in round.steps:
            step.bare = {"summary": f"Not run: {reason}.", "status": "cancelled"}
        return f"The last tool calls were not run, since {reason}." if round.steps else ""

    def _leave(self, handed_back: list[str]) -> None:
        """Keep what the client's next request will need."""
        dialect, kept = self._dialect, self._kept
        if handed_back:
            # With no steps, it only keeps the client's next request in this trace.
            has_steps = any(round.steps for round in kept.rounds)
            seconds = CONVERSATION_SECONDS if has_steps else TRACE_SECONDS
            self._memory.keep([list(places(dialect))[-1], handed_back[0]], kept, seconds)
        if dialect.can_be_followed:
            # The provider has everything but the results of the last round.
            last = Round(kept.rounds[-1].id, [], kept.rounds[-1].steps)
            self._memory.keep(
                dialect.id, Kept(kept.scope, kept.trace_id, [last], dialect.provider_id)
            )
        if self._offer.has_gateway_tools and not self._key:
            with suppress(RedisError):
                self._memory.shorten(self._request_name, ANSWERED_RETRY_SECONDS)


def _open_calls(envelopes: list[Envelope]) -> str:
    """What ends the turn, if a call waits. The model will not get to tell of the others."""
    if not any(map(is_open, envelopes)):
        return ""
    lines = (
        f"{each.tool_id} {WAITS[each.status]}. Its call_id is {each.call_id}."
        if is_open(each)
        else each.summary
        for each in envelopes
    )
    return "\n".join(dict.fromkeys(lines))
