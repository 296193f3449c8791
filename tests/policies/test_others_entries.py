"""What one person's change may do to, or tell of, the entries of others."""

import pytest

from executor.config.planning import plan
from executor.config.plans import COMMAND_LINE
from reach_core.specs import Invalid
from registry.models import LanguageModel, Tool
from tests.policies.test_rights import AWAY, FROM_ENV, HOME, PLAIN, TOKEN, added, new_tool, refusal
from tests.support.browser import staff_member
from tests.support.environment import FILE_ROOT
from tests.support.ops import unique
from tests.support.pages import Staff
from tests.support.staff import Manager, team

AT_HOME = {"type": "http", "base_url": HOME}


@pytest.mark.parametrize("auth", ["named", TOKEN, FROM_ENV], ids=["named", "inline", "env"])
@pytest.mark.parametrize(
    "override",
    [{"url": f"{AWAY}/x"}, {"path": "/x", "async": "poll", "poll": {"url": f"{AWAY}/jobs"}}],
    ids=["url", "poll"],
)
def test_a_connectors_new_secret_does_not_follow_a_tool_elsewhere(ops, root, auth, override):
    name = added(ops, "connectors", AT_HOME)
    auth = added(ops, "credentials", TOKEN) if auth == "named" else auth
    at_home = ops.tool({"connector": name, "url": f"{HOME}/y"})
    stray = ops.tool({"connector": name, **override})

    told = root.patch(f"connectors/{name}", {"auth": auth})["error"]["message"]
    with pytest.raises(Invalid, match=stray):
        plan({"connectors": {name: AT_HOME | {"auth": auth}}}, COMMAND_LINE)

    assert (stray in told, at_home in told) == (True, False)
    ops.tool({"connector": name, "auth": auth, **override}, tool_id=stray)
    assert root.patch(f"connectors/{name}", {"auth": auth}).http_status == 200


def test_a_secret_is_rotated_in_place_and_not_left_at_an_old_address(ops, root):
    name = added(ops, "connectors", AT_HOME | {"auth": TOKEN})
    pinned, path = ops.tool({"connector": name, "url": f"{HOME}/x"}), f"connectors/{name}"
    ops.tool({"connector": name, "url": f"{HOME}:81/x"})

    assert root.patch(path, {"auth": {"token": "second"}}).http_status == 200
    moved = root.patch(path, {"base_url": AWAY, "auth": {"token": "third"}})
    assert pinned in moved["error"]["message"]


def test_narrower_tables_are_not_another_address(ops):
    name = added(ops, "connectors", {"type": "sql", "dsn": "postgresql://db.invalid/shop"})
    ops.tool({"connector": name, "tables": ["sales"]})

    assert ops.apply(connectors={name: {"type": "sql", "dsn_env": "WAREHOUSE_DSN"}}).changes


def test_a_tool_that_lists_a_folder_cannot_be_made_to_read_it(ops, operator):
    path = f"tools/{ops.tool({'type': 'files', 'root': str(FILE_ROOT), 'operation': 'list'})}"

    assert "superuser" in refusal(operator.patch(path, {"transport": {"operation": "read"}}))
    assert operator.patch(path, {"description": "Lists reports."}).http_status == 200


def test_a_mistyped_name_suggests_nothing_of_another_teams(gateway, ops, operator):
    member = Manager.of(gateway, team("add_tool"))
    ways = {
        added(ops, "credentials", TOKEN): lambda name: {"transport": PLAIN | {"auth": name}},
        added(ops, "connectors", AT_HOME): lambda name: {"transport": {"connector": name}},
        ops.agent().name: lambda name: {"transport": {"type": "agent", "agent": name}},
        added(ops, "models", {"base_url": HOME}): lambda name: {"summary_model": name},
        ops.tool(PLAIN): lambda name: {"steps": [{"id": "a", "tool": name}]},
    }

    for name, way in ways.items():
        entry = {"tool_id": unique(), **way(name[:-1])}
        section = "workflows" if "steps" in entry else "tools"
        entry = entry if "steps" in entry else {"transport": PLAIN} | entry
        assert name in operator.post(section, entry)["error"]["message"]
        assert name not in member.post(section, entry)["error"]["message"]


def test_a_team_builds_only_on_tools_and_models_that_it_sees(gateway, ops):
    tool, model = ops.tool(PLAIN), added(ops, "models", {"base_url": HOME})
    rights = [
        ("view_tool", Tool.objects.get(name=tool)),
        ("view_languagemodel", LanguageModel.objects.get(name=model)),
    ]

    for on_objects, status in (((), 400), (rights, 201)):
        member = Manager.of(gateway, team("add_tool", on_objects=on_objects))
        workflow = {"tool_id": unique(), "steps": [{"id": "a", "tool": tool}]}
        assert member.post("workflows", workflow).http_status == status
        assert new_tool(member, PLAIN, summary_model=model).http_status == status


def test_saving_a_tool_quotes_no_policy_that_its_editor_may_not_view(gateway, ops, operator):
    tool = ops.tool(PLAIN)
    agent = ops.agent({"resource": tool, "field_filter": ["salary"]})
    member = Manager.of(gateway, team(on_objects=[("change_tool", Tool.objects.get(name=tool))]))
    narrowed = {"output_schema": {"type": "object", "properties": {"name": {}}}}

    def notes(manager):
        return str(manager.patch(f"tools/{tool}", narrowed, dry_run=True)["notes"])

    assert agent.name in notes(operator)
    assert agent.name not in notes(member)


def test_ops_choose_a_credential_in_the_console_for_where_it_already_goes(gateway, ops):
    credential = added(ops, "credentials", FROM_ENV)
    ops.tool(PLAIN | {"auth": credential})
    operator = Staff(gateway, staff_member("Ops"))
    page, values = operator.add("tools"), {"_name": unique(), "transport.auth": credential}

    assert credential in page.options["transport.auth"]
    assert credential in operator.get("/admin/import/").html
    assert "may not use" in page.submit(values | {"transport.url": f"{AWAY}/x"}).text
    assert "was saved" in page.submit(values | {"transport.url": f"{HOME}/y"}).text
