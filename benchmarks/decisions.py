"""How long one decision takes among 10,000 rules. The target is 50 µs.

    ./reach bench decisions

It needs no gateway. Each of 1,000 agents has nine rules, and each of 50 groups twenty.
"""

import random
import statistics
import sys
import time
from datetime import UTC, datetime
from typing import NamedTuple

from policies.rulebook import Rulebook, Subject
from policies.rules import compile_policy
from policies.specs import PolicySpec

TARGET_MICROSECONDS = 50
AGENTS, GROUPS, SYSTEMS, TOOLS_EACH = 1000, 50, 100, 50
VARIABLES = {"args": {"amount": 70}, "now": datetime.now(UTC)}


class Tool(NamedTuple):
    names: tuple[str, ...]
    action: str = "read"


def tool(system, number):
    names = (f"system{system}_tool{number}", f"app://system{system}/{number}", f"tag:t{system}")
    return Tool(names)


def rules_and_calls(chance):
    """The rules, and for each kind of rule the calls that one of them decides."""
    policies, calls = [], {}
    kinds = {
        "by id": lambda names: {"resource": names[0]},
        "by tag, with a filter": lambda names: {"resource": names[2], "field_filter": ["a", "b.c"]},
        "by wildcard": lambda names: {"resource": names[1].rpartition("/")[0] + "/*"},
        "a denial": lambda names: {"resource": names[0], "allowed": False},
        "a CEL condition": lambda names: {"resource": names[0], "when": "args.amount < 100"},
        "a time window": lambda names: {"resource": names[0], "window": {"from": "01:00"}},
    }
    for number in range(AGENTS):
        subject = Subject((f"agent:a{number}", f"group:g{number % GROUPS}"))
        permissions = []
        for kind in [*kinds, "by id", "by id", "by id"]:
            target = tool(chance.randrange(SYSTEMS), chance.randrange(TOOLS_EACH))
            permissions.append(kinds[kind](target.names))
            calls.setdefault(kind, []).append((subject, target))
        policies.append((f"agent:a{number}", permissions))
    for number in range(GROUPS):
        systems = chance.sample(range(SYSTEMS), 20)
        shared = [{"resource": f"system{each}_*", "rate_limit": "100/min"} for each in systems]
        policies.append((f"group:g{number}", shared))
    specs = (
        PolicySpec.read({"name": who, "principals": who, "permissions": permissions})
        for who, permissions in policies
    )
    return [rule for spec in specs for rule in compile_policy(spec)], calls


def microseconds(rulebook, calls):
    """The mean, in CPU time."""
    started = time.process_time()
    for subject, target in calls:
        rulebook.decide(subject, target, lambda: VARIABLES)
    return (time.process_time() - started) / len(calls) * 1e6


def main():
    rules, calls_by_kind = rules_and_calls(random.Random(1))
    print(f"{len(rules):,} rules; µs for one decision, the median of 7 rounds")
    print(f"{'deciding rule':24}{'first':>8}{'again':>8}")
    slowest = 0
    for kind, calls in calls_by_kind.items():
        rounds = []
        for _ in range(7):
            # A new rulebook remembers nothing, as after a change of policy.
            rulebook = Rulebook(rules)
            rounds.append([microseconds(rulebook, calls[:AGENTS]) for _ in ("first", "again")])
        first, again = map(statistics.median, zip(*rounds, strict=True))
        print(f"{kind:24}{first:8.1f}{again:8.1f}")
        slowest = max(slowest, first, again)
    return slowest >= TARGET_MICROSECONDS


if __name__ == "__main__":
    sys.exit(main())
