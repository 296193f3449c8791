"""Starts the backend and the peers, each peer from PyPI in an environment of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.rig.load import Target, steady
from reach_site.launcher.home import cache_folder
from tests.support.environment import SCRATCH
from tests.support.waiting import eventually, free_port

HERE = Path(__file__).parent
FASTMCP = "fastmcp==4.2.12"
MCP_VERSION = "2026-07-28"
MCP_META = {
    "io.modelcontextprotocol/protocolVersion": MCP_VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def mcp_headers(method):
    accepted = "application/json, text/event-stream"
    return {"MCP-Protocol-Version": MCP_VERSION, "Mcp-Method": method, "Accept": accepted}


def mcp_target(port, tool, headers=None):
    params = {"name": tool, "arguments": {"order_no": "ORDER_NO"}, "_meta": MCP_META}
    routing = mcp_headers("tools/call") | {"Mcp-Name": tool}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return Target(port, "/mcp", body, routing | (headers or {}))


@contextmanager
def serving(port, *command, **environment):
    with (SCRATCH / f"{port}.log").open("w") as log:
        process = subprocess.Popen(
            [str(part) for part in command],
            env=os.environ | environment,
            cwd=SCRATCH,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def is_listening():
        assert process.poll() is None, Path(log.name).read_text()[-2000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(is_listening, 180)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def backend():
    port = free_port()
    with serving(port, sys.executable, HERE / "backend.py", port):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def refuser():
    """The gateway's web server with nothing behind it, and a way to read its CPU time."""
    port = free_port()
    options = ["--interface", "wsgi", "--port", port, "--workers", os.cpu_count(), "--no-log"]
    command = [sys.executable, "-m", "granian", "--working-dir", HERE, *options, "refuser:refuse"]
    with serving(port, *command) as server:
        target = Target(port, "/", {"order_no": "ORDER_NO"})
        steady(target, 8, 1)
        workers = psutil.Process(server.pid).children()
        yield target, lambda: sum(sum(worker.cpu_times()[:2]) for worker in workers)


def installed(name, *requirements):
    folder = cache_folder() / "peers" / name
    stamp = folder / "requirements.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != list(requirements):
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-qq", *requirements], check=True)
        stamp.write_text(json.dumps(requirements))
    return folder / "bin"


def description(backend_url):
    parameter = {"name": "order_no", "in": "path", "required": True, "schema": {"type": "string"}}
    operation = {"operationId": "order_query", "parameters": [parameter]}
    operation["responses"] = {"200": {"description": "The order."}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Orders", "version": "1"},
        "servers": [{"url": backend_url}],
        "paths": {"/orders/{order_no}": {"get": operation}},
    }


@contextmanager
def fastmcp(backend_url, tuned=False):
    """As it installs, or tuned: with uvloop and httptools, and a process for each core."""
    extras = ("uvloop", "httptools") if tuned else ()
    programs, port = (
        installed("fastmcp-tuned" if tuned else "fastmcp", FASTMCP, *extras),
        free_port(),
    )
    options = ["--port", port, "--log-level", "error", "--workers", os.cpu_count() if tuned else 1]
    command = [programs / "uvicorn", "fastmcp_server:app", "--app-dir", HERE, *options]
    with serving(port, *command, DESCRIPTION=json.dumps(description(backend_url))):
        yield mcp_target(port, "order_query")
