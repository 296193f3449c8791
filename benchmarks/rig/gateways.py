"""Two other Python gateways, each in one process with a key, and with no audit log."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager

import httpx

from benchmarks.rig.load import Target
from benchmarks.rig.processes import description, installed, serving
from tests.support.environment import SCRATCH
from tests.support.waiting import free_port

CONTEXTFORGE = "mcp-contextforge-gateway==1.0.7.post20260921"
LITELLM = "litellm[proxy]==1.108.22"
ARGUMENTS = {"order_no": "ORDER_NO"}


@contextmanager
def contextforge(backend_url):
    programs, port = installed("contextforge", CONTEXTFORGE), free_port()
    secret_names = ["JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET"]
    secret_names += [
        f"{name}_PASSWORD" for name in ("BASIC_AUTH", "PLATFORM_ADMIN", "DEFAULT_USER")
    ]
    settings = {name: f"Aa1!{secrets.token_urlsafe(32)}" for name in secret_names} | {
        "DATABASE_URL": f"sqlite:///{SCRATCH}/contextforge.db",
        "SSRF_ALLOW_LOCALHOST": "true",
        "RATE_LIMITING_ENABLED": "false",
    }
    server = [programs / "uvicorn", "mcpgateway.main:app", "--port", port, "--log-level", "error"]
    make_token = [programs / "python", "-m", "mcpgateway.utils.create_jwt_token", "--admin"]
    make_token += ["--username", "admin@example.com"]
    with serving(port, *server, **settings):
        token = subprocess.check_output(
            make_token, env=os.environ | settings, cwd=SCRATCH, text=True, stderr=subprocess.DEVNULL
        )
        headers = {"Authorization": f"Bearer {token.split()[-1]}"}
        tool = {"name": "orders", "integration_type": "REST", "request_type": "GET"}
        tool["url"] = f"{backend_url}/orders/{{order_no}}"
        tool["input_schema"] = {"type": "object", "properties": {"order_no": {"type": "string"}}}
        url = f"http://127.0.0.1:{port}/tools"
        added = httpx.post(url, json={"tool": tool}, headers=headers, trust_env=False, timeout=60)
        assert added.is_success, added.text
        call = {"name": "orders", "arguments": ARGUMENTS}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        yield Target(port, "/rpc", body, headers)


@contextmanager
def litellm(backend_url):
    programs, port, key = installed("litellm", LITELLM), free_port(), f"sk-{secrets.token_hex()}"
    described, configured = SCRATCH / "orders.json", SCRATCH / "litellm.yaml"
    described.write_text(json.dumps(description(backend_url)))
    orders = {"url": backend_url, "spec_path": str(described), "transport": "http"}
    configured.write_text(json.dumps({"mcp_servers": {"orders": orders}}))
    server = [programs / "litellm", "--config", configured, "--host", "127.0.0.1", "--port", port]
    settings = {"LITELLM_MASTER_KEY": key, "LITELLM_LOG": "ERROR"}
    with serving(port, *server, LITELLM_LOCAL_MODEL_COST_MAP="True", **settings):
        body = {"server_id": "orders", "name": "order_query", "arguments": ARGUMENTS}
        yield Target(port, "/mcp-rest/tools/call", body, {"Authorization": f"Bearer {key}"})
