"""Routes for agents and backends. They are served without middleware."""

from django.urls import re_path

from executor.api import callbacks
from executor.api.chat import views as chat
from executor.api.mcp.view import McpView
from executor.api.rest import calls, events, pages, sessions, tools

CALL = r"^api/v1/calls/(?P<call_id>[^/]+)"

urlpatterns = [
    re_path(r"^api/v1/tools/(?P<tool_id>[^/]+)/call/?$", calls.ToolCallView.as_view()),
    re_path(r"^mcp/?$", McpView.as_view()),
    re_path(r"^api/v1/calls/?$", calls.BatchView.as_view()),
    re_path(rf"{CALL}/?$", calls.CallView.as_view()),
    re_path(rf"{CALL}/result/?$", pages.ResultView.as_view()),
    re_path(rf"{CALL}/cancel/?$", calls.CancelView.as_view()),
    re_path(rf"{CALL}/events/?$", events.EventsView.as_view()),
    re_path(r"^callbacks/(?P<token>[^/]+)/?$", callbacks.CallbackView.as_view()),
    re_path(r"^api/v1/tools/?$", tools.ToolsView.as_view()),
    re_path(r"^api/v1/tools/(?P<tool_id>[^/]+)/?$", tools.ToolView.as_view()),
    re_path(r"^api/v1/sessions/?$", sessions.SessionsView.as_view()),
    re_path(r"^api/v1/sessions/current/notes/?$", sessions.NotesView.as_view()),
    re_path(r"^v1/chat/completions/?$", chat.CompletionsView.as_view()),
    re_path(r"^v1/responses/?$", chat.ResponsesView.as_view()),
    re_path(r"^v1/models/?$", chat.ModelsView.as_view()),
    re_path(r"^v1/models/(?P<name>.+?)/?$", chat.ModelView.as_view()),
    re_path(r"^v1/", chat.NoSuchRouteView.as_view()),
]
