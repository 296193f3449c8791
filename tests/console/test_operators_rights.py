"""What teams and auditors may see and do in the operators' pages."""

from types import SimpleNamespace

import pytest

from executor import breakers
from executor.admin.pages import row_url
from tests.support.ops import unique
from tests.support.pages import row_of
from tests.support.staff import team


@pytest.fixture
def things(ops, backend):
    """Someone else's."""
    credential = unique("credential")
    ops.apply(credentials={credential: {"type": "api_token", "token": "their-token"}})
    tool_id = ops.tool(backend.transport(auth=credential))
    agent = ops.agent(tool_id).name
    return SimpleNamespace(credentials=credential, tools=tool_id, agents=agent, policies=agent)


def test_a_team_sees_and_edits_only_its_own_tools_and_credentials(staff, things, backend):
    member, credential, tool_id = staff(team("add_tool", "add_credential")), unique(), unique()
    member.add("credentials").choose({"type": "api_token"}).submit(
        {"_name": credential, "token.secret": "x1"}
    )
    page = member.add("tools")
    assert page.options["transport.auth"] == ["", credential, "(inline)"]
    values = {
        "_name": tool_id,
        "transport.url": f"{backend.url}/mine",
        "transport.auth": things.credentials,
    }
    for button in ("_test", "_save"):
        assert "may not use" in page.submit(values, button).errors["transport.auth"][0]
    assert not backend.received
    assert (
        "was saved"
        in page.submit(values | {"transport.auth": credential}).submit({"name": "x"}).text
    )

    for section, model, own in (
        ("tools", "tool", tool_id),
        ("credentials", "credential", credential),
    ):
        listed, theirs = member.get(f"/admin/registry/{model}/").text, getattr(things, section)
        assert own in listed
        assert theirs not in listed
        for view in ("change", "delete"):
            assert member.open(section, theirs, view).status == 404
            assert member.post(row_url(row_of(section, theirs), view), {}).status == 404
    assert member.get("/admin/policies/policy/targets/").text == f'{{"names": ["{tool_id}"]}}'
    assert things.tools not in member.get("/admin/registry/connector/breakers/").text
    for path in ("agent/", "policy/", "policy/matrix/", "policy/explain/", "policy/grant/"):
        assert member.get(f"/admin/policies/{path}").status == 403


def test_trying_needs_the_right_to_change_the_agent(staff, things, backend):
    tool, agent = row_of("tools", things.tools), row_of("agents", things.agents)
    values = {"agent": agent.name, "attempt": "1"}
    for right, calls in (("view_agent", 0), ("change_agent", 1)):
        member = staff(on_objects=[("view_tool", tool), (right, agent)])
        member.post(row_url(tool, "try"), values)
        assert len(backend.received) == calls


def test_audit_only_needs_the_right_to_change_policies(staff, things):
    agent = row_of("agents", things.agents)
    owner, address = staff(on_objects=[("change_agent", agent)]), row_url(agent, "audit_only")
    assert owner.post(address, {"hours": "1"}).status == 403
    assert "is audit-only" in staff("Ops").post(address, {"hours": "1"}).text
    assert "enforced again" in owner.post(address, {"hours": "0"}).text


def test_an_auditor_reads_everything_and_changes_nothing(staff, things, backend):
    def stored():
        revisions = [row_of(section, name).revision for section, name in vars(things).items()]
        return revisions, list(row_of("agents", things.agents).keys.values_list("revoked_at"))

    auditor, before = staff("Auditor"), stored()
    tool, agent = row_of("tools", things.tools), row_of("agents", things.agents)
    for section, name in vars(things).items():
        page = auditor.open(section, name)
        assert (page.status, page.buttons.get("_save")) == (200, None)
        assert "their-token" not in page.html
        refused = [page.submit(), page.submit({}, "_test"), auditor.add(section)]
        refused.append(auditor.post(row_url(row_of(section, name), "delete"), {}))
        assert [each.status for each in refused] == [403] * 4
    values = {"state": "off", "hours": "1", "key": agent.keys.get().pk, "trip": f"tool/{tool.name}"}
    buttons = [
        row_url(agent, each)
        for each in ("switch", "resume", "audit_only", "issue_key", "revoke_key")
    ]
    for address in (*buttons, row_url(tool, "switch"), "/admin/registry/connector/breakers/"):
        assert auditor.post(address, values).status == 403
    auditor.post(row_url(tool, "try"), {"agent": agent.name, "attempt": "1"})
    assert (stored(), backend.received) == (before, [])
    assert breakers.breaker(f"tool/{tool.name}").state == "closed"
    assert (
        "Yes, it would run"
        in auditor.get("/admin/policies/policy/explain/", agent=agent.name, tool=tool.name).text
    )
