"""A call through each connector, in the worker lane, that carries 100 or 1,000 rows."""

import json
import sys
from functools import cache, partial

from benchmarks.rig.timing import Timing, typical
from tests.connectors import servers
from tests.connectors.upstream import agents
from tests.connectors.upstream.grpc_server import GrpcServer
from tests.connectors.upstream.mcp_server import HttpWiki
from tests.support.backend import Answer
from tests.support.environment import FILE_ROOT
from tests.support.ops import unique

ROWS = 100
# So that nothing is trimmed, and the whole answer can be checked.
MAX_TOKENS = 50_000
JSON = {"Content-Type": "application/json"}
SERIES = "SELECT n AS id, 'Customer ' || n AS customer_name FROM generate_series(1, {}) n"


def timings(site, scale):
    rows = [{"id": n, "customer_name": f"Customer {n}"} for n in range(1, ROWS * scale + 1)]
    for name, make in CONNECTORS.items():
        call, arguments, is_right = make(site, rows)
        seconds = typical(
            partial(call, arguments, max_tokens=MAX_TOKENS),
            lambda response, is_right=is_right: is_right(response.json()["data"]),
        )
        yield Timing(f"Connector: {name}", f"{len(rows):,} rows", seconds)


@cache
def running(site, kind):
    server = site.own(kind())
    return server.start() if isinstance(server, servers.Server) else server


def equals(wanted):
    return lambda data: data == wanted


def http(site, rows):
    answer = Answer(json.dumps(rows).encode(), headers=JSON)
    return site.caller(site.backend.transport("/rows", answer)), {}, equals(rows)


def graphql(site, rows):
    answer = Answer(json.dumps({"data": {"orders": rows}}).encode(), headers=JSON)
    query = "{ orders { id customer_name } }"
    transport = site.backend.transport("/graphql", answer, type="graphql", query=query)
    return site.caller(transport), {}, equals({"orders": rows})


def sql(site, rows, stored):
    query = SERIES.format(len(rows))
    transport = {"type": "sql", "dsn": running(site, servers.Postgres).dsn, "max_rows": len(rows)}
    call = site.caller(transport | ({"query": query} if stored else {}))
    table = {"columns": list(rows[0]), "rows": [list(row.values()) for row in rows]}
    return call, {} if stored else {"sql": query}, equals(table)


def grpc(site, rows):
    call = site.caller(running(site, GrpcServer).transport("shop.Orders/Echo"), action="read")
    parts = [row | {"id": str(row["id"])} for row in rows]

    def is_right(data):
        return [{key: part[key] for key in rows[0]} for part in data["parts"]] == parts

    return call, {"parts": parts}, is_right


def queue(site, rows):
    broker, name = running(site, servers.Redis), unique()
    call = site.caller({"type": "queue", "url": broker.url, "routing_key": name})
    client = broker.client()
    return call, {"rows": rows}, lambda data: data["message_id"].encode() in client.rpop(name)


def command(site, rows):
    words = [sys.executable, "-SI", "-c", "print(input())"]
    transport = {"type": "command", "command": words, "stdin": "args", "output": "json"}
    return site.caller(transport), {"rows": rows}, equals({"rows": rows})


def files(site, rows):
    (FILE_ROOT / "rows.json").write_text(json.dumps(rows))
    call = site.caller({"type": "files", "root": str(FILE_ROOT), "operation": "read"})
    return call, {"path": "rows.json"}, equals(rows)


def mcp(site, rows):
    call = site.caller(running(site, HttpWiki).transport("echo"), action="read")
    return call, {"rows": rows}, equals({"rows": rows})


def agent(site, rows):
    callee = agents.Callee(site.ops)
    site.own(callee.server)
    callee.answers(agents.result({"message": agents.said({"data": {"rows": rows}})}))
    call = site.calling(site.ops.agent(callee.tool), callee.tool)
    return call, {"message": "Which orders are open?"}, equals({"rows": rows})


CONNECTORS = {
    "HTTP": http,
    "GraphQL": graphql,
    "SQL, stored statement": partial(sql, stored=True),
    "SQL, free-form": partial(sql, stored=False),
    "gRPC": grpc,
    "queue (a write, to Redis)": queue,
    "command (starts Python)": command,
    "files": files,
    "MCP": mcp,
    "agent (A2A)": agent,
}
