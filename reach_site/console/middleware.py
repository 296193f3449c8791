from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

View = Callable[[HttpRequest], HttpResponse]


def content_security_policy(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", settings.REACH_CONTENT_SECURITY_POLICY)
        return response

    return respond


def no_nul(get_response: View) -> View:
    """Postgres refuses to look for a NUL, so no page of the console is asked to."""

    def respond(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/admin/") and "%00" in request.get_full_path():
            raise Http404 if "\0" in request.path_info else BadRequest("The query holds a NUL.")
        return get_response(request)

    return respond


def language(get_response: View) -> View:
    """The console speaks the reader's language. The APIs always answer in English."""
    translated = LocaleMiddleware(get_response)

    def respond(request: HttpRequest) -> Any:
        if not request.path_info.startswith("/admin/"):
            return get_response(request)
        # Django leaves the language on the thread, whose next request may be an agent's.
        with translation.override(settings.LANGUAGE_CODE):
            return translated(request)

    return respond
