import json
import queue

import httpx
import pytest

from executor import snapshot
from executor.api import capacity
from executor.api.rest.events import EventsView
from tests.support.backend import Answer, Backend
from tests.support.ops import unique
from tests.support.waiting import eventually

ACCEPTED = Answer({"accepted": True}, 202)
EVENT_STREAM = {"Content-Type": "text/event-stream"}


def job(backend, mode, *answers, **settings):
    return backend.transport("/jobs", *answers, method="POST", **{"async": mode}, **settings)


def report(backend, status, data=None):
    url = eventually(lambda: backend.received)[0].headers["Reach-Callback-Url"]
    return httpx.post(url, json={"status": status, "data": data}, trust_env=False)


def events(agent, started, **headers):
    url = f"/api/v1/calls/{started['call_id']}/events"
    with agent.gateway.http.stream("GET", url, headers=agent.headers | headers) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        event = {}
        for line in response.iter_lines():
            name, _, value = line.partition(": ")
            event[name] = value
            if name == "data":
                yield event.get("id"), event["event"], json.loads(value)
                event = {}


def state(gateway, started):
    return gateway.sql("SELECT state FROM executor_durablecall WHERE id = %s", started["call_id"])[
        0
    ]["state"]


def test_a_callback_job_answers_at_once_holds_no_seat_and_ends_with_its_report(
    gateway, ops, backend
):
    tool = ops.tool(job(backend, "callback", ACCEPTED, max_concurrency=1))
    agent = ops.agent(tool)

    started = agent.call(tool)

    assert started.outcome == (202, "pending")
    eventually(lambda: state(gateway, started) == "waiting")
    eventually(lambda: agent.call(tool).outcome == (202, "pending"))
    assert report(backend, "running", {"percent": 50}).json() == {"status": "pending"}
    assert report(backend, "success", {"version": 7}).json() == {"status": "success"}
    assert agent.follow(started)["data"] == {"version": 7}
    assert gateway.record(started)["result"] == {"version": 7}


def test_a_repeated_callback_changes_nothing_and_a_forged_one_is_refused(gateway, ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED))
    agent = ops.agent(tool)
    started = agent.call(tool)
    url = eventually(lambda: backend.received)[0].headers["Reach-Callback-Url"]

    forged = gateway.http.post(url[:-6] + "AAAAAA", json={"status": "success"})
    malformed = gateway.http.post(url, json={"status": "done"})
    statuses = [report(backend, *each).status_code for each in [("success", 1), ("error", 2)]]

    assert (forged.status_code, malformed.status_code, statuses) == (404, 400, [200, 200])
    assert agent.follow(started)["data"] == gateway.record(started)["result"] == 1


def test_a_callback_that_comes_before_the_reply_counts_and_is_scrubbed(ops, backend):
    def finish_first(request):
        report(backend, "success", dict(request.headers))
        return ACCEPTED

    auth = {"type": "api_token", "token": "a-secret-for-jobs"}
    tool = ops.tool(job(backend, "callback", finish_first, auth=auth))
    agent = ops.agent(tool)

    data = agent.follow(agent.call(tool))["data"]

    assert data["authorization"] == "Bearer [secret]"
    assert data["reach-callback-url"].endswith("/callbacks/[secret]")


def test_a_job_past_its_deadline_ends_unknown_and_a_late_callback_is_noted(gateway, ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED, timeout_seconds=1.5))
    agent = ops.agent(tool)
    started = agent.call(tool)

    assert agent.follow(started).outcome == (424, "outcome_unknown")
    assert report(backend, "success").json() == {"status": "unknown"}
    assert agent.follow(started).outcome == (424, "outcome_unknown")
    eventually(
        lambda: gateway.records(call_id=started["call_id"], kind="callback", status="success")
    )


def test_a_failed_job_tells_the_backends_reason_and_keeps_its_key(ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED))
    agent = ops.agent(tool)
    started = agent.call(tool, idempotency_key="k")

    report(backend, "error", {"why": "tests failed"})

    assert agent.follow(started)["error"]["details"] == {"why": "tests failed"}
    assert agent.call(tool, idempotency_key="k").outcome == (424, "backend_rejected")
    assert len(backend.received) == 1


def test_a_cancelled_job_stays_cancelled_and_its_backend_is_told(ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED))
    agent, stranger = ops.agent(tool), ops.agent(tool)
    started = agent.call(tool)
    eventually(lambda: backend.received)
    path = f"/api/v1/calls/{started['call_id']}/cancel"

    assert stranger.post(path).outcome == (404, "unknown_call")
    assert agent.post(path).outcome == (409, "cancelled")
    assert report(backend, "success").json() == {"status": "cancelled"}
    assert agent.follow(started).outcome == (409, "cancelled")


def test_events_are_filtered_and_resume_after_the_last_one_seen(ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED))
    agent = ops.agent({"resource": tool, "action": "write", "field_filter": ["percent"]})
    started = agent.call(tool)
    report(backend, "running", {"percent": 10, "host": "private"})
    live = events(agent, started)

    assert next(live) == ("1", "progress", {"status": "running", "data": {"percent": 10}})
    report(backend, "running", {"percent": 90})
    assert next(live)[0] == "2"
    report(backend, "success", {"percent": 100, "host": "private"})
    [(_, name, envelope)] = live
    assert (name, envelope["data"]) == ("result", {"percent": 100})
    assert [each[:2] for each in events(agent, started, **{"Last-Event-ID": "1"})] == [
        ("2", "progress"),
        (None, "result"),
    ]


@pytest.mark.parametrize(
    ("mode", "first", "poll"),
    [
        ("poll", Answer(None, 202, {"Location": "/jobs/7"}), {}),
        ("poll", Answer({"status_url": "/jobs/7"}, 202), {}),
        ("callback", Answer({"id": 7}, 202), {"url": "/jobs/{id}"}),
    ],
)
def test_a_polled_job_survives_a_failing_status_url_and_is_started_once(
    ops, backend, mode, first, poll
):
    backend.on("/jobs/7", Answer(None, 503), {"status": "success", "data": {"rows": 3}})
    tool = ops.tool(job(backend, mode, first, poll={"interval_seconds": 0.05, **poll}))
    agent = ops.agent(tool)

    assert agent.follow(agent.call(tool))["data"] == {"rows": 3}
    assert [request.method for request in backend.received].count("POST") == 1


def test_a_backend_cannot_send_the_credential_to_a_status_url_elsewhere(ops, backend):
    elsewhere = Backend()
    tool = ops.tool(job(backend, "poll", Answer(None, 202, {"Location": f"{elsewhere.url}/7"})))
    agent = ops.agent(tool)

    assert agent.follow(agent.call(tool)).outcome == (424, "outcome_unknown")
    assert not elsewhere.received
    elsewhere.stop()


def test_a_streamed_job_shows_its_progress_as_it_comes(ops, backend):
    said = queue.Queue()
    tool = ops.tool(job(backend, "sse", Answer(iter(said.get, None), headers=EVENT_STREAM)))
    agent = ops.agent(tool)
    live = events(agent, agent.call(tool))

    said.put(b'data: {"status": "running", "data": "half"}\r\n\r\n')
    assert next(live)[2]["data"] == "half"
    said.put(b': ping\n\nevent: done\ndata: {"rows":\ndata: 3}\n\n')
    said.put(None)
    assert next(live)[2]["data"] == {"rows": 3}


def test_a_write_whose_stream_breaks_off_ends_unknown(ops, backend):
    tool = ops.tool(job(backend, "sse", Answer(iter([b"data: 1\n\n"]), headers=EVENT_STREAM)))
    agent = ops.agent(tool)

    assert agent.follow(agent.call(tool)).outcome == (424, "outcome_unknown")
    assert len(backend.received) == 1


@pytest.mark.parametrize(
    ("mode", "answer"),
    [
        ("poll", Answer({"log": "x" * 2000}, 202, {"Location": "/jobs/7"})),
        ("sse", Answer(iter([b"data: 1\n\n" * 200]), headers=EVENT_STREAM)),
        ("sse", ACCEPTED),
    ],
)
def test_a_job_whose_end_was_never_seen_is_not_called_a_success(ops, backend, mode, answer):
    tool = ops.tool(job(backend, mode, answer, max_reply_bytes=1024))
    agent = ops.agent(tool)

    assert agent.follow(agent.call(tool)).outcome == (424, "outcome_unknown")


@pytest.mark.parametrize("section", ["tools", "agents"])
def test_a_job_ends_with_its_report_after_its_tool_or_agent_was_removed(
    gateway, ops, backend, section
):
    tool = ops.tool(job(backend, "callback", ACCEPTED, result="reply.version"))
    agent = ops.agent(tool)
    started = agent.call(tool)
    eventually(lambda: backend.received)
    ops.remove("policies", agent.name)
    ops.remove(section, tool if section == "tools" else agent.name)

    assert report(backend, "success", {"version": 7}).json() == {"status": "success"}
    assert gateway.record(started)["result"] is None


def test_a_read_job_that_timed_out_can_be_made_again_with_its_key(ops, backend):
    tool = ops.tool(job(backend, "callback", ACCEPTED, timeout_seconds=1.5), action="read")
    agent = ops.agent(tool)
    first = agent.follow(agent.call(tool, idempotency_key="k"))

    assert (first.outcome, first["error"]["retryable"]) == ((504, "timeout"), True)
    assert agent.call(tool, idempotency_key="k").outcome == (202, "pending")


def test_a_queued_call_is_not_sent_once_its_tool_has_become_a_job(ops, backend):
    lock = f'"{unique()}"'
    holder = ops.tool(backend.transport("/hold", backend.hang, method="POST"), lock=lock)
    tool = ops.tool(backend.transport("/jobs", ACCEPTED, method="POST"), lock=lock)
    agent = ops.agent(holder, tool)
    agent.call(holder, wait=0)
    eventually(lambda: backend.received)
    queued = agent.call(tool, wait=0)

    ops.tool(job(backend, "callback"), tool_id=tool, lock=lock)
    backend.released.set()

    assert (agent.follow(queued).outcome, len(backend.received)) == ((503, "unavailable"), 1)


def test_an_event_stream_gives_up_its_place_as_soon_as_it_is_closed(ops, backend, rf):
    tool = ops.tool(job(backend, "callback", ACCEPTED))
    agent = ops.agent(tool)
    call_id, before = agent.call(tool)["call_id"], capacity._waiting
    snapshot.refresh()
    response = EventsView.as_view()(rf.get("/", headers=agent.headers), call_id=call_id)
    assert (next(iter(response)), capacity._waiting) == (b"retry: 1000\n\n", before + 1)

    response.close()

    assert capacity._waiting == before
