"""What the matching rules add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from policies.filtering import common_fields
from policies.rules import RateLimit, Rule


class Limits(msgspec.Struct, frozen=True, omit_defaults=True):
    """What may be seen of a result."""

    fields: tuple[str, ...] | None = None
    max_rows: int | None = None
    max_bytes: int | None = None


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    allowed: bool
    # Why not, as a sentence.
    reason: str = ""
    rules: tuple[str, ...] = ()
    approval: bool = False
    limits: Limits = Limits()
    rate_limits: tuple[RateLimit, ...] = ()
    # The decision if everything in audit-only mode were enforced, where that differs.
    if_enforced: "Decision | None" = None

    def has_effect_of(self, other: "Decision") -> bool:
        effects = [(d.allowed, d.approval, d.limits, d.rate_limits) for d in (self, other)]
        return effects[0] == effects[1]


class Side(NamedTuple):
    """The agent or the user, with each of its rules that names the tool and whether that holds."""

    who: str
    rules: Sequence[tuple[Rule, bool | None]]


def decide(sides: Sequence[Side], action: str, resource: str) -> Decision:
    """Every side needs a grant. A rule that cannot be evaluated grants nothing, yet limits."""
    matching = {
        rule.name: rule
        for side in sides
        for rule, holds in side.rules
        if action in rule.actions and holds is not False
    }
    if denials := tuple(name for name, rule in matching.items() if not rule.allowed):
        return Decision(False, f"Rule {denials[0]} denies {action} on {resource}.", denials)
    for side in sides:
        if not any(holds and action in rule.actions for rule, holds in side.rules):
            return _missing_grant(side, action, resource)
    return _with_limits(list(matching.values()))


def _missing_grant(side: Side, action: str, resource: str) -> Decision:
    near = [(rule, holds) for rule, holds in side.rules if rule.allowed][:5]
    reasons = "".join(f" Rule {rule.name} {_why_not(rule, holds, action)}." for rule, holds in near)
    reason = f"No rule allows {side.who} to {action} {resource}.{reasons}"
    return Decision(False, reason, tuple(rule.name for rule, _ in near))


def _why_not(rule: Rule, holds: bool | None, action: str) -> str:
    if action not in rule.actions:
        return f"allows only {' and '.join(sorted(rule.actions))}"
    if holds is None:
        return f"has a condition that cannot be evaluated for this call: {rule.when}"
    needs = [f"when {rule.when}"] if rule.when else []
    if window := rule.window:
        needs.append(
            f"on {', '.join(window.days)} from {window.start} to {window.end} {window.timezone}"
        )
    return f"holds only {' and '.join(needs)}"


def _with_limits(rules: Sequence[Rule]) -> Decision:
    fields = None
    for rule in rules:
        fields = common_fields(fields, rule.field_filter)
    rate_limits = {rule.rate_limit.counter: rule.rate_limit for rule in rules if rule.rate_limit}
    return Decision(
        allowed=True,
        rules=tuple(rule.name for rule in rules),
        approval=any(rule.approval for rule in rules),
        limits=Limits(
            fields,
            max_rows=min((rule.max_rows for rule in rules if rule.max_rows), default=None),
            max_bytes=min((rule.max_bytes for rule in rules if rule.max_bytes), default=None),
        ),
        rate_limits=tuple(rate_limits.values()),
    )
