"""The official conformance suite. docs/mcp.md says which scenarios do not apply, and why."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reach_site.launcher import programs
from reach_site.launcher.home import cache_folder
from tests.mcp.conftest import MODERN
from tests.support.backend import Answer, Backend

VERSION = "0.2.0-alpha.12"
LEGACY = "2025-11-25"
FOR_TOOLS = (
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
)
SCENARIOS = [
    *((name, revision) for revision in (MODERN, LEGACY) for name in FOR_TOOLS),
    ("http-header-validation", MODERN),
    ("http-custom-header-server-validation", MODERN),
    ("server-initialize", LEGACY),
    ("ping", LEGACY),
]
TEXT = {"type": "string"}
RICH_SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "properties": {"city": TEXT}}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": TEXT, "email": TEXT},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
IN_A_HEADER = {"properties": {"region": TEXT | {"x-mcp-header": "Region"}}}


def mixed_content_server(request):
    """Only an MCP server can give the gateway a result with several attachments."""
    if request.method != "POST" or "id" not in request.json:
        return Answer(status=202 if request.method == "POST" else 405)
    content = [
        {"type": "text", "text": "Two files."},
        {"type": "image", "data": "AAEC", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "test://file", "blob": "AAEC"}},
    ]
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "mixed", "version": "1"}}
    result = {
        "initialize": {"protocolVersion": LEGACY, **about},
        "tools/list": {"tools": [{"name": "mixed", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": content},
    }.get(request.json["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
    return {"jsonrpc": "2.0", "id": request.json["id"], **outcome}


@pytest.fixture(scope="module")
def conformance():
    """Runs the suite's program, which is installed into the cache once."""
    node = programs.fetch("node-22", "nodejs 22.*")
    environment = os.environ | {"PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
    folder = cache_folder() / f"mcp-conformance-{VERSION}"
    if not (folder / ".complete").exists():
        package = f"@modelcontextprotocol/conformance@{VERSION}"
        install = [node / "npm", "install", "--ignore-scripts", "--prefix", folder, package]
        subprocess.run(install, env=environment, check=True, timeout=600)
        (folder / ".complete").touch()
    environment["NODE_COMPILE_CACHE"] = str(folder / "compiled")

    def run(*arguments, cwd):
        program = [folder / "node_modules/.bin/conformance", *arguments]
        return subprocess.run(
            program, env=environment, cwd=cwd, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.fixture(scope="module")
def url(gateway, ops):
    """A proxy that adds the key, since the suite cannot send one."""
    backend, proxy = Backend(), Backend()

    def slowly(request):
        time.sleep(4)
        return {"done": True}

    def typed(media_type):
        return Answer(b"\x00some bytes", headers={"Content-Type": media_type})

    answers = {
        "test_simple_text": Answer(b"Some text.", headers={"Content-Type": "text/plain"}),
        "test_image_content": typed("image/png"),
        "test_audio_content": typed("audio/wav"),
        "test_embedded_resource": typed("application/pdf"),
        "test_error_handling": Answer({"why": "It always fails."}, 400),
        "test_tool_with_progress": slowly,
        "json_schema_2020_12_tool": {},
        "test_header": {},
    }
    schemas = {"json_schema_2020_12_tool": RICH_SCHEMA, "test_header": IN_A_HEADER}
    for name, answer in answers.items():
        ops.tool(
            backend.transport(f"/{name}", answer), tool_id=name, input_schema=schemas.get(name)
        )
    backend.on("/mcp", mixed_content_server)
    upstream = {"type": "mcp", "url": f"{backend.url}/mcp", "tool": "mixed"}
    mixed = ops.tool(upstream, tool_id="test_multiple_content_types", action="read")
    agent = ops.agent(*answers, mixed)

    def forward(request):
        own = ("host", "connection", "content-length")
        headers = [(k, v.strip()) for k, v in request.headers.items() if k.lower() not in own]
        headers += agent.headers.items()
        reply = gateway.http.request(request.method, "/mcp", content=request.body, headers=headers)
        kind = {"Content-Type": reply.headers["Content-Type"]}
        return Answer(reply.content, reply.status_code, kind)

    proxy.on("*", forward)
    yield f"{proxy.url}/mcp"
    proxy.stop()
    backend.stop()


@pytest.fixture(scope="module")
def runs(conformance, url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")

    def run(name, revision):
        options = ("--url", url, "--scenario", name, "--spec-version", revision)
        return conformance("server", *options, cwd=folder)

    with ThreadPoolExecutor(3) as pool:
        yield {scenario: pool.submit(run, *scenario) for scenario in SCENARIOS}


@pytest.mark.parametrize(("name", "revision"), SCENARIOS)
def test_the_scenario_passes(runs, name, revision):
    done = runs[name, revision].result()

    assert done.returncode == 0 and ", 0 failed" in done.stdout, done.stdout + done.stderr
    assert "Passed: 0/" not in done.stdout
