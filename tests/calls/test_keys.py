import json
from datetime import timedelta

import pytest
from django.utils import timezone

from policies.keys import issue_key, revoke_key
from policies.models import Agent as AgentRow
from tests.support.gateway import Agent
from tests.support.waiting import at_once, eventually


@pytest.fixture
def allowed(ops, backend):
    tool = ops.tool(backend.transport("/", {"status": "shipped"}))
    return ops.agent(tool), tool


def test_a_key_from_the_command_line_works_and_only_its_hash_is_kept(gateway, allowed):
    agent, tool = allowed

    printed = gateway.run("key", agent.name).stdout

    [key] = printed.splitlines()
    assert Agent(gateway, agent.name, key).call(tool).outcome == (200, "success")
    assert key not in str(gateway.sql("SELECT * FROM policies_agentkey"))


def test_a_revoked_key_is_refused_by_every_process(allowed):
    agent, tool = allowed
    assert agent.call(tool).outcome == (200, "success")

    revoke_key(AgentRow.objects.get(name=agent.name).keys.get(), "tests")

    assert {reply.outcome for reply in at_once(8, lambda _: agent.call(tool))} == {
        (401, "unauthenticated")
    }


def test_a_change_is_noticed_without_any_announcement(gateway, allowed):
    agent, tool = allowed
    assert agent.call(tool).outcome == (200, "success")

    AgentRow.objects.get(name=agent.name).keys.update(revoked_at=timezone.now())
    gateway.sql("UPDATE registry_configversion SET token = md5(random()::text)")

    eventually(lambda: agent.call(tool).http_status == 401)


@pytest.mark.parametrize(("days", "status"), [(1, 200), (-1, 401)])
def test_a_key_works_until_it_expires(gateway, allowed, days, status):
    agent, tool = allowed
    key = issue_key(
        AgentRow.objects.get(name=agent.name), "tests", timezone.now() + timedelta(days)
    )

    assert Agent(gateway, agent.name, key).call(tool).http_status == status


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", "Basic e30=", "Bearer reach_session_x"]
)
def test_a_stranger_gets_a_401_envelope(gateway, allowed, backend, header):
    url = f"/api/v1/tools/{allowed[1]}/call/"

    response = gateway.http.post(url, json={}, headers={"Authorization": header})

    assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthenticated")
    assert (response.headers["WWW-Authenticate"], backend.received) == ("Bearer", [])


def test_the_command_line_calls_through_the_same_pipeline(gateway, allowed):
    agent, tool = allowed

    envelope = json.loads(gateway.run("call", tool, "--as", agent.name, '{"a": 1}').stdout)

    assert envelope["data"] == {"status": "shipped"}
    assert gateway.record(envelope)["source"] == "cli"
