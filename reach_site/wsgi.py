"""The web process. Agents' routes skip the middleware that only browsers need."""

import io
import os
import re
from collections.abc import Iterable
from typing import Any

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reach_site.settings")

FOR_MACHINES = re.compile(r"/(api/v1/(?!manage)|mcp|v1/|callbacks/|healthz|readyz|metrics)")
MOST_CHUNKED_BYTES = 4 * 2**20


class BareHandler(WSGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


_for_browsers = get_wsgi_application()
_for_machines = BareHandler()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if "CONTENT_LENGTH" not in environ and environ["REQUEST_METHOD"] in ("POST", "PUT", "PATCH"):
        # Django reads only as much as the length says, and a chunked request states none.
        body = environ["wsgi.input"].read(MOST_CHUNKED_BYTES + 1)
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    handler = _for_machines if FOR_MACHINES.match(environ["PATH_INFO"]) else _for_browsers
    response = handler(environ, start_response)
    if response.streaming:
        return response
    # As a list, it is sent in one piece with its length.
    content = [response.content]  # type: ignore[attr-defined]
    response.close()
    return content


def _start() -> None:
    from executor import snapshot

    snapshot.watch("web")


_start()
