"""`reach up` with its default settings, and with key, policy, filter, rate limit and audit on."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.rig.load import Target
from benchmarks.rig.processes import mcp_target
from tests.support.environment import SCRATCH
from tests.support.gateway import Gateway
from tests.support.waiting import eventually

ORDER = {"arguments": {"order_no": "ORDER_NO"}}
BATCH = 20


def tool(tool_id, path="/orders/{order_no}", method="GET", **settings):
    schema = {"type": "object", "properties": {"order_no": {"type": "string"}}}
    return {
        "tool_id": tool_id,
        "description": "Look up one order's status by its number.",
        "input_schema": schema | {"required": ["order_no"]},
        "summary": "Order {order_no} is {status}",
        "transport": {"connector": "orders", "method": method, "path": path},
        **settings,
    }


def configuration(backend_url):
    rule = {"resource": "order_*", "action": "*", "rate_limit": "1000000/min"}
    rule["field_filter"] = ["order_no", "status", "items.sku"]
    return {
        "connectors": {"orders": {"type": "http", "base_url": backend_url}},
        "tools": [
            tool("order_worker"),
            tool("order_inline", lane="inline"),
            tool("order_write", method="POST"),
            tool("order_slow", "/slow/{order_no}"),
        ],
        "agents": [{"name": "bench"}],
        "policies": [{"name": "bench", "principals": ["agent:bench"], "permissions": [rule]}],
    }


class Reach:
    def __init__(self, gateway):
        self.gateway = gateway
        self.agent = gateway.agent("bench")

    def rest(self, tool_id, **options):
        path = f"/api/v1/tools/{tool_id}/call"
        return Target(self.gateway.port, path, ORDER, self.agent.headers, **options)

    def mcp(self, tool_id):
        return mcp_target(self.gateway.port, tool_id, self.agent.headers)

    def batch(self, tool_id):
        body = {"calls": [{"tool_id": tool_id, **ORDER}] * BATCH}
        return Target(self.gateway.port, "/api/v1/calls", body, self.agent.headers, calls=BATCH)

    def keyed_write(self):
        headers = self.agent.headers | {"Idempotency-Key": "ORDER_NO"}
        return Target(self.gateway.port, "/api/v1/tools/order_write/call", ORDER, headers)

    def drained(self):
        """So that no work of ours is left over to slow the next contender."""
        redis = self.gateway.redis()
        eventually(lambda: not redis.xlen("reach:journal") + redis.hlen("reach:results"), 120)
        eventually(lambda: not self.gateway.sql("SELECT 1 FROM audit_unchained LIMIT 1"), 120)

    def recorded(self):
        self.drained()
        count = "SELECT count(*) FROM audit_record WHERE kind = 'call' AND status = 'success'"
        return self.gateway.sql(count)[0]["count"]

    def processes(self):
        """Each service's processes, by its name."""
        services = ("web", "worker", "beat", "valkey", "postgres")
        leaders = {name: psutil.Process(self.gateway.pid(name)) for name in services}
        return {name: [leader, *leader.children(True)] for name, leader in leaders.items()}

    def cpu_seconds(self):
        def spent(process):
            try:
                return sum(process.cpu_times()[:4])
            except psutil.NoSuchProcess:
                return 0

        return {name: sum(map(spent, found)) for name, found in self.processes().items()}


@contextmanager
def reach(backend_url, *more_configuration):
    gateway = Gateway(Path(tempfile.mkdtemp(dir=SCRATCH)) / "home")
    for name in ("REACH_WEB_PROCESSES", "REACH_COMMANDS", "REACH_FILE_ROOTS"):
        del gateway.environment[name]
    try:
        gateway.start()
        for document in (configuration(backend_url), *more_configuration):
            gateway.apply(document)
        yield Reach(gateway)
    finally:
        gateway.stop()
