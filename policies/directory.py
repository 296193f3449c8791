"""Agents, their keys and users' groups, held in memory."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from policies.callers import TOKEN_PREFIX, Caller, caller_in
from policies.models import Agent, AgentKey, EndUser
from policies.patterns import matches
from policies.rulebook import Subject
from reach_core.keys import token_digest


class NotAuthenticated(Exception):
    pass


class LiveKey(NamedTuple):
    caller: Caller
    expires_at: float


def live_keys() -> dict[str, LiveKey]:
    """By digest."""
    rows = AgentKey.objects.filter(revoked_at=None)
    return {
        digest: LiveKey(
            Caller(name, agent_ref, key_ref=ref), expiry.timestamp() if expiry else float("inf")
        )
        for ref, digest, name, agent_ref, expiry in rows.values_list(
            "pk", "digest", "agent__name", "agent_id", "expires_at"
        )
    }


@dataclass(frozen=True)
class Directory:
    agents: Mapping[str, Agent]
    users: Mapping[str, EndUser]
    keys: Mapping[str, LiveKey]

    def authenticate(self, token: str) -> Caller:
        if token.startswith(TOKEN_PREFIX):
            return self._session_caller(token)
        key = self.keys.get(token_digest(token))
        if key is None:
            raise NotAuthenticated("The key is not known, or was revoked.")
        if key.expires_at <= time.time():
            raise NotAuthenticated("The key has expired.")
        return key.caller

    def agent(self, caller: Caller) -> Agent:
        agent = self.agents.get(caller.agent)
        if agent is None or agent.pk != caller.agent_ref:
            raise NotAuthenticated("The agent no longer exists.")
        return agent

    def subject(self, caller: Caller) -> Subject:
        agent = self.agent(caller)
        return Subject(
            agent=agent.principals,
            user=self.principals_of(caller.user) if caller.user else (),
            audit_only=agent.is_audit_only,
        )

    def may_act_for(self, agent: Agent, user: str) -> bool:
        principals = self.principals_of(user)
        return any(matches(each, name) for each in agent.profile.acts_for for name in principals)

    def variables(self, caller: Caller) -> dict[str, Any]:
        """The caller, as CEL sees it."""
        user, session = caller.user, caller.session
        return {
            "agent": {"name": caller.agent, "groups": self.agent(caller).profile.groups},
            "user": {"id": user, "name": user, "groups": self._groups(user)} if user else None,
            "session": {"id": session.id, "context": session.context} if session else None,
        }

    @cached_property
    def _key_expiries(self) -> dict[int | None, float]:
        return {key.caller.key_ref: key.expires_at for key in self.keys.values()}

    def _session_caller(self, token: str) -> Caller:
        caller, now = caller_in(token), time.time()
        if caller is None:
            raise NotAuthenticated("The session's token is not valid.")
        if (caller.expires_at or 0) <= now:
            raise NotAuthenticated("The session has expired.")
        if caller.key_ref is not None and self._key_expiries.get(caller.key_ref, 0) <= now:
            raise NotAuthenticated("The key that opened the session was revoked or has expired.")
        self.agent(caller)
        return caller

    def _groups(self, user: str) -> list[str]:
        return self.users[user].profile.groups if user in self.users else []

    def principals_of(self, user: str) -> tuple[str, ...]:
        return (f"user:{user}", *(f"group:{name}" for name in self._groups(user)))
