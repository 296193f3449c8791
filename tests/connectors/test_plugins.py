"""One gateway of its own, since a plug-in and the debug log are set when processes start."""

import json
import re
import subprocess
import sys

import pytest

from tests.connectors.servers import PASSWORD
from tests.support.environment import CHECKOUT
from tests.support.gateway import Gateway
from tests.support.waiting import eventually

GUIDE = dict(
    re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / "docs/writing-a-connector.md").read_text(), re.S)
)
PIP_INSTALL = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target"
ACCESS = {
    "agents": [{"name": "bot"}],
    "policies": [
        {
            "name": "all",
            "principals": ["agent:bot"],
            "permissions": [{"resource": "*", "action": "*"}],
        }
    ],
}


@pytest.fixture(scope="module")
def extended(tmp_path_factory, redis):
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "reach_flags.py").write_text(GUIDE["python"])
    (folder / "pyproject.toml").write_text(GUIDE["toml"])
    subprocess.run([sys.executable, *PIP_INSTALL.split(), folder / "site", folder], check=True)
    gateway = Gateway(
        folder / "home",
        PYTHONPATH=str(folder / "site"),
        FLAGS_URL=redis.url,
        REACH_DEBUG_CONNECTOR="features",
        REACH_COMMANDS="",
        REACH_FILE_ROOTS="",
    )
    try:
        gateway.start()
        document = f"{GUIDE['yaml']}---\n{json.dumps(ACCESS)}"
        gateway.applied = gateway.run("apply", "-", stdin=document).stdout
        gateway.bot = gateway.agent("bot")
        eventually(lambda: gateway.bot.get("/api/v1/tools").http_status == 200)
        yield gateway
    finally:
        gateway.stop()


def test_the_guides_plugin_installs_and_apply_registers_its_tool(extended, redis):
    redis.client().set("flag:dark", "on")

    assert "create tools.features.get" in extended.applied
    assert extended.bot.call("features.get", {"name": "dark"})["data"] == {"value": "on"}
    again = extended.run("apply", "--prune", "-", stdin=GUIDE["yaml"] + "tools: []")
    assert again.stdout == "No changes.\n"


def test_the_debug_log_shows_one_connector_masked_and_without_secrets(extended, redis):
    redis.client().set("flag:owner", f"call 13800138000 and say {PASSWORD}")
    extended.apply({"connectors": {"quiet": {"type": "flags", "url_env": "FLAGS_URL"}}})

    other = eventually(
        lambda: (r := extended.bot.call("quiet.get", {"name": "x"})).http_status == 200 and r
    )
    reply = extended.bot.call("features.get", {"name": "owner"})

    def debugged(call):
        lines = re.findall(f".*{call['call_id']}.*", extended.logs())
        return [json.loads(line)["message"] for line in lines if "executor.debugging" in line]

    [line] = eventually(lambda: debugged(reply))
    assert '"arguments":{"name":"owner"}' in line
    assert "and say [secret]" in line
    assert "13800138000" not in line
    assert not debugged(other)
    assert PASSWORD not in extended.logs()


def test_a_worker_enforces_its_own_lists_of_programs_and_folders(extended, tmp_path):
    transports = {
        "run": {"type": "command", "command": [sys.executable, "-V"]},
        "list": {"type": "files", "root": str(tmp_path), "operation": "list"},
    }
    tools = [{"tool_id": name, "transport": transport} for name, transport in transports.items()]
    wider = {"REACH_COMMANDS": sys.executable, "REACH_FILE_ROOTS": str(tmp_path)}
    extended.run("apply", "-", stdin=json.dumps({"tools": tools}), **wider)
    eventually(lambda: extended.bot.get("/api/v1/tools/run").http_status == 200)

    assert "not in REACH_COMMANDS" in extended.bot.call("run")["error"]["message"]
    assert "not inside REACH_FILE_ROOTS" in extended.bot.call("list")["error"]["message"]
