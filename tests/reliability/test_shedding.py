"""The door of a web process. A real flood would make the suite's outcome depend on its speed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.http import HttpResponse

from executor import turnstile
from executor.api import shedding
from tests.support.waiting import eventually


def request(path="/api/v1/tools/orders/call", key="one"):
    return {"REQUEST_METHOD": "POST", "PATH_INFO": path, "HTTP_AUTHORIZATION": f"Bearer {key}"}


@pytest.fixture
def turned_away(gateway):
    """How many refused requests the log has been told of since the test began."""

    def counted():
        return sum(record.get("requests", 0) for record in gateway.records(kind="overload"))

    before = counted()
    return lambda: counted() - before


def test_a_flood_of_refused_calls_shuts_out_only_that_caller_and_tool(turned_away, monkeypatch):
    monkeypatch.setattr(shedding, "CLOSED_SECONDS", 60)
    door = shedding.Door(lambda _: HttpResponse(shedding.REFUSAL, status=503))

    answers = [door.answer(request()) for _ in range(5 * shedding.FLOOD)]

    assert all(answers[: shedding.FLOOD])
    assert answers[-1] is None
    assert door.answer(request(key="another"))
    assert door.answer(request("/api/v1/tools/tickets/call"))
    eventually(lambda: turned_away() == answers.count(None))


def test_calls_past_a_full_queue_are_refused_while_other_requests_pass(turned_away, settings):
    settings.REACH_WEB_THREADS, queued, go_on = 10, 4, threading.Event()

    def serve(environ):
        assert environ["PATH_INFO"] == "/healthz" or go_on.wait(60)
        return HttpResponse()

    door, room = shedding.Door(serve), turnstile.PLACES + queued
    with ThreadPoolExecutor(room + 3) as pool:
        calls = [pool.submit(door.answer, request()) for _ in range(room + 3)]
        try:
            eventually(lambda: sum(call.done() for call in calls) == 3)
            assert door.answer(request("/healthz"))
        finally:
            go_on.set()

    assert [call.result() for call in calls].count(None) == 3
    assert door.answer(request())
    eventually(lambda: turned_away() == 3)
