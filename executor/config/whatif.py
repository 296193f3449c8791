"""Decides recent calls again, under the rules before a plan and after it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.access import visible_records
from audit.models import Record
from audit.sensitive_text import MASK
from executor import access
from executor.config.plans import Plan
from executor.errors import Refusal
from executor.snapshot import Snapshot
from policies.callers import Caller, Session
from policies.decisions import Decision
from policies.models import Agent, EndUser, Policy
from policies.patterns import PatternIndex
from policies.rules import Rule
from reach_core.expressions import expression
from reach_core.jsontext import Document, Json, as_text
from registry.models import LanguageModel, Tool

MOST_CALLS = 5000
RECENT = timedelta(days=7)
# For each kind of entry, the log's column that names it, and what stands before the name.
NAMED_IN_RECORDS = (
    (Tool, "tool_id", ""),
    (LanguageModel, "tool_id", "model://"),
    (Agent, "agent", ""),
    (EndUser, "user", ""),
)
# These were refused before any rule was asked.
NEVER_DECIDED = ("invalid_arguments", "invalid_request", "too_large", "agent_suspended")


class Calls(NamedTuple):
    """Recorded calls that the plan affects alike. `before` and `after` are empty if unjudged."""

    agent: str
    user: str
    tool_id: str
    # allowed, approval or denied, with the limits if only they differ.
    before: str
    after: str
    reason: str
    calls: int = 0
    # The newest of them.
    call_id: str = ""
    trace_id: str = ""

    def __str__(self) -> str:
        who = f"{self.agent} for {self.user}" if self.user else self.agent
        change = f"{self.before} -> {self.after}." if self.after else "not judged."
        counted = f"{self.calls} call{'s' * (self.calls != 1)}"
        return f"{counted} of {self.tool_id} by {who}: {change} {self.reason}".strip()


@dataclass(frozen=True)
class WhatIf:
    replayed: int = 0
    changed: list[Calls] = field(default_factory=list)
    unjudged: list[Calls] = field(default_factory=list)

    def lines(self) -> list[str]:
        if not self.replayed:
            return []
        changed, unjudged = (sum(e.calls for e in kind) for kind in (self.changed, self.unjudged))
        summary = f"Recent calls replayed: {self.replayed}; {changed} would change outcome"
        summary += f"; {unjudged} could not be judged." if unjudged else "."
        return [summary, *(f"  {each}" for each in (*self.changed, *self.unjudged))]

    def document(self) -> Document:
        return {
            "replayed": self.replayed,
            "changed": [each._asdict() for each in self.changed],
            "unjudged": [each._asdict() for each in self.unjudged],
        }


def what_if(plan: Plan) -> WhatIf:
    """Covers only the records that the plan's author may read."""
    records = list(_recent_calls(plan))
    counts: Counter[Calls] = Counter()
    newest: dict[Calls, Record] = {}
    for record in records:
        if effect := _effect(plan, record):
            counts[effect] += 1
            newest.setdefault(effect, record)
    found = [
        each._replace(calls=count, call_id=newest[each].call_id, trace_id=newest[each].trace_id)
        for each, count in counts.most_common()
    ]
    return WhatIf(len(records), [e for e in found if e.after], [e for e in found if not e.after])


def _recent_calls(plan: Plan) -> QuerySet[Record]:
    """Only those that the plan could affect, so that a busy agent does not crowd them out."""
    user = plan.author.user
    records = visible_records(user) if user else Record.objects.all()
    touched = Q(pk__in=[])
    for model, column, prefix in NAMED_IN_RECORDS:
        names = [prefix + change.name for change in plan.changes if change.section.model is model]
        touched |= Q(**{f"{column}__in": names})
    if rules := list(_changed_rules(plan)):
        touched |= _named_by(rules, plan.before)
    recent = records.filter(touched, kind__in=("call", "model"), at__gte=timezone.now() - RECENT)
    return recent.exclude(error_code__in=NEVER_DECIDED).order_by("-at")[:MOST_CALLS]


def _changed_rules(plan: Plan) -> Iterator[Rule]:
    for change in plan.changes:
        for row in (change.before, change.after):
            if isinstance(row, Policy):
                yield from row.rules


def _named_by(rules: list[Rule], config: Snapshot) -> Q:
    resources = PatternIndex(rule.resources for rule in rules)
    principals = PatternIndex(rule.principals for rule in rules)
    targets = [each.names[0] for each in config.targets() if resources.find(each.names)]
    agents = [
        name for name, agent in config.directory.agents.items() if principals.find(agent.principals)
    ]
    names_users = any(not p.startswith("agent:") for rule in rules for p in rule.principals)
    callers = Q(agent__in=agents) | ~Q(user="") if names_users else Q(agent__in=agents)
    return Q(tool_id__in=targets) & callers


def _effect(plan: Plan, record: Record) -> Calls | None:
    before, after = _Replay(plan.before, record), _Replay(plan.after, record)
    about = (record.agent, record.user, record.tool_id)
    if hidden := sorted({*before.hidden_inputs(), *after.hidden_inputs()}):
        if before.terms() == after.terms():
            return None
        return Calls(*about, "", "", f"The log masks {', '.join(hidden)}, which a rule reads.")
    old, new = before.decision(), after.decision()
    limits_matter = _verdict(old) == _verdict(new)
    told = [_verdict(each) + (_limits(each) if limits_matter else "") for each in (old, new)]
    if told[0] == told[1]:
        return None
    return Calls(*about, told[0], told[1], new.reason or f"By {', '.join(new.rules)}.")


class _Replay:
    """One recorded call under one configuration."""

    def __init__(self, config: Snapshot, record: Record) -> None:
        self.config, self.record = config, record
        agent, session = config.directory.agents.get(record.agent), record.details.get("session")
        self.caller = Caller(
            record.agent,
            agent.pk if agent else 0,
            user=record.user or None,
            session=Session(session["id"], session["context"]) if session else None,
            called_by=tuple(record.details.get("called_by", ())),
        )
        self.target = config.target_named(record.tool_id)
        self.refusal = "" if self.target else "There is no such tool."
        try:
            access.active_agent(config, self.caller)
        except Refusal as refusal:
            self.refusal = refusal.error.message

    def decision(self) -> Decision:
        if self.refusal or self.target is None:
            return Decision(False, self.refusal)
        subject = self.config.directory.subject(self.caller)
        return self.config.rulebook.decide(subject, self.target, self._variables)

    def terms(self) -> object:
        """All that the decision depends on, besides the call itself."""
        if self.refusal or self.target is None:
            return None
        return self._rules(), self.target.action, self.config.directory.subject(self.caller)

    def hidden_inputs(self) -> Iterator[str]:
        details = self.record.details
        for rule in self._rules():
            uses = expression(rule.when).uses if rule.when else {}
            if "args" in uses and details.get("arguments_masked"):
                yield from _masked_among(uses["args"], details["arguments"])
            # A model's round is recorded without what was asked.
            if "arguments" not in details:
                yield from uses.keys() & {"args", "session"}
            if "session" in uses and details.get("session", {}).get("masked"):
                yield "session.context"

    def _rules(self) -> list[Rule]:
        if self.refusal or self.target is None:
            return []
        subject = self.config.directory.subject(self.caller)
        rules = self.config.rulebook.naming(subject.agent + subject.user, self.target.names)
        return [rule for rule in rules if self.target.action in rule.actions]

    def _variables(self) -> dict[str, Any]:
        record = self.record
        about = {"id": record.call_id, "trace_id": record.trace_id, "tool_id": record.tool_id}
        return {
            **self.config.directory.variables(self.caller),
            "args": record.details.get("arguments") or {},
            "call": about | {"source": record.details.get("source")},
            "now": record.at,
        }


def _masked_among(fields: set[str] | None, arguments: Json) -> list[str]:
    if fields is None or not isinstance(arguments, dict) or "…" in arguments:
        return ["args"]
    texts = {name: as_text(arguments.get(name)) for name in fields}
    return [f"args.{name}" for name, text in texts.items() if MASK in text or "[cut: " in text]


def _verdict(decision: Decision) -> str:
    return "denied" if not decision.allowed else "approval" if decision.approval else "allowed"


def _limits(decision: Decision) -> str:
    limits = decision.limits
    told = [f"{each.calls} calls in {each.seconds} s" for each in decision.rate_limits]
    if limits.fields is not None:
        told.append(f"fields {', '.join(sorted(limits.fields)) or 'none'}")
    told += [f"{limits.max_rows} rows"] if limits.max_rows else []
    told += [f"{limits.max_bytes} bytes"] if limits.max_bytes else []
    return f" ({'; '.join(sorted(told))})" if told else ""
