"""Refuses an overload at the door, where that costs a tenth of a call."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase

from audit import journal
from audit.entries import Entry
from executor import turnstile
from executor.envelopes import failed
from executor.errors import error
from reach_core.jsontext import dumps
from reach_core.stores import release_database

MAKES_CALLS = re.compile(r"/(api/v1/(tools/[^/]+/call|calls)|mcp)/?$")
QUEUE_SHARE = 0.4
# Past this many refusals in a second, each further one closes the door to that caller and tool.
FLOOD = 100
CLOSED_SECONDS = 0.03

REFUSAL = dumps(
    failed(error("overloaded", "The gateway has more calls than it can carry.")).document()
)
REFUSAL_HEADERS = [("Content-Type", "application/json"), ("Retry-After", "1")]


class Door:
    def __init__(self, serve: Callable[[dict[str, Any]], HttpResponseBase]) -> None:
        self._serve = serve
        self._lock = threading.Lock()
        self._turned_away = 0
        # For each route and key: how many of its calls in this second the pipeline had no room for,
        # and until when the next ones are not worth asking it about.
        self._second = 0
        self._refused: Counter[tuple[str, str]] = Counter()
        self._closed_until: dict[tuple[str, str], float] = {}

    def answer(self, environ: dict[str, Any]) -> HttpResponseBase | None:
        """None if the request is to be answered with REFUSAL."""
        if environ["REQUEST_METHOD"] != "POST" or not MAKES_CALLS.match(environ["PATH_INFO"]):
            return self._serve(environ)
        asker = environ["PATH_INFO"], environ.get("HTTP_AUTHORIZATION", "")
        is_closed = self._closed_until.get(asker, 0) > time.monotonic()
        if is_closed or not turnstile.enter(settings.REACH_WEB_THREADS * QUEUE_SHARE):
            self._count_turned_away()
            return None
        try:
            response = self._serve(environ)
        finally:
            turnstile.leave()
        if response.status_code == 503 and b'"overloaded"' in getattr(response, "content", b""):
            self._note_refusal(asker)
        return response

    def _note_refusal(self, asker: tuple[str, str]) -> None:
        now = time.monotonic()
        with self._lock:
            if self._second != int(now):
                self._second, self._refused = int(now), Counter()
                recent = self._closed_until.items()
                self._closed_until = {each: until for each, until in recent if until > now - 1}
            self._refused[asker] += 1
            if self._refused[asker] > FLOOD or asker in self._closed_until:
                self._closed_until[asker] = now + CLOSED_SECONDS

    def _count_turned_away(self) -> None:
        with self._lock:
            self._turned_away += 1
            if self._turned_away == 1:
                threading.Timer(1, self._record).start()

    def _record(self) -> None:
        """One record a second for all of them: a record each would be the overload."""
        with self._lock:
            requests, self._turned_away = self._turned_away, 0
        details = {"requests": requests}
        journal.append(
            Entry(kind="overload", status="error", error_code="overloaded", details=details)
        )
        release_database()
