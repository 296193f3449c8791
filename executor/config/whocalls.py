"""Which policies would cover other calls after a change to a tool, an agent or a user."""

from collections.abc import Iterator

from executor.config.plans import Change, Plan
from policies.models import Agent, EndUser
from policies.patterns import matches
from policies.rules import Rule
from registry.models import Tool


def policies_affected(plan: Plan, change: Change) -> set[str]:
    """Audit-only policies count too: one switch enforces them."""
    model = change.section.model
    if model is Tool:
        return {rule.policy for rule in _of_tool(plan, change.name)}
    if model in (Agent, EndUser):
        return {rule.policy for rule in _of_caller(plan, change)}
    return set()


def _of_tool(plan: Plan, name: str) -> list[Rule]:
    rulebook = plan.after.rulebook
    old, new = (
        {rule.name: rule for rule in rulebook.covering(tool)} if tool else {}
        for tool in (plan.before.tools.get(name), plan.after.tools.get(name))
    )
    if name not in plan.after.tools:
        return []
    if name not in plan.before.tools:
        return [rule for rule in new.values() if rule.allowed]
    return _differing(old, new)


def _of_caller(plan: Plan, change: Change) -> Iterator[Rule]:
    rulebook, before, after = plan.after.rulebook, change.before, change.after
    # The caller's principals, such as agent:NAME and group:NAME.
    if change.section.model is EndUser:
        was, now = (each.directory.principals_of(change.name) for each in (plan.before, plan.after))
    elif isinstance(after, Agent):
        was, now = before.principals if isinstance(before, Agent) else (), after.principals
    else:
        return
    old, new = ({rule.name: rule for rule in rulebook.binding(each)} for each in (was, now))
    if not was:
        yield from (rule for rule in new.values() if rule.allowed)
    elif set(was) != set(now):
        yield from _differing(old, new)
        # A condition can read groups too, and a user's groups say which agents act for them.
        yield from (rule for rule in rulebook.rules if "groups" in (rule.when or ""))
        gained = set(now) - set(was) if change.section.model is EndUser else set()
        for agent in plan.after.directory.agents.values() if gained else ():
            if any(matches(p, name) for p in agent.profile.acts_for if p != "*" for name in gained):
                yield from rulebook.binding(agent.principals)
    if isinstance(before, Agent) and isinstance(after, Agent) and _is_freer(before, after):
        yield from new.values()


def _is_freer(before: Agent, after: Agent) -> bool:
    old, new = before.profile, after.profile
    return bool(set(new.acts_for) - set(old.acts_for)) or old.require_user > new.require_user


def _differing(old: dict[str, Rule], new: dict[str, Rule]) -> list[Rule]:
    return [(old | new)[name] for name in old.keys() ^ new.keys()]
