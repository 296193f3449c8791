"""Who may change what. The admin and the API share the check, and the API shows it here."""

import sys
from pathlib import Path
from types import SimpleNamespace

import certifi
import pytest
from guardian.models import GroupObjectPermission
from guardian.shortcuts import assign_perm

from policies.models import Agent, Policy
from registry.models import Connector, Credential, Tool
from tests.support.environment import FILE_ROOT
from tests.support.ops import unique
from tests.support.staff import Manager, team

HOME, AWAY = "http://home.invalid", "http://away.invalid"
PLAIN = {"type": "http", "url": f"{HOME}/x"}
TOKEN = {"type": "api_token", "token": "hush"}
FROM_ENV = {"type": "api_token", "token_env": "TEST_BACKEND_TOKEN"}
OAUTH = {"type": "oauth2", "token_url": f"{HOME}/t", "client_id": "c", "client_secret": "hush"}
ADDS = ("add_tool", "add_connector", "add_credential", "add_agent", "add_languagemodel")
AUTHORITY = Path(certifi.where()).read_text().split("\n\n")[0]


@pytest.fixture(scope="module")
def teams(gateway):
    ours, theirs = team(*ADDS), team(*ADDS)
    people = {"ann": ours, "bob": ours, "eve": theirs}
    return SimpleNamespace(**{name: Manager.of(gateway, group) for name, group in people.items()})


@pytest.fixture
def editor(gateway):
    """editor(("change_tool", name), ...) has just those rights, and may add entries."""
    models = {
        model._meta.model_name: model for model in (Tool, Connector, Credential, Agent, Policy)
    }

    def make(*rights):
        rows = [
            (right, models[right.split("_")[1]].objects.get(name=name)) for right, name in rights
        ]
        return Manager.of(gateway, team(*ADDS, on_objects=rows))

    return make


def added(ops, section, entry):
    ops.apply(**{section: {(name := unique()): entry}})
    return name


def new_tool(manager, transport, **settings):
    return manager.post("tools", {"tool_id": unique(), "transport": transport, **settings})


def refusal(reply):
    assert reply.outcome == (403, "permission_denied"), reply
    return reply["error"]["message"]


def test_a_new_tool_is_its_teams_and_no_other_teams(teams):
    name = new_tool(teams.ann, PLAIN)["tool_id"]
    path, ref = f"tools/{name}", Tool.objects.get(name=name).pk

    assert teams.bob.patch(path, {"description": "Ours."}).http_status == 200
    assert teams.eve.get("tools", q=name)["results"] == []
    assert [teams.eve.send(verb, path, {}).http_status for verb in ("GET", "PUT", "DELETE")] == [
        404
    ] * 3
    assert teams.eve.post(f"{path}/switch-off").http_status == 404
    assert teams.bob.send("DELETE", path) == 204
    assert not GroupObjectPermission.objects.filter(content_type__model="tool", object_pk=str(ref))


def test_a_tool_made_by_someone_in_no_team_is_their_own(gateway):
    loner = Manager.of(gateway, team())
    assign_perm("registry.add_tool", loner.user)

    path = f"tools/{new_tool(loner, PLAIN)['tool_id']}"

    assert loner.patch(path, {"description": "Mine."}).http_status == 200


def test_a_team_audits_only_its_own_tools_calls(gateway, ops, teams, backend):
    ours, theirs = (
        new_tool(each, backend.transport())["tool_id"] for each in (teams.ann, teams.eve)
    )
    session = ops.agent(ours, theirs).session()
    own, foreign = session.call(ours), session.call(theirs)
    gateway.record(own), gateway.record(foreign)

    assert [call["tool_id"] for call in teams.bob.get("calls")["results"]] == [ours]
    assert teams.bob.get(f"calls/{foreign['call_id']}").http_status == 404
    assert [r["tool_id"] for r in teams.bob.get(f"traces/{own['trace_id']}")["records"]] == [ours]
    assert [trace["calls"] for trace in teams.bob.get("traces")["results"]] == [1]


def test_an_auditor_reads_everything_and_changes_nothing(ops, auditor):
    tool, agent = ops.tool(PLAIN), ops.agent().name
    attempts = [
        ("POST", "tools"),
        *((verb, f"tools/{tool}") for verb in ("PUT", "PATCH", "DELETE")),
        ("POST", f"tools/{tool}/switch-off"),
        ("PATCH", f"policies/{agent}"),
        *(("POST", f"agents/{agent}/{act}") for act in ("keys", "resume", "audit-only")),
    ]

    assert auditor.get(f"tools/{tool}").http_status == auditor.get("calls").http_status == 200
    assert {auditor.send(verb, path, {}).http_status for verb, path in attempts} == {403}


def test_making_a_tool_does_not_make_ops_its_approvers(operator):
    tool = Tool.objects.get(name=new_tool(operator, PLAIN)["tool_id"])

    assert not operator.user.has_perm("approve_tool", tool)


@pytest.mark.parametrize(
    ("section", "entry"),
    [
        ("credentials", FROM_ENV),
        ("connectors", {"type": "http", "base_url": HOME, "auth": FROM_ENV}),
        ("connectors", {"type": "sql", "dsn_env": "WAREHOUSE_DSN"}),
        ("connectors", {"type": "files", "root": str(FILE_ROOT)}),
        ("connectors", {"type": "mcp", "command": [sys.executable, "-V"]}),
        ("models", {"base_url": HOME, "auth": FROM_ENV}),
        ("agents", {"endpoint": {"protocol": "a2a", "url": HOME, "auth": FROM_ENV}}),
        ("tools", {"transport": PLAIN | {"auth": FROM_ENV}}),
        ("tools", {"transport": {"type": "command", "command": [sys.executable, "-V"]}}),
    ],
)
def test_the_environment_programs_and_files_are_for_superusers(operator, root, section, entry):
    entry = {"tool_id" if section == "tools" else "name": unique(), **entry}

    assert "superuser" in refusal(operator.post(section, entry))
    assert root.post(section, entry, dry_run=True).http_status == 200


def test_nobody_names_the_gateways_own_settings(root):
    entry = {"name": unique(), "type": "api_token", "token_env": "REACH_SECRET_KEY"}

    assert "own settings" in root.post("credentials", entry)["error"]["message"]


def test_a_backends_own_names_are_not_taken_for_settings(operator):
    query = {"app_env": "prod", "host": "db1", "file": "a.txt"}

    assert new_tool(operator, PLAIN | {"query": query}).http_status == 201


def test_a_commands_arguments_cannot_be_loosened(ops, operator):
    schema = {"type": "object", "properties": {"flag": {"enum": ["-V"]}}, "required": ["flag"]}
    command = {"type": "command", "command": [sys.executable, "{flag}"]}
    path = f"tools/{ops.tool(command, input_schema=schema)}"
    loose = {"input_schema": {"properties": {"flag": {"enum": None}}}}

    assert "superuser" in refusal(operator.patch(path, loose))
    assert operator.patch(path, {"description": "Prints its version."}).http_status == 200


def test_a_team_sends_its_own_credential_and_not_anothers(teams):
    ours = teams.ann.post("credentials", {"name": unique(), **TOKEN})["name"]
    uses = {
        "tools": {"tool_id": unique(), "transport": PLAIN | {"auth": ours}},
        "connectors": {"name": unique(), "type": "http", "base_url": HOME, "auth": ours},
        "models": {"name": unique(), "base_url": HOME, "auth": ours},
        "agents": {"name": unique(), "endpoint": {"protocol": "a2a", "url": HOME, "auth": ours}},
    }

    for section, entry in uses.items():
        assert f"may not use the credential {ours}" in refusal(teams.eve.post(section, entry))
        assert teams.bob.post(section, entry).http_status == 201


def test_ops_use_a_credential_only_where_it_already_goes(ops, operator):
    credential = added(ops, "credentials", FROM_ENV)
    path = f"tools/{ops.tool(PLAIN | {'auth': credential})}"
    moved = {"transport": {"url": f"{AWAY}/x"}}

    assert new_tool(operator, PLAIN | {"url": f"{HOME}/y", "auth": credential}).http_status == 201
    assert "credential" in refusal(operator.patch(path, moved))
    assign_perm("use_credential", operator.user, Credential.objects.get(name=credential))
    assert operator.patch(path, moved).http_status == 200


@pytest.mark.parametrize("auth", ["named", TOKEN, FROM_ENV], ids=["named", "inline", "env"])
def test_an_editor_cannot_take_a_tools_secret_elsewhere(ops, editor, auth):
    tool = ops.tool(PLAIN | {"auth": added(ops, "credentials", TOKEN) if auth == "named" else auth})
    ann, path = editor(("change_tool", tool)), f"tools/{tool}"
    moves = [
        {"url": f"{AWAY}/x"},
        {"url": f"{HOME}:81/x"},
        {"url": f"{HOME}.away.invalid/x"},
        {"tls": {"ca": AUTHORITY}},
        {"async": "poll", "poll": {"url": f"{AWAY}/jobs"}},
    ]

    for move in moves:
        refusal(ann.patch(path, {"transport": move}))
    assert ann.patch(path, {"transport": {"timeout_seconds": 3}}).http_status == 200
    assert ann.patch(path, {"transport": {"url": f"{AWAY}/x", "auth": None}}).http_status == 200


def test_a_stored_secret_moves_once_it_is_entered_again(ops, operator):
    path = f"tools/{ops.tool(PLAIN | {'auth': TOKEN})}"
    moved = {"url": f"{AWAY}/x"}

    assert "Enter it again" in refusal(operator.patch(path, {"transport": moved}))
    assert operator.patch(path, {"transport": moved | {"auth": TOKEN}}).http_status == 200


def test_a_token_url_is_an_address(ops, editor):
    name = added(ops, "credentials", OAUTH)
    path, moved = f"credentials/{name}", {"token_url": f"{AWAY}/t"}
    inline = ops.tool(PLAIN | {"auth": OAUTH})
    ann = editor(("change_credential", name), ("change_tool", inline))

    assert "client_secret" in refusal(ann.patch(path, moved))
    assert "client_secret" in refusal(ann.patch(f"tools/{inline}", {"transport": {"auth": moved}}))
    assert ann.patch(path, {"client_secret": "rotated"}).http_status == 200
    owner = editor(("change_credential", name), ("use_credential", name))
    assert owner.patch(path, moved).http_status == 200


@pytest.mark.parametrize("auth", [None, TOKEN, FROM_ENV], ids=["none", "inline", "env"])
def test_a_connector_is_used_by_right_and_only_at_its_address(ops, editor, auth):
    name = added(ops, "connectors", {"type": "http", "base_url": HOME, "auth": auth})
    user, on_it = editor(("use_connector", name)), {"connector": name, "path": "/x"}
    on_it |= {"async": "poll", "poll": {"url": "/jobs/{id}"}}
    owner = editor(("use_connector", name), ("change_connector", name))

    assert "may not use the connector" in refusal(new_tool(editor(), on_it))
    assert new_tool(user, on_it).http_status == 201
    for override in ({"connector": name, "url": f"{AWAY}/x"}, on_it | {"base_url": AWAY}):
        assert "Overriding the address" in refusal(new_tool(user, override))
        assert new_tool(owner, override).http_status == (403 if auth else 201)


def test_moving_a_connector_takes_no_tools_credential_along(ops, editor):
    name = added(ops, "connectors", {"type": "http", "base_url": HOME})
    ann, moved = editor(("change_connector", name)), {"base_url": AWAY}
    ops.tool({"connector": name, "path": "/plain"})
    assert ann.patch(f"connectors/{name}", moved, dry_run=True).http_status == 200

    tool = ops.tool({"connector": name, "path": "/x", "auth": added(ops, "credentials", TOKEN)})

    assert f"tools.{tool}.transport.auth" in refusal(ann.patch(f"connectors/{name}", moved))


def test_a_query_on_a_database_from_the_environment_is_edited_and_its_bounds_are_not(ops, operator):
    sql = {"type": "sql", "dsn_env": "WAREHOUSE_DSN", "tables": ["sales"], "query": "SELECT 1"}
    path = f"tools/{ops.tool(sql)}"

    assert (
        operator.patch(path, {"transport": {"query": "SELECT 2", "pool_size": 2}}).http_status
        == 200
    )
    assert "superuser" in refusal(operator.patch(path, {"transport": {"tables": None}}))


def test_an_agent_becomes_a_tool_only_by_its_owners(ops, editor):
    agent = ops.agent(endpoint={"protocol": "a2a", "url": HOME}).name
    transport = {"type": "agent", "agent": agent}

    assert agent in refusal(new_tool(editor(), transport))
    assert new_tool(editor(("change_agent", agent)), transport).http_status == 201


@pytest.mark.parametrize("change", ["gain a tag", "lose a tag", "resource", "action", "create"])
def test_changing_who_may_call_a_tool_needs_rights_on_the_policy(ops, editor, change):
    word = unique()
    tool = ops.tool(PLAIN | {"method": "POST"}, tags=[f"{word}_risky"], action="write")
    agent = ops.agent(
        {"resource": [f"tag:{word}", f"{word}://*", f"{word}_*"], "action": "*"},
        {"resource": f"tag:{word}_risky", "allowed": False},
        {"resource": tool, "action": "read"},
    )
    patch = {
        "gain a tag": {"tags": [f"{word}_risky", word]},
        "lose a tag": {"tags": []},
        "resource": {"resource": f"{word}://orders"},
        "action": {"action": "read"},
    }.get(change)

    def attempt(manager):
        new = {"tool_id": f"{word}_new", "transport": PLAIN}
        return manager.patch(f"tools/{tool}", patch) if patch else manager.post("tools", new)

    ann = editor(("change_tool", tool))
    assert f"policy {agent.name}" in refusal(attempt(ann))
    assert ann.patch(f"tools/{tool}", {"tags": [f"{word}_risky", "other"]}).http_status == 200
    assert attempt(editor(("change_tool", tool), ("change_policy", agent.name))).http_status < 300


def test_groups_and_whom_an_agent_acts_for_need_rights_on_the_policy(gateway, ops, editor):
    group, agent = unique(), ops.agent("some_tool").name
    ops.apply(
        policies=[{"name": group, "principals": f"group:{group}", "permissions": {"resource": "x"}}]
    )
    ann, path = editor(("change_agent", agent)), f"agents/{agent}"
    clerk = Manager.of(gateway, team("add_enduser"))

    assert group in refusal(ann.patch(path, {"groups": [group]}))
    assert group in refusal(ann.post("agents", {"name": unique(), "groups": [group]}))
    assert group in refusal(clerk.post("users", {"id": unique(), "groups": [group]}))
    assert agent in refusal(ann.patch(path, {"acts_for": "*"}))
    assert "every policy" in refusal(ann.post(f"{path}/audit-only", {"seconds": 60}))
    assert ann.patch(path, {"description": "Ours."}).http_status == 200
    owner = editor(("change_agent", agent), ("change_policy", group))
    assert owner.patch(path, {"groups": [group]}).http_status == 200
