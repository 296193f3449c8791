import itertools
import time

import pytest

from tests.support.backend import HANG_UP, Answer
from tests.support.waiting import free_port

FAILS, BUSY, REFUSES = Answer(None, 503), Answer(None, 429), Answer(None, 404)
HONOURS = {"idempotency": {"backend_honours": True}}
SAFE = {"safe_to_retry": [503]}


@pytest.mark.parametrize(
    ("method", "settings", "answers", "outcome", "requests"),
    [
        ("GET", {}, [FAILS, {}], (200, "success"), 2),
        ("GET", {}, [FAILS], (502, "backend_failed"), 2),
        ("GET", {}, [HANG_UP, {}], (200, "success"), 2),
        ("GET", {}, [BUSY, BUSY, {}], (200, "success"), 3),
        ("GET", {}, [BUSY], (424, "backend_rejected"), 3),
        ("GET", {}, [REFUSES, {}], (424, "backend_rejected"), 1),
        ("POST", {}, [FAILS, {}], (424, "outcome_unknown"), 1),
        ("POST", {}, [HANG_UP, {}], (424, "outcome_unknown"), 1),
        ("POST", {}, [BUSY, {}], (424, "backend_rejected"), 1),
        ("POST", SAFE, [FAILS, {}], (200, "success"), 2),
        ("POST", SAFE, [FAILS], (502, "backend_failed"), 2),
        ("POST", SAFE, [Answer(None, 500), {}], (424, "outcome_unknown"), 1),
        ("POST", HONOURS, [HANG_UP, {}], (200, "success"), 2),
        ("POST", HONOURS, [FAILS], (424, "outcome_unknown"), 2),
        ("POST", HONOURS, [FAILS, Answer(None, 409)], (424, "outcome_unknown"), 2),
    ],
)
def test_only_what_is_safe_to_repeat_is_repeated(
    ops, backend, method, settings, answers, outcome, requests
):
    tool = ops.tool(backend.transport("/", *answers, method=method), **settings)

    reply = ops.agent(tool).call(tool)

    assert (reply.outcome, len(backend.received)) == (outcome, requests)
    assert len({request.headers["Idempotency-Key"] for request in backend.received}) == 1
    if outcome[1] == "outcome_unknown":
        assert (reply["status"], reply["error"]["retryable"]) == ("unknown", False)
        assert "Check" in reply["error"]["hint"]


def test_a_write_that_could_not_connect_is_retried_and_is_not_unknown(gateway, ops):
    tool = ops.tool({"type": "http", "url": f"http://127.0.0.1:{free_port()}", "method": "POST"})

    reply = ops.agent(tool).call(tool)

    assert reply.outcome == (502, "backend_failed")
    first, second, third = (attempt["at"] for attempt in gateway.record(reply)["attempts"])
    assert second - first >= 0.1
    assert third - second >= 0.2


def test_retry_after_is_honoured_inside_the_deadline_and_passed_on_past_it(gateway, ops, backend):
    soon, late = (Answer(None, 429, {"Retry-After": seconds}) for seconds in (1, 120))
    tool = ops.tool(backend.transport("/", soon, late))

    reply = ops.agent(tool).call(tool)

    first, second = (attempt["at"] for attempt in gateway.record(reply)["attempts"])
    assert second - first >= 1
    assert (reply["error"]["retryable"], reply.response.headers["Retry-After"]) == (True, "120")


@pytest.mark.parametrize(
    ("method", "outcome"), [("GET", (504, "timeout")), ("POST", (424, "outcome_unknown"))]
)
def test_a_silent_backend_is_given_up_at_the_deadline(ops, backend, method, outcome):
    tool = ops.tool(backend.transport("/", backend.hang, method=method, timeout_seconds=1))

    assert ops.agent(tool).call(tool).outcome == outcome
    assert len(backend.received) == 1


@pytest.mark.parametrize(
    ("method", "outcome"), [("GET", (504, "timeout")), ("POST", (200, "success"))]
)
def test_a_backend_that_drips_for_ever_is_cut_off(gateway, ops, backend, method, outcome):
    drip = (time.sleep(0.05) or b" " for _ in itertools.count())
    tool = ops.tool(backend.transport("/", Answer(drip), method=method, timeout_seconds=1))

    reply = ops.agent(tool).call(tool)

    assert (reply.outcome, reply["data"]) == (outcome, None)
    assert gateway.record(reply)["attempts"], "the worker, not the sweep, ended it"


@pytest.mark.parametrize(("action", "data"), [("read", {"rows": 3}), ("write", None)])
def test_see_other_leads_a_read_to_its_result_and_ends_a_write(ops, backend, action, data):
    backend.on("/result", {"rows": 3})
    see_other = Answer(None, 303, {"Location": "/result"})
    tool = ops.tool(backend.transport("/", see_other, method="POST"), action=action)

    reply = ops.agent(tool).call(tool)

    assert (reply.outcome, reply["data"]) == ((200, "success"), data)
    assert [request.method for request in backend.received].count("POST") == 1
