"""Decides calls from policies as they are written, with no gateway."""

from datetime import UTC, datetime
from typing import NamedTuple

from policies.rulebook import Rulebook, Subject
from policies.rules import compile_policy
from policies.specs import PolicySpec

BOT = Subject(("agent:bot", "group:sales"))
FOR_ALICE = BOT._replace(user=("user:alice", "group:managers"))
MONDAY_NOON = datetime(2031, 3, 10, 12, tzinfo=UTC)


class Target(NamedTuple):
    names: tuple = ("order_query", "crm://order/detail", "tag:order")
    action: str = "read"


ORDER = Target()


def policy(*permissions, name="p", principals="agent:bot", **settings):
    rules = [{"resource": "order_query", **each} for each in permissions]
    return {"name": name, "principals": principals, "permissions": rules, **settings}


def rulebook(*policies):
    return Rulebook(rule for each in policies for rule in compile_policy(PolicySpec.read(each)))


def decide(*policies, subject=BOT, target=ORDER, args=None, now=MONDAY_NOON):
    variables = {"args": args or {}, "now": now, "agent": {"name": "bot"}, "user": None}
    return rulebook(*policies).decide(subject, target, lambda: variables)
