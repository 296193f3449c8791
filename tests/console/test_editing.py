"""Adding, changing and deleting configuration in forms."""

import pytest

from executor import switches
from executor.admin.pages import row_url
from registry.models import Credential, Tool
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.pages import row_of
from tests.support.waiting import at_once, eventually

SECRET = "tr0ub4dor-and-3"


def new_credential(admin, **values):
    name = unique("credential")
    page = admin.add("credentials").choose({"_name": name, "type": "api_token"})
    return name, page.submit({"token.secret": SECRET} | values)


def test_a_saved_entry_is_recorded_with_its_author(admin, gateway, backend):
    tool_id = unique("tool")
    values = {"_name": tool_id, "transport.url": backend.url, "transport.method": "POST"}
    page = admin.add("tools").submit(values | {"tags": "a\r\n\r\n b ", "timeout_seconds": "2.5"})
    assert row_of("tools", tool_id).document() == {
        "tool_id": tool_id,
        "tags": ["a", "b"],
        "timeout_seconds": 2.5,
        "transport": {"type": "http", "method": "POST", "url": backend.url},
    }
    assert "is a write" in page.text
    [record] = eventually(lambda: gateway.records(kind="config", tool_id=tool_id))
    assert record["author"] == admin.user.username


@pytest.mark.parametrize(
    ("field", "typed", "words"),
    [
        ("_name", "", "required"),
        ("_name", "two words", "letters, digits"),
        ("transport.url", "orders.internal", "full URL"),
        ("transport.max_retries", "many", "not a number"),
        ("transport.max_retries", "6", "less than or equal to 5"),
        ("transport.breaker.failures", "0", "greater than or equal to 1"),
        ("transport.auth", "no_such_credential", "no credential"),
        ("input_schema", "type: object\n  a: [", "line 2"),
        ("input_schema", '{"properties": {"a": {"type": "strng"}}}', "properties.a.type: Unknown"),
        ("lock", "nothing.here", "nothing"),
    ],
)
def test_a_problem_stands_beside_its_field_and_what_was_typed_stays(
    admin, backend, field, typed, words
):
    tool_id = unique("tool")
    page = admin.add("tools").submit({"_name": tool_id, "transport.url": backend.url, field: typed})
    assert list(page.errors) == [field]
    assert words in page.errors[field][0]
    assert page.values[field] == [typed.replace("\n", "\r\n")]
    assert not Tool.objects.filter(name=tool_id).exists()


def test_a_credential_shows_only_the_fields_of_its_type(admin):
    def fields(kind):
        page = admin.add("credentials").choose({"type": kind})
        return {name for name in page.values if not name.startswith(("_", "csrf"))}

    assert fields("basic_auth") == {"type", "username", "password.secret", "password_env"}
    assert fields("api_token") == {"type", "token.secret", "token_env", "header", "prefix", "query"}


def test_changing_a_credentials_type_drops_the_old_fields_and_secret(admin):
    name, page = new_credential(admin, header="X-Key")
    page.choose({"type": "basic_auth"}).submit({"username": "bot", "password.secret": "new"})
    stored = row_of("credentials", name).document_with_secrets()
    assert stored == {"type": "basic_auth", "username": "bot", "password": "new"}


def test_a_secret_is_in_no_page_and_a_blank_keeps_it(admin):
    name, refused = new_credential(admin, header="not a header")
    assert list(refused.errors) == ["header"]
    saved = refused.submit({"header": "X-Key"})
    changed = saved.submit({"header": "X-Other"})
    assert row_of("credentials", name).secrets() == {("token",): SECRET}
    listed = admin.get("/admin/registry/credential/", q=name)
    assert name in listed.text
    assert not [page.url for page in (refused, saved, changed, listed) if SECRET in page.html]


def test_a_secret_can_be_replaced_and_removed(admin):
    name, page = new_credential(admin)
    page = page.submit({"token.secret": "rotated"})
    assert row_of("credentials", name).secrets() == {("token",): "rotated"}
    assert "Give either" in page.submit({"token_env": "SOME_TOKEN"}).text
    page.submit({"token_env": "SOME_TOKEN", "token.remove": "on"})
    assert row_of("credentials", name).document_with_secrets() == {
        "type": "api_token",
        "token_env": "SOME_TOKEN",
    }


def test_a_secret_is_not_shown_in_another_types_field_of_the_same_key(admin):
    page = admin.add("connectors").choose({"type": "queue"})
    page = page.choose({"type": "graphql", "url.secret": f"redis://:{SECRET}@127.0.0.1:1"})
    assert page.values["url"] == [""]
    assert SECRET not in page.html


def test_a_tool_on_a_connector_stores_only_its_own_settings(admin, ops, backend):
    connector, tool_id = unique("connector"), unique("tool")
    ops.apply(connectors={connector: {"type": "http", "base_url": backend.url, "max_retries": 0}})
    page = admin.add("tools").choose({"_name": tool_id, "transport.connector": connector})
    assert f'placeholder="{backend.url}"' in page.html
    page.submit({"transport.path": "/x", "transport.breaker.failures": "3"})
    stored = row_of("tools", tool_id).document()["transport"]
    assert stored == {"connector": connector, "path": "/x", "breaker": {"failures": 3}}


def test_adding_never_replaces_an_entry(admin):
    name, _ = new_credential(admin)
    _, page = new_credential(admin, **{"_name": name, "token.secret": "other"})
    assert page.errors == {"_name": ["This name is taken."]}
    assert row_of("credentials", name).secrets() == {("token",): SECRET}


def test_of_several_who_save_at_once_only_one_succeeds(admin, ops):
    name = unique("user")

    def save_four_times(page):
        at_once(4, lambda _: page.submit({"_name": name, "groups": unique()}))

    def records():
        return [each for each in ops.gateway.records(kind="config") if each["name"] == name]

    save_four_times(admin.add("users"))
    save_four_times(admin.open("users", name))
    eventually(lambda: len(records()) > 1)
    assert [record["status"] for record in records()] == ["created", "changed"]


def test_a_stale_form_shows_both_changes_before_it_saves(admin, ops, backend):
    tool_id = ops.tool(backend.transport(), name="old")
    mine = admin.open("tools", tool_id)
    ops.tool(backend.transport(max_retries=0), tool_id=tool_id, name="theirs", tags=["new"])
    theirs = row_of("tools", tool_id).spec

    page = mine.submit({"name": "mine", "resource": "crm://mine/x"})
    assert row_of("tools", tool_id).spec == theirs
    assert "Someone else changed this" in page.text
    assert list(page.warnings) == ["name"]
    assert '"theirs"' in page.warnings["name"][0]

    page.submit()
    stored = row_of("tools", tool_id).document()
    assert (stored["name"], stored["resource"], stored["tags"]) == ("mine", "crm://mine/x", ["new"])
    assert stored["transport"]["max_retries"] == 0


def test_a_kill_switch_neither_makes_a_form_stale_nor_is_undone_by_it(admin, ops, backend):
    tool_id = ops.tool(backend.transport())
    page = admin.open("tools", tool_id)
    switches.switch(row_of("tools", tool_id), "tests", off=True)
    assert "was saved" in page.submit({"name": "new"}).text
    assert row_of("tools", tool_id).switched_off


def test_a_form_that_forgot_what_it_showed_does_not_save(admin):
    (name, page), (_, other) = new_credential(admin), new_credential(admin)
    for memory in ("", other.values["_memory"]):
        assert "had expired" in page.submit({"header": "X-New", "_memory": memory}).text
    assert "header" not in row_of("credentials", name).document()


def test_rules_are_added_and_removed_and_each_keeps_its_own_values(admin, ops, backend):
    tool_id = ops.tool(backend.transport())
    window = {"days": ["sat"], "from": "22:00", "to": "06:00"}
    agent = ops.agent({"resource": tool_id, "max_rows": 1}, {"resource": tool_id, "window": window})
    page = admin.open("policies", agent.name).submit({}, "_remove", "permissions.0")
    page = page.submit({}, "_add", "permissions")
    assert len(row_of("policies", agent.name).rules) == 2

    page = page.submit(
        {"permissions.2.resource": "nothing_" + tool_id, "permissions.2.rate_limit": "x"}
    )
    assert list(page.errors) == ["permissions.2.rate_limit"]
    page = page.submit({"permissions.2.rate_limit": "", "permissions.2.allowed": ""})
    assert row_of("policies", agent.name).document()["permissions"] == [
        {"resource": [tool_id], "window": window},
        {"resource": ["nothing_" + tool_id], "allowed": False},
    ]
    assert "matches no tool" in page.warnings["permissions.1.resource"][0]


def test_unticking_every_day_does_not_open_the_window_to_all(admin, ops):
    agent = ops.agent({"resource": unique(), "window": {"days": ["sat"]}})
    page = admin.open("policies", agent.name).submit({"permissions.0.window.days": ""})
    assert list(page.errors) == ["permissions.0.window.days"]


def test_a_change_of_outcome_is_shown_and_confirmed_before_it_is_saved(
    admin, gateway, ops, backend
):
    tool_id = ops.tool(backend.transport())
    agent = ops.agent(tool_id)
    gateway.record(agent.call(tool_id))
    page = admin.open("policies", agent.name).submit({"description": "harmless"})
    assert "was saved" in page.text

    page = page.submit({"permissions.0.approval": "on"})
    assert f"1 {agent.name} {tool_id} Allowed Needs approval" in page.text
    # A change made after the preview gets a preview of its own.
    page = page.submit({"permissions.0.allowed": ""}, "_confirm", page.buttons["_confirm"])
    assert "Allowed Denied" in page.text
    assert agent.call(tool_id).outcome == (200, "success")

    page.submit({}, "_confirm", page.buttons["_confirm"])
    assert agent.call(tool_id).outcome == (404, "unknown_tool")


def test_what_is_in_use_cannot_be_deleted(admin, ops, backend):
    name, _ = new_credential(admin)
    tool_id = ops.tool(backend.transport(auth=name))
    address = row_url(row_of("credentials", name), "delete")
    assert tool_id in admin.post(address, {}).text
    assert Credential.objects.filter(name=name).exists()
    admin.post(row_url(row_of("tools", tool_id), "delete"), {})
    assert "was deleted" in admin.post(address, {}).text
    assert not Credential.objects.filter(name=name).exists()


def test_a_tool_and_a_model_of_one_name_each_show_their_own_lost_calls(admin, ops, backend):
    name = ops.tool(backend.transport())
    ops.apply(models={name: {"base_url": backend.url}})
    backend.on("/chat/completions", {"choices": [{"message": {"content": "Hi."}}]})
    agent = ops.agent(name, f"model://{name}")
    agent.call(name)
    agent.post("/v1/chat/completions", {"model": name, "messages": [{"role": "user"}]})
    eventually(lambda: len(ops.gateway.records(agent=agent.name, status="success")) == 2)

    for section, lost in (("tools", name), ("models", f"model://{name}")):
        assert f"1 {agent.name} {lost} Allowed Denied" in admin.open(section, name, "delete").text


def test_a_connection_is_tested_as_the_form_has_it_and_nothing_is_saved(admin, backend):
    credential, _ = new_credential(admin)
    backend.on("/down", Answer({"echo": SECRET}, 401))
    page = admin.add("connectors").choose({"_name": unique("connector"), "type": "http"})
    page = page.submit({"base_url": backend.url, "auth": credential}, "_test")
    assert 'id="probe" class="c-note c-good"' in page.html
    assert backend.received[0].headers["Authorization"] == f"Bearer {SECRET}"
    page = page.submit({"health_path": "/down"}, "_test")
    assert 'id="probe" class="c-note c-bad"' in page.html
    assert SECRET not in page.html
    assert "was saved" in page.submit().text


def test_a_workflow_does_not_open_as_a_tool(admin, ops, backend):
    tool_id, workflow = ops.tool(backend.transport()), unique("workflow")
    ops.apply(workflows=[{"tool_id": workflow, "steps": [{"id": "a", "tool": tool_id}]}])
    assert admin.get(row_url(Tool.objects.get(name=tool_id))).status == 200
    assert admin.get(row_url(Tool.objects.get(name=workflow))).status == 404
    page = admin.add("tools").submit({"_name": workflow, "transport.url": backend.url})
    assert page.errors == {"_name": ["This name is taken."]}


@pytest.mark.parametrize(
    "path",
    [
        "registry/tool/?connector=%00",
        "executor/approval/?agent=%00",
        "executor/unknownwrite/%00/delete/",
        "auth/user/?username=%00",
        "registry/tool/x/change/",
        f"registry/tool/{'9' * 30}/try/",
        "registry/connector/breakers/?page=x",
        "policies/policy/add/?agent=x&tool=x",
        "policies/policy/explain/?agent=x&tool=x&arguments=[",
        "policies/policy/matrix/?page=-1&agents_page=x",
    ],
)
def test_a_senseless_address_is_no_server_error(admin, path):
    assert admin.get(f"/admin/{path}").status in (200, 400, 404)


@pytest.mark.parametrize(
    ("path", "offered", "hidden"),
    [
        ("registry/tool/", "switched_off__exact", "sealed_secrets__startswith"),
        ("executor/approval/", "agent", "sealed_secrets__startswith"),
        ("executor/unknownwrite/", "tool_id", "status_url__contains"),
        ("executor/workflowrun/", "call__tool_id", "progress_json__contains"),
    ],
)
def test_a_list_is_filtered_only_by_the_columns_that_it_offers(admin, path, offered, hidden):
    statuses = [admin.get(f"/admin/{path}?{lookup}=1").status for lookup in (offered, hidden)]
    assert statuses == [200, 400]
