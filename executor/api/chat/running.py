"""Runs a round's calls of the gateway's tools, and words their results for the model."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from executor import batches, results, snapshot
from executor.api.chat.dialect import ToolCall
from executor.api.chat.memory import Kept, Round, Step
from executor.api.chat.offers import Offer
from executor.api.chat.requests import Options
from executor.arguments import read_arguments
from executor.calls import Ask, Shape
from executor.envelopes import Envelope, failed, present
from executor.errors import Refusal, error
from executor.toolbox import builtins
from executor.toolbox.telling import told
from policies.callers import Caller
from reach_core.jsontext import Document, Json, digest, dumps
from reach_core.words import quote

RAN_ONCE = "You had already made this call. It was not run again: this is its first result."
UNAVAILABLE = "This call was made earlier, and its result is no longer available."


class Runner:
    def __init__(
        self, caller: Caller, offer: Offer, options: Options, headers: Mapping[str, str]
    ) -> None:
        self._caller, self._offer, self._options, self._headers = caller, offer, options, headers
        self._failures: Counter[str] = Counter()
        # Every call that this request made or took over from an earlier try, by its id.
        self.made: dict[str, Document] = {}

    @property
    def writes(self) -> list[Document]:
        """Those that took effect, may have, or may yet."""
        live = ("success", "unknown", "pending", "awaiting_approval")
        made = self.made.values()
        return [call for call in made if call["status"] in live and _is_write(call["tool_id"])]

    def may_write(self, steps: Sequence[Step]) -> bool:
        names = (step.call.name for step in steps)
        return any(name == builtins.CallTool.tool_name or _is_write(name) for name in names)

    def run(self, round: Round, kept: Kept) -> list[tuple[Envelope, str]]:
        """Each step's envelope, and the text for the model."""
        until = time.time() + self._options.wait
        planned = [self._planned(n, step.call, until) for n, step in enumerate(round.steps)]
        asks = [each for each in planned if isinstance(each, Ask)]
        for ask in asks:
            ask.trace_id, ask.parent_id = kept.trace_id, round.id
            if _is_write(ask.tool_id):
                ask.idempotency_key = digest(kept.scope, _identity(ask.tool_id, ask.arguments))
        ran = iter(batches.call_all(self._caller, asks, self._options.wait))
        answers = []
        for step, plan in zip(round.steps, planned, strict=True):
            envelope = next(ran) if isinstance(plan, Ask) else plan
            if isinstance(plan, Ask):
                step.call_id = envelope.call_id or ""
                self._note(envelope)
            step.bare = _bare(envelope)
            answers.append((envelope, self._worded(step.call, plan, envelope)))
        return answers

    def retell(self, step: Step, *, as_own: bool = False) -> str:
        """An earlier step's result as the caller may see it now. No tool is run again."""
        envelope: Json = None
        if step.call_id:
            with suppress(Refusal):
                standing = results.own_call(self._caller, step.call_id)
                envelope = present(standing, reader=self._caller)
        elif step.call.name in builtins.NAMED:
            envelope = builtins.run(step.call.name, step.call.arguments, self._caller, 0)
        # A rule withdrawn since then must not make a write that ran look refused.
        had_succeeded = step.bare and step.bare["status"] == "success"
        if not isinstance(envelope, Envelope) or (envelope.error and had_succeeded):
            return dumps(step.bare).decode()
        if as_own and step.call_id:
            self._note(envelope)
        return dumps(told(envelope)).decode()

    def _planned(self, position: int, call: ToolCall, until: float) -> Ask | Envelope:
        name, arguments = call.name, call.arguments
        if position >= batches.MOST_CALLS:
            message = f"Not run: a round may have at most {batches.MOST_CALLS} calls."
            return failed(error("too_large", message))
        if not self._offer.may_run(name):
            hint = f"Use one of: {', '.join(self._offer.names())}."
            return failed(error("unknown_tool", f"There is no tool {quote(name)}.", hint=hint))
        if name in builtins.NAMED:
            done = builtins.run(name, arguments, self._caller, max(until - time.time(), 0))
            if isinstance(done, Envelope):
                return done
            name, arguments = done.tool_id, done.arguments
        shape = Shape(max_tokens=self._options.max_result_tokens)
        return Ask(
            tool_id=name, arguments=arguments, source="chat", shape=shape, headers=self._headers
        )

    def _note(self, envelope: Envelope) -> None:
        about = {"call_id": envelope.call_id, "tool_id": envelope.tool_id}
        self.made[envelope.call_id or ""] = about | {"status": envelope.status}

    def _worded(self, call: ToolCall, plan: Ask | Envelope, envelope: Envelope) -> str:
        telling = told(envelope)
        if envelope.error:
            identity = _identity(call.name, call.arguments)
            self._failures[identity] += 1
            if (times := self._failures[identity]) > 1:
                telling["note"] = (
                    f"You have repeated this same call, and it has failed {times} times. Do not "
                    "make it again: change the arguments, use another tool, or tell the user."
                )
        elif isinstance(plan, Ask) and envelope.call_id != plan.call_id:
            telling["note"] = RAN_ONCE
        return dumps(telling).decode()


def _is_write(name: str) -> bool:
    tool = snapshot.current().tool_named(name)
    return tool is not None and tool.action != "read"


def _identity(name: str, arguments: Json) -> str:
    """Equal for calls that differ only in spelling: spaces, order of keys, aliases."""
    tool = snapshot.current().tool_named(name)
    with suppress(Refusal):
        arguments = read_arguments(arguments)
        arguments = tool.for_models.aliases.restored(arguments) if tool else arguments
    return digest(tool.tool_id if tool else name, arguments)


def _bare(envelope: Envelope) -> Document:
    bare = {"summary": UNAVAILABLE, "status": envelope.status, "call_id": envelope.call_id}
    if fault := envelope.error:
        bare |= {"summary": fault.message, "hint": fault.hint}
    return bare
