"""Says how a call would be decided and why, by the pipeline's own steps. Nothing is called."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from executor import access, arguments, pipeline
from executor.calls import Ask
from executor.errors import Error, Refusal
from executor.snapshot import Snapshot
from policies.callers import Caller
from policies.decisions import Decision
from policies.rulebook import Rulebook, Subject, Target
from policies.rules import Rule
from reach_core.jsontext import Document
from registry.tools import Tool

# What can be said of a caller and a tool without any arguments, from the least access to the most.
REACHES = ("none", "denied", "depends", "approval", "limited", "allowed")


class Weighed(NamedTuple):
    """A rule that names the caller and the tool."""

    # agent:NAME or user:ID
    who: str
    rule: Rule
    covers_action: bool
    # Whether its condition and its window hold. None if they cannot be evaluated.
    holds: bool | None

    @property
    def actions(self) -> list[str]:
        return sorted(self.rule.actions)


@dataclass
class Explanation:
    decision: Decision = field(default_factory=lambda: Decision(False))
    # Each reason for which the call would be refused. The caller would get the first.
    refusals: list[Error] = field(default_factory=list)
    needs_approval: bool = False
    rules: list[Weighed] = field(default_factory=list)


def explain(config: Snapshot, caller: Caller, target: Target, given: Document) -> Explanation:
    told = Explanation()
    call = pipeline.receive(caller, Ask(tool_id=target.names[0]))
    call.arguments = given

    @contextmanager
    def step() -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            told.refusals.append(refusal.error)

    with step():
        told.needs_approval = bool(access.active_agent(config, caller).suspended_reason)
    if isinstance(target, Tool):
        with step():
            access.find_tool(config, caller, target.tool_id)
        with step():
            call.arguments = arguments.read_for(target, given)
            arguments.validate(target, call.arguments)
            arguments.inject(config, call, target)
        with step():
            access.authorise(config, call, target)
    told.decision = call.decision or access.decide(config, call, target)
    told.needs_approval |= told.decision.approval
    subject, variables = config.directory.subject(caller), access.variables(config, call)
    told.rules = [
        Weighed(principals[0], rule, target.action in rule.actions, rule.holds(lambda: variables))
        for principals in (subject.agent, subject.user)
        if principals
        for rule in config.rulebook.naming(principals, target.names)
    ]
    return told


def reach(rulebook: Rulebook, subject: Subject, target: Target) -> str:
    """One of REACHES. A call for a user gets the lesser of the two."""
    sides = [subject.user] if subject.audit_only else [subject.agent, subject.user]
    reaches = [_reach(rulebook.naming(side, target.names), target.action) for side in sides if side]
    return min(reaches, key=REACHES.index, default="allowed")


def _reach(naming: list[Rule], action: str) -> str:
    rules = [rule for rule in naming if rule.enforced and action in rule.actions]
    always = [rule for rule in rules if not rule.conditional]
    if any(not rule.allowed for rule in always):
        return "denied"
    if not any(rule.allowed for rule in rules):
        return "none"
    if not always or any(not rule.allowed for rule in rules):
        return "depends"
    if any(rule.approval for rule in rules):
        return "approval" if any(rule.approval for rule in always) else "depends"
    return "limited" if any(_limits(rule) for rule in rules) else "allowed"


def _limits(rule: Rule) -> bool:
    return rule.field_filter is not None or bool(rule.rate_limit or rule.max_rows or rule.max_bytes)
