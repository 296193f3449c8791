"""The web process. Agents' routes skip the middleware and signals that only browsers need."""

import io
import os
import re
import signal
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.http import Http404, HttpResponse, HttpResponseBase
from django.template.response import SimpleTemplateResponse

from executor import replies, snapshot, telemetry
from executor.api import shedding
from executor.api.base import MOST_BODY_BYTES, answer, as_error
from executor.envelopes import failed
from reach_core import collector
from reach_core.stores import release_database
from reach_site import machine_urls, scheduling

FOR_MACHINES = re.compile(r"/(api/v1/(?!manage)|mcp|v1/|callbacks/|healthz|readyz|metrics)")
# Django's resolver would take ten times as long over these few flat routes.
ROUTES = [(route.pattern.regex, route.callback) for route in machine_urls.urlpatterns]


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if not FOR_MACHINES.match(environ["PATH_INFO"]):
        if "CONTENT_LENGTH" not in environ:
            _receive_body(environ)
        return _for_browsers()(environ, start_response)
    # A slow upload must be over before its request takes a place in the turnstile. And a refusal
    # that left the body unread would break the caller's connection.
    _receive_body(environ)
    response = _door.answer(environ)
    if response is None:
        scheduling.give_way_to_the_server()
        start_response("503 Service Unavailable", shedding.REFUSAL_HEADERS)
        return [shedding.REFUSAL]
    release_database()
    start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
    # As a list, it is sent in one piece with its length.
    return [response.content] if isinstance(response, HttpResponse) else response


def _receive_body(environ: dict[str, Any]) -> None:
    """Django reads only as much as the length says, and a chunked request states none."""
    if environ["REQUEST_METHOD"] != "GET":
        body = environ["wsgi.input"].read(MOST_BODY_BYTES + 1)
        environ["wsgi.input"], environ["CONTENT_LENGTH"] = io.BytesIO(body), str(len(body))


def _serve_machine(environ: dict[str, Any]) -> HttpResponseBase:
    request = WSGIRequest(environ)
    try:
        for pattern, view in ROUTES:
            if found := pattern.match(request.path_info[1:]):
                response: HttpResponseBase = view(request, **found.groupdict())
                if isinstance(response, SimpleTemplateResponse):
                    response.render()
                return response
        raise Http404
    except Exception as fault:
        return answer(failed(as_error(fault)))


_door = shedding.Door(_serve_machine)
_for_browsers = cache(WSGIHandler)


def start_process() -> None:
    scheduling.keep_to_one_core()
    telemetry.begin("web")
    snapshot.watch("web")
    collector.settle_in()
    if threading.current_thread() is threading.main_thread():
        _end_streams_on_any_signal()


def _end_streams_on_any_signal() -> None:
    """The server owns the handlers, and on SIGTERM would wait for every open stream."""
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told)

    def listen() -> None:
        os.read(heard, 1)
        replies.closing.set()
        replies.wake_everyone()

    threading.Thread(target=listen, name="signals", daemon=True).start()
