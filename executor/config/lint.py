"""Notes on rules that are valid, and probably do not do what their author meant."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice

from executor.config.plans import Plan
from executor.snapshot import Snapshot
from policies.filtering import common_fields
from policies.models import Policy
from policies.patterns import matches
from policies.rulebook import Target
from policies.rules import Rule
from reach_core.jsontext import Json
from reach_core.specs import Invalid, Path, Problem
from reach_core.words import did_you_mean
from registry import models
from registry.tools import Tool

MOST_NOTES = 50
# For each rule: of its tools, and of the filters that it could clash with.
MOST_EXAMINED = 200
STRING_LITERAL = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# Finds args.a.b or args["a"] in a condition. Strings are matched only to skip them, and neither
# has() nor size() depends on how a value is spelt.
ARGUMENT = re.compile(
    rf"""{STRING_LITERAL}|(?P<harmless>\b(?:has|size)\(\s*)?\bargs"""
    r"""(?P<path>(?:\.\??\w+\b(?!\s*\()|\[\??(?:"[^"]*"|'[^']*'|\d+)\])+)(?P<size>\.size\(\))?"""
)
PREFIX = re.compile(r"\w+:(//)?")
CLOSED_TYPES = {"integer", "number", "boolean", "null"}


def lint_rules(plan: Plan) -> Iterable[Problem]:
    """All notes on the policies that change, and any new ones on those that name a changed tool."""
    edited = {change.name for change in plan.changes if isinstance(change.after, Policy)}
    naming: set[str] = set()
    for config in (plan.before, plan.after):
        for change in plan.changes:
            if change.section.model is models.Tool and (tool := config.tools.get(change.name)):
                naming |= {rule.policy for rule in plan.after.rulebook.about(tool)}
    names = edited.union(plan.author.sees(Policy, naming))
    linter, earlier = _Linter(plan.after), _Linter(plan.before)
    notes: list[Problem] = []
    for name in sorted(names):
        policy = plan.after.rows[Policy][name]
        found = list(islice(linter.notes(policy), MOST_NOTES))
        known = set(earlier.notes(policy)) if found and name not in edited else set()
        notes += [note for note in found if note not in known]
        if len(notes) >= MOST_NOTES:
            break
    return notes


def policy_notes(config: Snapshot, policy: Policy) -> list[Problem]:
    return list(islice(_Linter(config).notes(policy), MOST_NOTES))


class _Linter:
    def __init__(self, config: Snapshot) -> None:
        self.config = config
        self._named = cache(self._find)
        self._covered = cache(self._find_covered)

    def notes(self, policy: Policy) -> Iterator[Problem]:
        principals = policy.rules[0].principals if policy.rules else ()
        binding = self.config.rulebook.binding(principals)
        rivals = [rule for rule in binding if rule.field_filter and rule.enforced]
        for position, rule in enumerate(policy.rules):
            at: Path = ("policies", policy.name, "permissions", position)
            for pattern in rule.resources:
                if not self._named(pattern) and pattern != "*":
                    message = f"{pattern!r} matches no tool.{self._nearest(pattern)}"
                    yield Problem((*at, "resource"), message)
            first = next((each for p in rule.resources for each in self._named(p)), None)
            covered = self._covered(rule.resources, rule.actions)
            if first and not covered:
                message = (
                    f"It covers only {' and '.join(sorted(rule.actions))}, so it matches no tool: "
                    f"the action of {first.names[0]} is {first.action}."
                )
                yield Problem((*at, "action"), message)
            tools = [each for each in covered if isinstance(each, Tool)]
            yield from (Problem((*at, "when"), note) for note in _of_condition(rule, tools))
            if note := self._of_filter(rule, tools, rivals):
                yield Problem((*at, "field_filter"), note)

    def _find_covered(self, patterns: tuple[str, ...], actions: frozenset[str]) -> list[Target]:
        named = (target for pattern in patterns for target in self._named(pattern))
        return list(islice((each for each in named if each.action in actions), MOST_EXAMINED))

    def _find(self, pattern: str) -> list[Target]:
        if "*" not in pattern:
            return self._by_name.get(pattern, [])
        # Sorted, the names that share a fixed start are side by side. Backwards, so are ends.
        start, end = pattern.partition("*")[0], pattern.rpartition("*")[2]
        if len(start) >= len(end):
            names = _starting_with(start, self._names)
        else:
            names = [name[::-1] for name in _starting_with(end[::-1], self._names_backwards)]
        return [each for name in names if matches(pattern, name) for each in self._by_name[name]]

    def _nearest(self, pattern: str) -> str:
        for prefix in self._prefixes:
            if self._named(prefix + pattern):
                return f" Did you mean {prefix + pattern!r}?"
        return did_you_mean(pattern, self._names)

    def _of_filter(self, rule: Rule, tools: list[Tool], rivals: list[Rule]) -> str:
        """`rivals` are the same principals' rules that have a filter."""
        fields = rule.field_filter
        if fields is None or not rule.allowed:
            return ""
        if not fields:
            return "This filter keeps nothing."
        paths = [field.split(".") for field in fields]
        for tool in tools:
            schema = tool.spec.output_schema
            if schema and all(_schema_at(schema, path) is False for path in paths):
                return f"This filter keeps nothing of {tool.tool_id}, by its output_schema."
        own = set(tools)
        for other in rivals[:MOST_EXAMINED]:
            if other.field_filter == fields:
                continue
            shared = own.intersection(self._covered(other.resources, other.actions))
            if shared and not common_fields(fields, other.field_filter):
                return (
                    f"Filters intersect, so with rule {other.name} this one keeps nothing of "
                    f"{min(tool.tool_id for tool in shared)}."
                )
        return ""

    @cached_property
    def _by_name(self) -> dict[str, list[Target]]:
        found: dict[str, list[Target]] = defaultdict(list)
        for target in self.config.targets():
            for name in target.names:
                found[name].append(target)
        return dict(found)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._by_name)

    @cached_property
    def _names_backwards(self) -> list[str]:
        return sorted(name[::-1] for name in self._by_name)

    @cached_property
    def _prefixes(self) -> list[str]:
        """Such as crm:// and tag:."""
        return sorted({found[0] for name in self._names if (found := PREFIX.match(name))})


def _starting_with(start: str, ordered: list[str]) -> list[str]:
    return ordered[bisect_left(ordered, start) : bisect_left(ordered, start + "\U0010ffff")]


def _of_condition(rule: Rule, tools: list[Tool]) -> Iterator[str]:
    if rule.when is None or (rule.allowed and not rule.approval):
        return
    paths = {
        tuple(re.findall(r"""[^.?\[\]"']+""", found["path"]))
        for found in ARGUMENT.finditer(rule.when)
        if found["path"] and not found["harmless"] and not found["size"]
    }
    for path in sorted(paths):
        if tool := next((tool for tool in tools if _is_free_text(tool, path)), None):
            yield (
                f"args.{'.'.join(path)} is free text in {tool.tool_id}, so another spelling would "
                f"pass this {'approval' if rule.allowed else 'denial'}. Give the argument an enum, "
                "or allow only the values that are safe."
            )


def _is_free_text(tool: Tool, path: tuple[str, ...]) -> bool:
    try:
        schema = _schema_at(tool.input_schema, path)
    except Invalid:
        return False
    return path[0] not in tool.spec.inject and schema is not False and not _is_closed(schema)


def _is_closed(schema: Json) -> bool:
    """Whether each value has only one spelling."""
    if not isinstance(schema, dict):
        return False
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return all(map(_is_closed, choices))
    if "items" in schema:
        return _is_closed(schema["items"])
    kinds = schema.get("type", "any")
    is_plain = set(kinds if isinstance(kinds, list) else [kinds]) <= CLOSED_TYPES
    return is_plain or "enum" in schema or "const" in schema


def _schema_at(schema: Json, path: Iterable[str]) -> Json:
    """False if the schema lists other fields only, and None if it does not tell."""
    for name in path:
        while isinstance(schema, dict) and "items" in schema:
            schema = schema["items"]
        if name.isdecimal():
            continue
        if not isinstance(schema, dict) or "properties" not in schema:
            return None
        if name not in schema["properties"]:
            return None if schema.get("additionalProperties") else False
        schema = schema["properties"][name]
    return schema
