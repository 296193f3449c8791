from executor import snapshot
from executor.probing import probe_named
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import free_port


def connector(ops, **settings):
    name = unique("connector")
    ops.apply(connectors={name: {"type": "http", **settings}})
    return name


def test_the_command_probes_a_connector_or_a_tool_and_names_the_nearest(gateway, ops, backend):
    name = connector(ops, base_url=backend.url, health_path="/health")
    tool = ops.tool({"connector": name, "path": "/orders", "method": "POST"})

    assert gateway.run("probe", tool).stdout.startswith("ok: The backend answered 200.")
    assert [(got.method, got.path) for got in backend.received] == [("GET", "/health")]
    unknown = gateway.run("probe", name + "x", check=False)
    assert unknown.returncode == 1
    assert f"Did you mean '{name}'?" in unknown.stderr


def test_a_failed_probe_gives_the_backends_reason_without_the_secret(ops, backend):
    backend.on("/", lambda got: Answer({"bad": got.headers["Authorization"]}, 401))
    auth = {"type": "api_token", "token": "a-very-secret-token"}
    name = connector(ops, base_url=backend.url, auth=auth)

    seen = probe_named(snapshot.refresh(), name)

    assert (seen.ok, seen.message) == (False, 'The backend answered 401. {"bad":"Bearer [secret]"}')


def test_a_probe_names_a_missing_variable_and_a_closed_port(ops):
    url = f"http://127.0.0.1:{free_port()}"
    unset = connector(ops, base_url=url, auth={"type": "api_token", "token_env": "NOT_SET_HERE"})
    closed = connector(ops, base_url=url)
    config = snapshot.refresh()

    assert "NOT_SET_HERE is not set" in probe_named(config, unset).message
    assert probe_named(config, closed).message == "The backend did not accept a connection."
