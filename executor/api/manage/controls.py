"""What ops do to a running gateway: keys, kill switches, audit-only mode and breakers."""

from datetime import timedelta
from typing import Any, ClassVar

from django.http import HttpResponse
from django.utils import timezone
from rest_framework.request import Request

from executor import breakers, snapshot, switches
from executor.api.base import json_response, read
from executor.api.manage.base import Refused, StaffView, described, view_of
from executor.api.manage.entries import shown
from executor.api.manage.shapes import AuditOnlyRequest, KeyRequest, ManagedItem, ManagedPage
from executor.config.sections import SECTIONS, Section
from policies import keys, staff
from policies.models import AgentKey, Policy
from reach_core.jsontext import Document
from reach_core.keys import token_digest

AGENTS = SECTIONS["agents"]
BACKENDS = {"connector": SECTIONS["connectors"], "tool": SECTIONS["tools"]}


class _ControlView(StaffView):
    section: ClassVar[Section] = AGENTS

    def editable(self, name: str) -> Any:
        """A row of its own, since the snapshot's is shared and must not change."""
        return self.section.model._default_manager.get(pk=self.row(self.section, name, "change").pk)

    def changed(self, row: Any) -> HttpResponse:
        return json_response(shown(self.section, row))


class KeysView(_ControlView):
    @described("keys_list", ManagedPage)
    def get(self, request: Request, name: str) -> HttpResponse:
        """An agent's keys, each known by its last four characters."""
        found = self.row(AGENTS, name, "view").keys.order_by("pk")
        return self.page([_key(each) for each in found], None)

    @described("keys_issue", ManagedItem, status=201, request=KeyRequest)
    def post(self, request: Request, name: str) -> HttpResponse:
        """Issue a key. It cannot be shown again."""
        agent, expires_at = self.editable(name), read(KeyRequest, request.data).expires_at
        if expires_at and expires_at <= timezone.now():
            raise Refused(400, "expires_at: This is in the past.")
        token = keys.issue_key(agent, self.user.username, expires_at)
        return json_response(_key(agent.keys.get(digest=token_digest(token))) | {"key": token}, 201)


class KeyView(_ControlView):
    @described("keys_revoke", None, status=204)
    def delete(self, request: Request, name: str, key_id: str) -> HttpResponse:
        """Revoke a key, and with it the sessions that it opened."""
        keys.revoke_key(self.editable(name).keys.get(pk=key_id), self.user.username)
        return HttpResponse(status=204)


class ResumeView(_ControlView):
    @described("agents_resume", ManagedItem)
    def post(self, request: Request, name: str) -> HttpResponse:
        """Undo a suspension or the kill switch."""
        switches.resume(agent := self.editable(name), self.user.username)
        return self.changed(agent)


class AuditOnlyView(_ControlView):
    @described("agents_audit_only", ManagedItem, request=AuditOnlyRequest)
    def post(self, request: Request, name: str) -> HttpResponse:
        """For a time, let the agent call anything, and record what its rules would have said."""
        agent, seconds = self.editable(name), read(AuditOnlyRequest, request.data).seconds
        if seconds and not staff.may_all(self.user, "change", Policy):
            raise Refused(403, "Lifting an agent's rules needs the right to change every policy.")
        until = timezone.now() + timedelta(seconds=seconds) if seconds else None
        switches.set_audit_only(agent, self.user.username, until)
        return self.changed(agent)


class SwitchView(_ControlView):
    off: ClassVar[bool]

    def post(self, request: Request, name: str) -> HttpResponse:
        """The kill switch. Applying configuration does not undo it."""
        switches.switch(row := self.editable(name), self.user.username, off=self.off)
        return self.changed(row)


def switch_view(section: Section, position: str) -> Any:
    methods = {"post": described(f"{section}_switch_{position}", ManagedItem)}
    return view_of(SwitchView, methods, section=section, off=position == "off")


class BreakersView(StaffView):
    @described("breakers_list", ManagedPage)
    def get(self, request: Request) -> HttpResponse:
        """The circuit breakers that are not closed."""
        return self.page(
            [b._asdict() for b in breakers.not_closed() if self._sees(b.backend)], None
        )

    def _sees(self, backend: str) -> bool:
        kind, _, name = backend.partition("/")
        row = kind in BACKENDS and snapshot.current().rows[BACKENDS[kind].model].get(name)
        return bool(row and staff.may(self.user, "view", row))


class BreakerView(StaffView):
    @described("breakers_move", ManagedItem)
    def post(self, request: Request, kind: str, name: str, move: str) -> HttpResponse:
        """Trip or reset a connector's breaker, or that of a tool with its own."""
        self.row(BACKENDS[kind], name, "change")
        backend = f"{kind}/{name}"
        if kind == "tool" and (shared := snapshot.current().tools[name].backend) != backend:
            raise Refused(409, f"This tool has no breaker of its own. It shares {shared}.")
        (breakers.trip if move == "trip" else breakers.reset)(backend, self.user.username)
        return json_response(breakers.breaker(backend)._asdict())


def _key(key: AgentKey) -> Document:
    times = {name: getattr(key, name) for name in ("created_at", "expires_at", "revoked_at")}
    return {"id": key.pk, "ends_with": key.last_characters, **times}
