import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.chat.scripted import chunk, stream_of
from tests.support.environment import CHECKOUT
from tests.support.gateway import Gateway
from tests.support.staff import Manager
from tests.support.waiting import at_once, eventually

PRINTED = {
    "plain_rest.py": (
        r"Best tool: order_query\nOrder A1001 is shipped\nHint: Check the order number .*\n"
        r"Created order (A\d+)\nCreated order \1\n"
    ),
    "openai_sdk.py": (
        r"Order A1001 is shipped\. Order A1002 is delivered\.\n"
        r"Sample customer 3 is a gold customer\.\n"
    ),
    "mcp_client.py": r"(?s).*order_create writes\norder_query reads\n.*Order A1001 is shipped\n",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    """The demo's support agent, on a gateway with six places for waiting requests."""
    demo = Gateway(tmp_path_factory.mktemp("demo") / "home", REACH_WEB_THREADS="8")
    try:
        yield demo.start("--demo").agent("support_bot")
    finally:
        demo.stop()


def test_the_examples_work_against_the_demo(agent):
    environment = os.environ | {"REACH_URL": agent.gateway.url, "REACH_KEY": agent.key}
    examples = list(PRINTED)

    def run(position):
        program = [sys.executable, CHECKOUT / "examples" / examples[position]]
        return subprocess.run(program, env=environment, capture_output=True, text=True, timeout=120)

    for name, done in zip(examples, at_once(len(examples), run), strict=True):
        assert re.fullmatch(PRINTED[name], done.stdout), done.stdout + done.stderr


def test_an_open_stream_holds_a_place_until_it_ends(agent, backend):
    def slowly():
        yield chunk({"content": "First"})
        backend.hang()
        yield chunk(finish_reason="stop")

    gateway, path = agent.gateway, "/v1/chat/completions"
    backend.on("*", lambda request: stream_of(slowly()))
    rule = {"resource": "model://slow", "action": "execute"}
    policy = {"name": "slow", "principals": [f"agent:{agent.name}"], "permissions": [rule]}
    gateway.apply({"models": {"slow": {"base_url": backend.url}}, "policies": [policy]})
    body = {"model": "slow", "messages": [{"role": "user", "content": "Hello"}]}
    request = {"json": body | {"stream": True}, "headers": agent.headers}

    with ExitStack() as stack:
        streams = [
            stack.enter_context(gateway.http.stream("POST", path, **request)) for _ in range(6)
        ]
        assert [stream.status_code for stream in streams] == [200] * 6
        assert agent.post(path, body).outcome == (503, "overloaded")
        assert gateway.http.get("/healthz").is_success
        backend.released.set()
        assert all(stream.read().endswith(b"[DONE]\n\n") for stream in streams)

    eventually(lambda: agent.post(path, body).http_status == 200)


def test_onboarding_gets_past_two_503s(agent):
    reply = agent.call("onboarding", {"name": "Test Starter", "ticket": "OPS-7"})

    assert reply["summary"] == "Test Starter can log in as test.starter"
    agent.gateway.record(reply)
    steps = agent.gateway.records(parent_id=reply["call_id"], kind="call")
    attempts = [each for step in steps if step["step"] == "account" for each in step["attempts"]]
    assert [bool(attempt.get("error")) for attempt in attempts] == [True, True, False]
    done = sorted(step["step"] for step in steps if step["status"] == "success")
    assert done == ["account", "tell_hr", "ticket"]


def test_a_release_waits_for_approval_and_finishes_once_approved(agent):
    admin = Manager(agent.gateway, agent.gateway.run("token", "admin").stdout.strip())
    started = agent.call("release", {"version": "9.1"})
    waiting = eventually(
        lambda: [
            call
            for call in admin.get("approvals")["results"]
            if call["trace_id"] == started["trace_id"]
        ]
    )
    assert [call["arguments"] for call in waiting] == [{"env": "production", "version": "9.1"}]
    assert agent.follow(started, wait=0)["status"] == "awaiting_approval"

    admin.post(f"approvals/{waiting[0]['call_id']}/approve")

    eventually(lambda: agent.follow(started)["summary"].startswith("Released 9.1 under OPS-"))


def test_the_tour_leaves_a_nested_agent_and_a_paused_workflow(agent):
    gateway = agent.gateway
    rounds = eventually(lambda: gateway.records(trace_id="demo-support", agent="order_analyst"))
    assert {record["kind"] for record in rounds} >= {"model"}
    eventually(lambda: gateway.sql("SELECT 1 FROM executor_durablecall WHERE status = 'paused'"))
