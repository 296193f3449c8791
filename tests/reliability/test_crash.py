"""Mixed traffic while every process is killed. The long run: --crash-calls 10000 -s."""

import itertools
import random
import threading
import time
from collections import Counter

import httpx

from tests.support.waiting import at_once, eventually

VICTIMS = ["web", "worker", "beat", "valkey", "postgres"]
CLIENTS = 16
MOST_CALLS_BETWEEN_KILLS = 200
GIVE_UP_SECONDS = 120
CUSTOMERS = 20


class Storm:
    def __init__(self, gateway, backend, calls, seed):
        self.gateway, self.backend, self.calls, self.seed = gateway, backend, calls, seed
        self.numbers = itertools.count()
        self.started = 0
        self.outcomes = {}
        self.kills = Counter()
        self.over = threading.Event()
        self.customers_in_use, self.overlaps = set(), []
        backend.on("*", self.serve)
        gateway.apply(self.configuration())
        self.agent = gateway.agent("stormy")

    def configuration(self):
        def tool(name, method, **settings):
            transport = {"connector": "counting", "method": method, "path": f"/{name}/{{n}}"}
            return {"tool_id": f"storm_{name}", "transport": transport, **settings}

        rule = {"resource": "storm_*", "action": "*", "rate_limit": "1000000/min"}
        return {
            "connectors": {
                "counting": {"type": "http", "base_url": self.backend.url, "timeout_seconds": 3}
            },
            "tools": [
                tool("read", "GET"),
                tool("inline", "GET", lane="inline"),
                tool("write", "POST"),
                tool("locked", "POST", lock='"customer/" + string(args.customer)'),
            ],
            "agents": [{"name": "stormy"}],
            "policies": [{"name": "storm", "principals": ["agent:stormy"], "permissions": [rule]}],
        }

    def serve(self, request):
        customer = request.json["customer"] if "/locked/" in request.path else object()
        if customer in self.customers_in_use:
            self.overlaps.append(customer)
        self.customers_in_use.add(customer)
        time.sleep(random.Random(request.path).uniform(0, 0.03))
        self.customers_in_use.discard(customer)
        return {"path": request.path}

    def run(self):
        killer = threading.Thread(target=self.kill_in_turn)
        killer.start()
        try:
            at_once(CLIENTS, lambda _: self.make_calls())
        finally:
            self.over.set()
            killer.join()

    def kill_in_turn(self):
        chance = random.Random(self.seed)
        gap = min(self.calls // (len(VICTIMS) + 2), MOST_CALLS_BETWEEN_KILLS)
        while True:
            for victim in chance.sample(VICTIMS, len(VICTIMS)):
                due = self.started + gap * chance.uniform(0.5, 1)
                while self.started < due:
                    if self.over.wait(0.005):
                        return
                try:
                    self.gateway.kill(victim)
                    self.kills[victim] += 1
                except ProcessLookupError:
                    """It has not been started again since the last time."""

    def make_calls(self):
        while (number := next(self.numbers)) < self.calls:
            self.started = number
            chance = random.Random(f"{self.seed} {number}")
            kind = chance.choice(["read", "inline", "write", "locked"])
            arguments = {"n": number, "customer": chance.randrange(CUSTOMERS)}
            key = f"key-{number}" if kind in ("write", "locked") else None
            reply = self.call_until_answered(kind, arguments, key)
            if key and chance.random() < 0.2:
                assert self.call_until_answered(kind, arguments, key)["call_id"] == reply["call_id"]
            self.outcomes[f"/{kind}/{number}"] = reply

    def call_until_answered(self, kind, arguments, key):
        """As a client would: the same key again after anything that may be retried."""
        give_up_at = time.monotonic() + GIVE_UP_SECONDS
        while time.monotonic() < give_up_at:
            try:
                reply = self.agent.call(f"storm_{kind}", arguments, idempotency_key=key, wait=3)
                if reply["status"] in ("success", "unknown"):
                    return reply
                assert reply["status"] == "pending" or reply["error"]["retryable"], reply
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        raise AssertionError(f"No answer to {kind} {arguments}.")


def nothing_is_open(gateway):
    rows = gateway.sql(
        "SELECT 1 FROM executor_durablecall WHERE state <> 'ended' "
        "UNION ALL SELECT 1 FROM audit_unchained"
    )
    return not rows and not gateway.redis().hlen("reach:intents") + gateway.redis().xlen(
        "reach:journal"
    )


def test_no_write_runs_twice_and_no_record_is_lost(breakable, backend, pytestconfig):
    calls, seed = (pytestconfig.getoption(name) for name in ("crash_calls", "crash_seed"))
    storm, began = Storm(breakable, backend, calls, seed), time.monotonic()

    storm.run()
    ended = time.monotonic()
    breakable.wait_until_ready()
    eventually(lambda: nothing_is_open(breakable), 60 - (time.monotonic() - ended))

    closed_after = time.monotonic() - ended
    writes = Counter(request.path for request in backend.received if request.method == "POST")
    succeeded = {path: r for path, r in storm.outcomes.items() if r["status"] == "success"}
    reached = {request.headers["X-Request-ID"]: request.method for request in backend.received}
    records = breakable.records(kind="call", agent="stormy")
    recorded = Counter(record["call_id"] for record in records)
    told = {record["call_id"]: record["status"] for record in records}
    assert storm.kills.keys() == set(VICTIMS)
    assert len(storm.outcomes) == calls
    assert max(writes.values()) == 1
    assert all(reply["data"] == {"path": path} for path, reply in succeeded.items())
    assert not storm.overlaps
    assert {recorded[call_id] for call_id in reached} == {1}
    assert {told[call_id] for call_id in reached if reached[call_id] == "POST"} <= {
        "success",
        "unknown",
    }
    breakable.run("audit", "verify")
    print(
        f"\n{calls} calls in {ended - began:.0f} s, seed {seed}, kills {dict(storm.kills)}: "
        f"{len(writes)} writes ran once, {calls - len(succeeded)} ended unknown, "
        f"{len(reached)} calls reached the backend, all closed after {closed_after:.1f} s."
    )
