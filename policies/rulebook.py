"""All rules, indexed. Listing and calling both ask here."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol
from weakref import proxy

import msgspec

from policies.decisions import Decision, Side, decide
from policies.patterns import PatternIndex
from policies.rules import Rule, Variables

REMEMBERED = 32768


class Target(Protocol):
    """A tool or a model."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def action(self) -> str: ...


class Subject(NamedTuple):
    """Every principal that the agent, and the user it acts for, answers to. Their own is first."""

    agent: tuple[str, ...]
    user: tuple[str, ...] = ()
    # The agent's rules are only recorded. Its user's still hold.
    audit_only: bool = False


class Rulebook:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._has_audit_only_rules = not all(rule.enforced for rule in self.rules)
        remember = lru_cache(REMEMBERED)
        self._of_principals = remember(PatternIndex(rule.principals for rule in self.rules).find)
        self._of_resource = remember(PatternIndex(rule.resources for rule in self.rules).find)
        # Through a weak proxy, so that no reference cycle keeps a replaced rulebook in memory.
        decide_once = partial(Rulebook._decide_if_unconditional, proxy(self))
        self._unconditional_decision = remember(decide_once)

    def decide(self, subject: Subject, target: Target, variables: Variables) -> Decision:
        known = self._unconditional_decision(subject, target.names, target.action)
        return known or self._decide(subject, target.names, target.action, cache(variables))

    def knows(self, subject: Subject, target: Target) -> bool:
        """Whether the caller may learn that the target exists: one of its grants names it."""
        rules = self.naming(subject.agent, target.names)
        return subject.audit_only or any(rule.allowed and rule.enforced for rule in rules)

    def offers(self, subject: Subject, target: Target) -> bool:
        """Whether some call of the target could be allowed."""
        for principals in _enforced_sides(subject):
            named = self.naming(principals, target.names)
            rules = [rule for rule in named if rule.enforced and target.action in rule.actions]
            if not any(rule.allowed for rule in rules):
                return False
            if any(not rule.allowed and not rule.conditional for rule in rules):
                return False
        return True

    def naming(self, principals: tuple[str, ...], names: tuple[str, ...]) -> list[Rule]:
        return self._at(self._of_principals(principals) & self._of_resource(names))

    def binding(self, principals: tuple[str, ...]) -> list[Rule]:
        """A caller's rules, whatever they are about."""
        return self._at(self._of_principals(principals))

    def about(self, target: Target) -> list[Rule]:
        """The rules that name a target, whoever they are for."""
        return self._at(self._of_resource(target.names))

    def covering(self, target: Target) -> list[Rule]:
        return [rule for rule in self.about(target) if target.action in rule.actions]

    def _at(self, positions: frozenset[int]) -> list[Rule]:
        return [self.rules[position] for position in sorted(positions)]

    def _decide_if_unconditional(
        self, subject: Subject, names: tuple[str, ...], action: str
    ) -> Decision | None:
        if any(rule.conditional for rule in self.naming(subject.agent + subject.user, names)):
            return None
        return self._decide(subject, names, action, dict)

    def _decide(
        self, subject: Subject, names: tuple[str, ...], action: str, variables: Variables
    ) -> Decision:
        sides = [
            Side(
                principals[0].replace(":", " ", 1),
                [(rule, rule.holds(variables)) for rule in self.naming(principals, names)],
            )
            for principals in (subject.agent, subject.user)
            if principals
        ]
        strict = decide(sides, action, names[0])
        if not subject.audit_only and not self._has_audit_only_rules:
            return strict
        enforced = [
            Side(side.who, [(rule, holds) for rule, holds in side.rules if rule.enforced])
            for side in (sides[1:] if subject.audit_only else sides)
        ]
        actual = decide(enforced, action, names[0])
        if actual.has_effect_of(strict):
            return actual
        return msgspec.structs.replace(actual, if_enforced=strict)


def _enforced_sides(subject: Subject) -> Sequence[tuple[str, ...]]:
    sides = (subject.user,) if subject.audit_only else (subject.agent, subject.user)
    return [principals for principals in sides if principals]
