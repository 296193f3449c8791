import signal
import threading
from contextlib import suppress

import httpx

from tests.chat.scripted import says
from tests.support.waiting import eventually

HELLO = {"model": "hasty", "messages": [{"role": "user", "content": "Hello"}]}


def test_a_round_whose_process_is_killed_leaves_one_record(watched):
    def kill(request):
        watched.kill("web")
        killed.set()

    killed = threading.Event()
    watched.backend.on("/v1/chat/completions", says("Hello."), kill)
    assert watched.caller.post("/v1/chat/completions", HELLO).http_status == 200
    with suppress(httpx.TransportError):
        watched.caller.post("/v1/chat/completions", HELLO)

    assert killed.is_set()
    eventually(lambda: watched.records(tool_id="model://hasty", status="timeout"))
    eventually(lambda: not watched.redis().zcard("reach:rounds"))
    rounds = watched.records(kind="model", tool_id="model://hasty")
    assert [(each["agent"], each["status"]) for each in rounds] == [
        ("watched", "success"),
        ("watched", "timeout"),
    ]


def test_a_process_that_is_stopped_writes_its_last_lines_and_spans(watched):
    """The last to use this gateway, which it stops."""

    def stop(request):
        watched.process.send_signal(signal.SIGTERM)
        return {"ok": True}

    watched.backend.on("/inline", stop, {"ok": True})
    watched.wait_until_ready()

    reply = watched.caller.call("inline")

    watched.process.wait(60)
    assert watched.lines(call_id=reply["call_id"], event="call.end")
    assert watched.collector.trace(reply["trace_id"], 3)
