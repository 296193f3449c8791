import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from executor.config.merging import merge
from executor.switches import switch
from registry.importers.base import Offered
from registry.importers.naming import tool_ids
from registry.models import Tool
from tests.imports.documents import INTEGER, STRING, body, described, one, parameter, ref
from tests.support.waiting import eventually


def gets(*names, **operation):
    return described({f"/{name}": {"get": {"operationId": name, **operation}} for name in names})


def test_the_command_imports_and_a_second_run_changes_nothing(gateway, api):
    api.load(gets("a"), "--dry-run")
    assert (api.connector, api.tools) == (None, {})

    arguments = (api.folder / "api.yaml", "--connector", api.name, "--base-url", api.backend.url)
    assert f"create tools.{api.name}_a (GET /a)" in gateway.run("import-openapi", *arguments).stdout

    assert api.load(gets("a")) == "0 created, 0 updated, 1 unchanged, 0 deleted, 0 skipped.\n"
    assert len(eventually(lambda: gateway.records(kind="config", tool_id=f"{api.name}_a"))) == 1


def test_importing_again_shows_the_differences_and_keeps_edits(api):
    api.load(one("get", summary="Old", parameters=[parameter("q", required=True)]))
    schema = api.tools["op"]["input_schema"]
    schema["properties"]["q"]["maxLength"] = 5
    api.edit("op", description="Ours", lane="inline", input_schema=schema | {"required": []})
    parameters = [parameter("q", required=True), parameter("n", schema=INTEGER, required=True)]
    newer = one("get", summary="New", parameters=parameters)

    printed = api.load(newer)

    tool = api.tools["op"]
    assert (tool["name"], tool["description"], tool["lane"]) == ("New", "Ours", "inline")
    assert tool["input_schema"]["properties"] == {"q": STRING | {"maxLength": 5}, "n": INTEGER}
    assert tool["input_schema"]["required"] == ["n"]
    assert 'name: "Old" becomes "New"' in printed
    assert "input_schema.properties.n: added" in printed
    assert 'description: your edit is kept; the source has "New"' in printed

    api.load(newer, "--overwrite")
    assert (api.tools["op"]["description"], api.tools["op"]["lane"]) == ("New", "inline")


def test_a_vanished_operation_is_reported_and_deleted_only_when_asked(api):
    api.load(gets("a", "b"))

    assert f"vanished tools.{api.name}_b" in api.load(gets("a"))
    assert list(api.tools) == ["a", "b"]
    api.load(gets("a"), "--prune")
    assert list(api.tools) == ["a"]


def test_a_tool_that_ops_deleted_stays_away_until_it_is_named(api, ops):
    api.load(gets("a", "b"))
    ops.remove("tools", f"{api.name}_b")

    assert f"left out tools.{api.name}_b" in api.load(gets("a", "b"))
    assert list(api.tools) == ["a"]
    api.load(gets("a", "b"), "--only", "GET /b")
    assert list(api.tools) == ["a", "b"]


def test_only_picks_operations_and_refuses_a_pattern_that_matches_none(api):
    api.load(gets("orders", "order", "users"), "--only", "*_order*")

    assert list(api.tools) == ["order", "orders"]
    with pytest.raises(CommandError, match="matches 'GET /user'"):
        api.load(gets("users"), "--only", "GET /user")


def test_an_id_outlives_a_new_operation_id_or_a_new_path(api):
    api.load(one("get", "/a"))

    api.load(one("get", "/b"))
    api.load(one("get", "/b", operationId="renamed"))

    assert {name: tool["transport"]["path"] for name, tool in api.tools.items()} == {"op": "/b"}


def test_a_bad_operation_is_named_with_its_reason_and_blocks_no_other(api, ops, backend):
    ops.tool(backend.transport(), tool_id=f"{api.name}_taken")
    description = gets("good", "taken")
    description["paths"] |= {
        "/broken": {"post": {"requestBody": body(ref("Missing"))}},
        "/moved": {"$ref": "//["},
        "/header": {"get": {"parameters": [parameter("not a name", "header")]}},
        "/odd": {"trace": {}, "get": "text", "put": {"parameters": [{"in": "query"}]}},
        "/output": {"get": {"responses": {"200": body(ref("Missing"))}}},
    }

    printed = api.load(description)

    assert list(api.tools) == ["get_output", "good", "taken"]
    assert "connector" not in api.tools["taken"]["transport"]
    for told in (
        "POST /broken: The reference #/components/schemas/Missing leads nowhere.",
        "GET /header: transport.parameters.not a name: 'not a name' is not a header name.",
        f"GET /taken: Its id, {api.name}_taken, belongs to a tool of another connector.",
        "/moved: The reference //[ is not a URL.",
        "TRACE /odd: The gateway does not send TRACE requests.",
        "GET /odd: It is not a mapping.",
        "PUT /odd: One of its parameters has no name.",
    ):
        assert f"skipped {told}" in printed


def test_an_operation_that_breaks_is_not_pruned(api):
    api.load(one())

    api.load(one(requestBody=body(ref("Missing"))), "--prune")

    assert list(api.tools) == ["op"]


def test_importing_grants_nothing_through_a_tag(api, ops):
    agent = ops.agent(f"tag:{api.name}", "tag:reports", f"tag:{api.name}/billing")
    api.load(gets("a", tags=["reports", api.name]))
    api.load(gets("a", tags=["billing"]))

    printed = api.load(gets("b", tags=["billing"]))

    assert agent.get("/api/v1/tools")["results"] == []
    assert not any(agent.call(f"{api.name}_{name}").http_status == 200 for name in "ab")
    assert f"It starts switched off, since {agent.name}#3 allows its tag." in printed
    switch(Tool.objects.get(name=f"{api.name}_b"), "tests", off=False)
    assert agent.call(f"{api.name}_b").outcome == (200, "success")


def test_a_rule_that_already_names_new_tools_is_pointed_out(api):
    assert f"The rule {api.agent.name}#1 already names 2 of" in api.load(gets("a", "b"))


@given(st.lists(st.text("ab/ 订", max_size=3) | st.text("ab", min_size=130), max_size=8))
def test_ids_are_valid_distinct_and_independent_of_order(names):
    offered = [Offered(f"GET /{number}", name, {}) for number, name in enumerate(names)]

    ids = tool_ids("api", offered, {})

    assert ids == tool_ids("api", offered[::-1], {})
    assert len(set(ids.values())) == len(names)
    assert all(
        each.startswith("api_") and each.isascii() and len(each) <= 128 for each in ids.values()
    )


DOCUMENTS = st.recursive(
    st.integers(0, 2), lambda inner: st.dictionaries(st.sampled_from("abc"), inner)
)


@given(DOCUMENTS, DOCUMENTS, DOCUMENTS)
def test_a_merge_takes_a_lone_change_and_settles_at_once(base, ours, theirs):
    merged, _ = merge(base, ours, theirs)

    assert merge(base, base, theirs) == (theirs, [])
    assert merge(base, ours, base) == (ours, [])
    assert merge(base, merged, theirs)[0] == merged
