import os
import signal
import subprocess
from contextlib import contextmanager

import httpx
import psutil
import pytest

from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually


@pytest.fixture
def setting(breakable, backend):
    """setting(...) gives an agent, and the ids of a read and a write that it may call."""

    def add(timeout_seconds=30, **settings):
        name = unique()
        tools = [
            {"tool_id": f"{name}_{method}", "timeout_seconds": timeout_seconds, **settings}
            | {"transport": backend.transport(f"/{method}", method=method)}
            for method in ("GET", "POST")
        ]
        rule = {"resource": f"{name}_*", "action": "*"}
        policy = {"name": name, "principals": [f"agent:{name}"], "permissions": [rule]}
        breakable.apply({"tools": tools, "agents": [{"name": name}], "policies": [policy]})
        return breakable.agent(name), f"{name}_GET", f"{name}_POST"

    return add


@contextmanager
def down(gateway, service, stop_signal):
    """`up` is paused meanwhile, or it would start the server again at once."""
    os.kill(gateway.process.pid, signal.SIGSTOP)
    try:
        server = psutil.Process(gateway.pid(service))
        server.send_signal(stop_signal)
        eventually(lambda: server.status() == psutil.STATUS_ZOMBIE)
        yield
    finally:
        os.kill(gateway.process.pid, signal.SIGCONT)
    gateway.wait_until_ready()


@contextmanager
def extra(gateway, *arguments, **environment):
    process = gateway.spawn(*arguments, **environment)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


@contextmanager
def extra_web(gateway, agent, **environment):
    """Another web server on the same stores, and the agent as its client."""
    other = type(gateway)(gateway.home)
    process = gateway.spawn("web", "--port", str(other.port), **environment)
    try:
        other.wait_until_ready()
        yield process, Agent(other, agent.name, agent.key)
    finally:
        process.terminate()
        process.communicate()


def metrics(gateway):
    token = gateway.environment["REACH_METRICS_TOKEN"]
    return gateway.http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text


def test_with_redis_down_calls_get_503_and_are_recorded(breakable, backend, setting):
    agent, read, write = setting()
    breakable.log_in()

    with down(breakable, "valkey", signal.SIGKILL):
        refused = [agent.call(read), agent.call(write, idempotency_key="k")]
        assert breakable.http.get("/healthz").json() == {"status": "ok"}
        assert breakable.http.get("/readyz").json()["redis"] is False
        assert 'reach_store_up{store="redis"} 0' in metrics(breakable)
        assert breakable.http.get("/admin/audit/record/verify/").status_code == 503

    assert [reply.outcome for reply in refused] == [(503, "unavailable")] * 2
    assert refused[0].response.headers["Retry-After"]
    assert not backend.received
    assert breakable.record(refused[1])["error_code"] == "unavailable"
    assert agent.call(write, idempotency_key="k").outcome == (200, "success")


def test_with_postgres_down_reads_go_on_until_the_journal_is_full(breakable, backend, setting):
    agent, read, write = setting()

    with (
        extra_web(breakable, agent, REACH_JOURNAL_LIMIT="5") as (_, with_small_journal),
        down(breakable, "postgres", signal.SIGINT),
    ):
        reads = [agent.call(read) for _ in range(5)]
        assert agent.call(write).outcome == (503, "unavailable")
        assert "journal is full" in with_small_journal.call(read)["error"]["message"]
        reported = metrics(breakable)

    assert 'reach_store_up{store="postgres"} 0' in reported
    assert float(reported.partition("\nreach_audit_backlog ")[2].split()[0]) >= 5
    assert {reply.outcome for reply in reads} == {(200, "success")}
    assert {breakable.record(reply)["status"] for reply in reads} == {"success"}
    assert agent.call(write).outcome == (200, "success")
    assert [request.method for request in backend.received].count("POST") == 1


def test_a_write_whose_worker_dies_ends_unknown_and_its_lock_outlasts_it(
    breakable, backend, setting
):
    resource = unique()
    agent, _, write = setting(timeout_seconds=2, resource=resource)
    patient, _, later = setting(resource=resource)
    backend.on("/POST", backend.hang, {})
    started = agent.call(write, idempotency_key="k", wait=0)
    eventually(lambda: backend.received)

    breakable.kill("worker")
    after = eventually(lambda: (reply := patient.call(later)).http_status != 503 and reply, 60)

    assert after.outcome == (200, "success")
    assert agent.call(write, idempotency_key="k").outcome == (424, "outcome_unknown")
    deadline = breakable.record(started)["at"].timestamp() + 2
    assert breakable.record(after)["attempts"][0]["at"] > deadline
    assert len(backend.received) == 2


def test_a_worker_serves_only_its_queues_and_finishes_its_calls_on_sigterm(
    breakable, backend, setting
):
    queue = unique("zone")
    impatient, *expiring = setting(timeout_seconds=0.5, worker_queue=queue)
    agent, *tools = setting(worker_queue=queue)
    backend.on("*", backend.hang)
    expired = [impatient.call(tool, wait=0) for tool in expiring]
    started = [agent.call(tool, wait=0) for tool in tools]

    with extra(breakable, "worker", "--queues", queue) as worker:
        eventually(lambda: len(backend.received) == 2, 60)
        worker.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            worker.wait(2)
        backend.released.set()
        assert worker.wait(30) == 0

    assert [agent.follow(reply).outcome for reply in started] == [(200, "success")] * 2
    assert [impatient.follow(reply).outcome for reply in expired] == [(504, "timeout")] * 2
    assert len(backend.received) == 2


def test_a_full_web_server_refuses_calls_answers_health_and_finishes_on_sigterm(
    breakable, backend, setting
):
    agent, read, _ = setting()
    backend.on("/GET", backend.hang)

    with extra_web(breakable, agent, REACH_WEB_THREADS="8") as (web, client):

        def call_or_stop(position):
            if position:
                return client.call(read).outcome
            eventually(lambda: len(backend.received) == 6)
            refused = client.call(read).outcome
            pages = [client.gateway.http.get(path) for path in ("/healthz", "/admin/login/")]
            web.terminate()
            eventually(lambda: refuses_connections(client.gateway))
            backend.released.set()
            return refused, [page.status_code for page in pages]

        assert (
            at_once(7, call_or_stop) == [((503, "overloaded"), [200, 200])] + [(200, "success")] * 6
        )


def refuses_connections(gateway):
    try:
        httpx.get(f"{gateway.url}/healthz", timeout=1, trust_env=False)
    except httpx.TransportError:
        return True
    return False


def beats(gateway):
    heartbeats = gateway.redis().hgetall("reach:processes")
    return {process for process, heartbeat in heartbeats.items() if b'"beat"' in heartbeat}


def test_two_beats_leave_one_record_for_each_call(breakable, setting):
    agent, read, write = setting()
    before = beats(breakable)

    with extra(breakable, "beat"):
        eventually(lambda: beats(breakable) - before, 60)
        replies = at_once(8, lambda _: [agent.call(tool) for tool in (read, write) * 8])
        eventually(lambda: len(breakable.records(agent=agent.name, kind="call")) == 128)

    assert {reply["status"] for each in replies for reply in each} == {"success"}
    breakable.run("audit", "verify")


def test_readyz_says_when_redis_could_lose_records(breakable):
    assert not [
        each for each in breakable.http.get("/readyz").json()["warnings"] if "Redis" in each
    ]

    breakable.redis().config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "8gb")
    warnings, starting = breakable.http.get("/readyz").json()["warnings"], breakable.run("setup")
    breakable.redis().config_set("maxmemory-policy", "noeviction", "maxmemory", "0")

    assert "may evict" in " ".join(warnings)
    assert "may evict" in starting.stderr


def test_a_workflow_goes_on_after_a_crash_and_repeats_no_step(breakable, backend):
    name = unique()
    job = {"method": "POST", "async": "callback"}
    tools = {"a": {"method": "POST"}, "b": job, "c": {"method": "POST"}}
    rule = {"resource": f"{name}*", "action": "*"}
    breakable.apply(
        {
            "tools": [
                {"tool_id": name + n, "transport": backend.transport(f"/{n}", **tools[n])}
                for n in tools
            ],
            "workflows": [{"tool_id": name, "steps": [{"id": n, "tool": name + n} for n in tools]}],
            "agents": [{"name": name}],
            "policies": [{"name": name, "principals": [f"agent:{name}"], "permissions": [rule]}],
        }
    )
    agent = breakable.agent(name)
    started = agent.call(name, wait=0)
    waiting = "SELECT 1 FROM executor_durablecall WHERE tool_id = %s AND state = 'waiting'"
    eventually(lambda: breakable.sql(waiting, f"{name}b"))

    breakable.kill("worker")
    breakable.http.post(
        backend.received[1].headers["Reach-Callback-Url"], json={"status": "success"}
    )
    breakable.kill("valkey")

    eventually(lambda: agent.follow(started)["status"] == "success", 60)
    assert [request.path for request in backend.received] == ["/a", "/b", "/c"]
