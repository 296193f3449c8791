"""What ops switch on and off: kill switches, suspension and audit-only mode."""

from datetime import datetime

from audit.changes import record_change
from executor import notices
from policies.models import Agent
from reach_core.jsontext import dumps, loads
from reach_core.keys import new_id
from reach_core.stores import redis_client, redis_key
from registry.models import Tool
from registry.versions import changing_configuration

MOST_AUDIT_ONLY_SECONDS = 30 * 86400


def switch(row: Agent | Tool, author: str, *, off: bool) -> None:
    _set(row, author, "switched_off", off)


def set_audit_only(agent: Agent, author: str, until: datetime | None) -> None:
    _set(agent, author, "audit_only_until", until)


def resume(agent: Agent, author: str) -> None:
    """Undoes both a suspension and the kill switch, and starts the counts afresh."""
    with changing_configuration():
        _set(agent, author, "suspended_reason", "")
        _set(agent, author, "switched_off", False)
        redis_client().delete(redis_key(f"streak:{agent.pk}"), redis_key(f"rate:{agent.pk}:all"))
        redis_client().hdel(redis_key("runaways"), agent.pk)


def suspend_runaways() -> None:
    """Redis stops a runaway agent at once. This makes that last, and shows it to ops."""
    runaways = redis_key("runaways")
    tripped = [int(ref) for ref in redis_client().hkeys(runaways)]
    for agent in Agent.objects.filter(pk__in=tripped, suspended_reason="") if tripped else ():
        with changing_configuration():
            # Read again under the lock, in case ops have just resumed it.
            agent.refresh_from_db()
            if not agent.suspended_reason and (reason := redis_client().hget(runaways, agent.pk)):
                _set(agent, "the gateway", "suspended_reason", reason.decode())
                _announce(agent)


def _announce(agent: Agent) -> None:
    then = "is suspended" if agent.profile.runaway.then == "suspend" else "now needs approval"
    notices.notify(
        "agent.suspended",
        f"{agent.name} {then}: {agent.suspended_reason}.",
        {"agent": agent.name, "reason": agent.suspended_reason, "then": agent.profile.runaway.then},
        f"/admin/policies/agent/{agent.pk}/change/",
    )


def _set(row: Agent | Tool, author: str, field: str, value: object) -> None:
    with changing_configuration():
        row.refresh_from_db()
        if (old := getattr(row, field)) == value:
            return
        setattr(row, field, value)
        row.revision = new_id()
        row.save(update_fields=[field, "revision", "updated_at"])
        before, after = (loads(dumps({field: each})) for each in (old, value))
        if isinstance(row, Agent):
            record_change(author, "agents", row.name, before, after, agent=row.name)
        else:
            record_change(author, "tools", row.name, before, after, tool_ref=row.pk)
