from datetime import UTC, datetime

from django.http import HttpResponse
from rest_framework.request import Request

from executor import sessions
from executor.api.base import AgentView, json_response, read
from executor.api.bodies import object_in
from executor.api.description import operation
from executor.api.rest.shapes import SessionReply, SessionRequest
from policies.callers import token_for


class SessionsView(AgentView):
    @operation("open_session", "sessions", {201: SessionReply}, request=SessionRequest)
    def post(self, request: Request) -> HttpResponse:
        """A short-lived token whose calls form one trace, optionally for a user."""
        body = read(SessionRequest, object_in(request))
        caller = sessions.open_session(
            self.caller, body.user, body.context, body.token_budget, body.ttl_seconds
        )
        assert caller.session and caller.expires_at
        opened = SessionReply(
            token=token_for(caller),
            trace_id=caller.session.id,
            expires_at=datetime.fromtimestamp(caller.expires_at, UTC).isoformat(timespec="seconds"),
        )
        return json_response(opened.document(), 201)


class NotesView(AgentView):
    @operation("get_notes", "sessions", {200: dict})
    def get(self, request: Request) -> HttpResponse:
        """The notes shared by the agents that work in this session."""
        return json_response(sessions.notes(self.caller))

    @operation("change_notes", "sessions", {200: dict}, request=dict)
    def patch(self, request: Request) -> HttpResponse:
        """Set the notes that are named. null removes one."""
        return json_response(sessions.change_notes(self.caller, object_in(request)))
