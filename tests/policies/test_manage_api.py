import pytest

from tests.support.backend import Answer
from tests.support.gateway import Agent
from tests.support.ops import unique
from tests.support.staff import Manager
from tests.support.waiting import at_once, eventually

NOWHERE = {"type": "http", "url": "http://backend.invalid/x"}


def test_a_tool_an_agent_and_a_policy_made_through_the_api_work_at_once(gateway, operator, backend):
    name = unique()
    tool = {"tool_id": name, "transport": backend.transport("/", {"ok": 1}, method="POST")}
    policy = {"principals": f"agent:{name}", "permissions": {"resource": name, "action": "write"}}

    made = operator.post("tools", tool)
    operator.post("agents/", {"name": name})
    operator.post("policies", {"name": name, **policy})
    key = operator.post(f"agents/{name}/keys")

    assert (made.http_status, made["tool_id"], made["state"]["action"]) == (201, name, "write")
    assert any("write" in note for note in made["notes"])
    assert Agent(gateway, name, key["key"]).call(name)["data"] == {"ok": 1}
    [record] = eventually(lambda: gateway.records(kind="config", tool_id=name))
    assert (record["author"], record["before"]) == (operator.user.username, None)
    assert record["after"]["transport"]["method"] == "POST"


@pytest.mark.parametrize(
    ("section", "key", "entry", "patch"),
    [
        ("credentials", "name", {"type": "api_token", "token": "hush-1"}, {"header": "X-Key"}),
        (
            "connectors",
            "name",
            {"type": "http", "base_url": "http://a.invalid"},
            {"max_retries": 1},
        ),
        ("models", "name", {"base_url": "http://a.invalid/v1"}, {"model": "small"}),
        ("agents", "name", {}, {"description": "改"}),
        ("users", "id", {}, {"groups": ["nobody_names_this"]}),
        ("tools", "tool_id", {"transport": NOWHERE}, {"description": "New."}),
        (
            "policies",
            "name",
            {"principals": ["agent:none"], "permissions": []},
            {"mode": "enforce"},
        ),
    ],
)
def test_each_section_is_added_read_changed_and_deleted(operator, section, key, entry, patch):
    name = unique() + ("/v1" if section in ("models", "users", "policies") else "")
    path = f"{section}/{name}"

    assert operator.post(section, {key: name, **entry}).http_status == 201
    assert operator.post(section, {key: name, **entry}).outcome == (409, "conflict")
    assert operator.patch(path, patch).items() >= patch.items()
    read = operator.get(f"{path}/")
    assert "hush-1" not in read.response.text
    assert operator.send("PUT", path, read) == read | {"notes": []}
    assert operator.get(section, q=name)["results"] == [read]
    assert operator.send("DELETE", path) == 204
    assert operator.get(path).outcome == (404, "not_found")


def test_workflows_and_tools_are_listed_apart(ops, operator):
    tool, flow = ops.tool(NOWHERE), unique()

    made = operator.post("workflows", {"tool_id": flow, "steps": [{"id": "a", "tool": tool}]})

    assert made.http_status == 201
    assert operator.get(f"workflows/{flow}").http_status == 200
    assert operator.get(f"tools/{flow}").http_status == 404
    assert operator.send("DELETE", f"tools/{tool}").http_status == 400


def test_a_secret_that_is_sent_back_as_stars_is_kept(ops, operator, backend):
    auth = {"type": "api_token", "token": "hush-2"}
    tool = ops.tool(backend.transport(auth=auth))

    read = operator.get(f"tools/{tool}")
    operator.send("PUT", f"tools/{tool}", read | {"description": "Changed."})
    ops.agent(tool).call(tool)

    assert read["transport"]["auth"]["token"] == "********"
    assert backend.received[0].headers["Authorization"] == "Bearer hush-2"


def test_patches_made_at_once_are_all_kept_and_null_removes_a_key(ops, operator):
    tool = ops.tool(NOWHERE, hints={"500": "Wait."})

    at_once(4, lambda n: operator.patch(f"tools/{tool}", {"hints": {f"40{n}": "Stop."}}))
    hints = operator.patch(f"tools/{tool}", {"hints": {"500": None}})["hints"]

    assert sorted(hints) == ["400", "401", "402", "403"]


def test_a_mistake_is_refused_with_its_place(operator):
    reply = operator.post("tools", {"tool_id": "x", "transport": NOWHERE | {"metod": "GET"}})

    assert reply.outcome == (400, "invalid_request")
    [problem] = reply["error"]["details"]
    assert problem["place"] == "tools.x.transport.metod"
    assert "'method'" in problem["message"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "tools", b"{", 400),
        ("POST", "tools", b"[]", 400),
        ("POST", "tools", b"", 400),
        ("POST", "tools", b'{"tool_id": {}}', 400),
        ("POST", "tools", b'{"tool_id": "a", "x":' + b"[" * 300 + b"]" * 300 + b"}", 400),
        ("POST", "policies", b'{"name": "a\\u0000", "principals": "*", "permissions": []}', 400),
        ("POST", "agents", b'{"name": "\\ud800"}', 400),
        ("GET", "tools/a%00b", None, 404),
        ("GET", "tools?limit=0", None, 400),
        ("GET", "calls?agent=%00", None, 400),
        ("GET", "calls?after=soon", None, 400),
        ("GET", "calls?staus=denied", None, 400),
        ("GET", f"calls/{'0' * 32}", None, 404),
        ("GET", "traces/none", None, 404),
        ("POST", f"approvals/{'0' * 32}/approve", None, 404),
        ("POST", "calls", None, 405),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_what_is_wrong(root, method, path, body, status):
    reply = root.send(method, path, body)

    assert reply.http_status == status
    assert reply["error"]["message"]


def test_half_a_surrogate_pair_in_a_name_is_stored_as_text(operator):
    assert operator.post("users", {"id": unique() + "\ud800"})["id"].endswith("\ufffd")


def test_an_entry_cannot_be_renamed(ops, operator):
    tool = ops.tool(NOWHERE)

    assert "renamed" in operator.patch(f"tools/{tool}", {"tool_id": "other"})["error"]["message"]


def test_only_a_token_of_active_staff_opens_the_api(gateway, ops):
    member, agent = Manager.of(gateway, "Auditor"), ops.agent()
    assert member.get("tools", limit=1).http_status == 200

    member.user.is_active = False
    member.user.save()

    assert member.get("tools").outcome == (401, "unauthenticated")
    assert Manager(gateway, agent.key).get("tools").http_status == 401
    assert agent.get("/api/v1/manage/tools").http_status == 401


def test_lists_come_in_pages(ops, auditor):
    prefix = unique()
    ops.apply(users=[{"id": f"{prefix}_{number}"} for number in range(5)])

    assert [user["id"][-1] for user in every(auditor, "users", q=prefix)] == list("01234")


def test_a_revoked_key_stops_working_and_is_never_shown_again(gateway, ops, operator):
    name = ops.agent().name
    issued = operator.post(f"agents/{name}/keys", {"expires_at": "2999-01-01T00:00:00Z"})
    agent = Agent(gateway, name, issued["key"])
    assert agent.get("/api/v1/tools").http_status == 200

    assert operator.send("DELETE", f"agents/{name}/keys/{issued['id']}") == 204

    assert agent.get("/api/v1/tools").http_status == 401
    listed = operator.get(f"agents/{name}/keys")
    assert listed["results"][-1]["revoked_at"]
    assert issued["key"] not in listed.response.text
    past = {"expires_at": "2001-01-01T00:00:00Z"}
    assert operator.post(f"agents/{name}/keys", past).http_status == 400


def test_a_tripped_breaker_holds_calls_until_it_is_reset(ops, operator, auditor, backend):
    tool = ops.tool(backend.transport())
    agent, path = ops.agent(tool), f"breakers/tool/{tool}"

    assert auditor.post(f"{path}/trip").http_status == 403
    assert operator.post(f"{path}/trip")["state"] == "open"
    assert agent.call(tool).outcome == (503, "circuit_open")
    assert f"tool/{tool}" in [each["backend"] for each in auditor.get("breakers")["results"]]
    operator.post(f"{path}/reset")
    assert agent.call(tool).outcome == (200, "success")


def test_calls_and_traces_are_listed_masked_with_those_still_open(gateway, ops, auditor, backend):
    read = ops.tool(backend.transport("/", {"ok": 1}, {"ok": 2}, Answer(status=404)))
    write = ops.tool(backend.transport("/write", method="POST"))
    agent = ops.agent(read, {"resource": write, "action": "write", "approval": True})
    session = agent.session()
    made = [agent.call(read), session.call(read), session.call(read)]
    made.append(session.call(write, {"password": "hush-3"}))
    gateway.record(made[2])

    def ids(**query):
        return [call["call_id"] for call in every(auditor, "calls", agent=agent.name, **query)]

    assert ids() == [reply["call_id"] for reply in reversed(made)]
    assert ids(status="error") == [made[2]["call_id"]]
    assert ids(status="awaiting_approval") == ids(tool=write) == [made[3]["call_id"]]
    assert auditor.get(f"calls/{made[0]['call_id']}")["result"] == {"ok": 1}
    assert auditor.get(f"calls/{made[3]['call_id']}")["arguments"] == {"password": "[masked]"}
    traces = every(auditor, "traces", agent=agent.name)
    assert [(trace["calls"], trace["failures"]) for trace in traces] == [(2, 1), (1, 0)]
    trace = auditor.get(f"traces/{made[1]['trace_id']}")
    assert [record["kind"] for record in trace["records"]][:3] == ["session", "call", "call"]
    assert [call["call_id"] for call in trace["open"]] == [made[3]["call_id"]]


def every(manager, path, **query):
    page = manager.get(path, limit=2, **query)
    results = page["results"]
    while page["next"]:
        page = manager.get(page["next"])
        results += page["results"]
    return results
