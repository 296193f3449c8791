"""One permission of a policy, compiled."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import msgspec

from policies.specs import DAYS, PermissionSpec, PolicySpec, WindowSpec, parse_rate
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import digest

# Most rules have no condition, so the CEL variables are made only on demand.
Variables: TypeAlias = Callable[[], dict[str, Any]]

ACTIONS = frozenset({"read", "write", "execute"})


class RateLimit(msgspec.Struct, frozen=True):
    rule: str
    counter: str
    calls: int
    seconds: int


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    enforced: bool
    principals: tuple[str, ...]
    resources: tuple[str, ...]
    actions: frozenset[str]
    allowed: bool
    when: str | None
    window: WindowSpec | None
    field_filter: tuple[str, ...] | None
    rate_limit: RateLimit | None
    max_rows: int | None
    max_bytes: int | None
    approval: bool

    @property
    def policy(self) -> str:
        return self.name.rpartition("#")[0]

    @property
    def conditional(self) -> bool:
        return self.when is not None or self.window is not None

    def holds(self, variables: Variables) -> bool | None:
        """None if its condition cannot be evaluated."""
        if self.window and not is_open(self.window, variables()["now"]):
            return False
        if self.when is None:
            return True
        try:
            return expression(self.when).value_of(bool, variables())
        except ExpressionError:
            return None


def compile_policy(policy: PolicySpec) -> list[Rule]:
    principals = tuple(policy.principals)
    return [_rule(policy, principals, n, each) for n, each in enumerate(policy.permissions, 1)]


def is_open(window: WindowSpec, moment: datetime) -> bool:
    local = moment.astimezone(ZoneInfo(window.timezone))
    now, start, end = f"{local:%H:%M}", window.start.zfill(5), window.end.zfill(5)
    today, yesterday = (DAYS[local.weekday() - back][:3] in window.days for back in (0, 1))
    if start < end:
        return today and start <= now < end
    return (today and now >= start) or (yesterday and now < end)


@cache
def _actions(*named: str) -> frozenset[str]:
    """Rules share these few sets, each of which is larger than a rule."""
    return ACTIONS if "*" in named else frozenset(named)


def _rule(
    policy: PolicySpec, principals: tuple[str, ...], number: int, permission: PermissionSpec
) -> Rule:
    name = f"{policy.name}#{number}"
    actions = permission.action or (["read"] if permission.allowed else ["*"])
    rate_limit = None
    if rate := permission.rate_limit:
        # Named by content, so that adding or moving other rules does not reset the count.
        scope = permission.model_dump(include={"resource", "action", "when", "window"})
        rate_limit = RateLimit(name, digest(policy.name, scope, rate)[:16], *parse_rate(rate))
    return Rule(
        name=name,
        enforced=policy.mode == "enforce",
        principals=principals,
        resources=tuple(permission.resource),
        actions=_actions(*sorted(set(actions))),
        allowed=permission.allowed,
        when=permission.when,
        window=permission.window,
        field_filter=None if permission.field_filter is None else tuple(permission.field_filter),
        rate_limit=rate_limit,
        max_rows=permission.max_rows,
        max_bytes=permission.max_bytes,
        approval=permission.approval,
    )
