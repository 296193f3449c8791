import csv
import io
import json
import re
import time
from types import SimpleNamespace

import pytest

from audit import browsing, exporting
from audit.access import Scope
from audit.filters import RecordFilter
from tests.audit.support import LOG, auditor_of, call_entry, trace_url, write
from tests.support.backend import Backend
from tests.support.browser import staff_member
from tests.support.ops import unique
from tests.support.pages import Staff
from tests.support.waiting import eventually


def listed(page):
    return [int(seq) for seq in re.findall(rf"{LOG}(\d+)/change/", page.html)]


def exported(staff, **query):
    return [json.loads(line) for line in staff.get(f"{LOG}export/", **query).html.splitlines()]


@pytest.fixture(scope="module")
def calls(gateway, ops):
    """One trace with a call of each of two teams' tools. The second is denied."""
    backend, trace = Backend(), unique("trace")
    tools = [ops.tool(backend.transport("/")) for _ in range(2)]
    agent = ops.agent(tools[0], {"resource": tools[1], "action": "write"}, acts_for=["user:*"])
    words = ['Blue "Widget" 蓝色', "their words"]
    ours, theirs = (
        gateway.record(agent.call(tool, {"text": text}, trace_id=trace))
        for tool, text in zip(tools, words, strict=True)
    )
    backend.stop()
    return SimpleNamespace(
        ours=ours, theirs=theirs, trace=trace, agent=agent.name, team=auditor_of(gateway, tools[0])
    )


def test_each_filter_and_search_narrows_the_list_and_the_export_alike(auditor, calls):
    ours, theirs, today = calls.ours["seq"], calls.theirs["seq"], calls.ours["at"].date()
    for query, expected in [
        ({}, [ours, theirs]),
        ({"status": "denied"}, [theirs]),
        ({"tool_id": calls.ours["tool_id"]}, [ours]),
        ({"q": 'blue "widget" 蓝'}, [ours]),
        ({"q": "permission_denied"}, [theirs]),
        ({"q": calls.theirs["call_id"].upper()}, [theirs]),
        ({"q": f" {calls.trace} "}, [ours, theirs]),
        ({"q": "100%"}, []),
        ({"user": "nobody"}, []),
        ({"until": calls.ours["at"].isoformat()}, [ours]),
        ({"since": calls.theirs["at"].isoformat()}, [theirs]),
        ({"until": str(today), "status": "success"}, [ours]),
    ]:
        query |= {"agent": calls.agent, "kind": "call"}
        assert listed(auditor.get(LOG, **query)) == expected[::-1], query
        assert [record["seq"] for record in exported(auditor, **query)] == expected, query


@pytest.mark.parametrize("query", [{"since": "soon"}, {"q": "a\0b"}, {"q": "x" * 999}])
def test_a_bad_filter_is_refused_and_not_ignored(auditor, query):
    page = auditor.get(LOG, **query)
    assert (page.status, listed(page)) == (400, [])
    assert auditor.get(f"{LOG}export/", **query).status == 400


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("?before=nonsense", 200),
        ("?before=99999999999999999-999999999999999999", 200),
        ("?since=0001-01-01T00:00%2B14:00&until=9999-12-31", 200),
        (f"{'9' * 30}/change/", 404),
        ("traces/id/a%00b/", 404),
        ("export/?format=xml", 400),
    ],
)
def test_an_odd_address_is_no_server_error(auditor, path, status):
    assert auditor.get(LOG + path).status == status


def test_a_teams_auditor_sees_only_its_tools_on_every_page(auditor, calls):
    team, ours, theirs = calls.team, calls.ours, calls.theirs
    assert listed(team.get(LOG, kind="call")) == [ours["seq"]]
    assert {record["tool_id"] for record in exported(team)} == {ours["tool_id"]}
    for text in (theirs["call_id"], "their words"):
        assert listed(team.get(LOG, q=text)) == []
        assert listed(auditor.get(LOG, q=text, agent=calls.agent)) == [theirs["seq"]]
    for path in ("{}/change/", "traces/step/{}/"):
        assert team.get(LOG + path.format(ours["seq"])).status == 200
        assert team.get(LOG + path.format(theirs["seq"])).status == 404
    assert team.post(f"{LOG}{theirs['seq']}/rerun/", {}).status == 404
    for path in (trace_url(calls.trace), f"{LOG}traces/", "/admin/"):
        html = team.get(path).html
        assert ours["tool_id"] in html
        assert theirs["tool_id"] not in html
    assert theirs["tool_id"] in auditor.get(trace_url(calls.trace)).html
    assert (team.get(f"{LOG}verify/").status, auditor.get(f"{LOG}verify/").status) == (403, 200)


def test_a_new_tool_with_an_old_name_does_not_open_the_old_records(gateway, ops, backend):
    tool = ops.tool(backend.transport("/"))
    old = gateway.record(ops.agent(tool).call(tool))
    ops.remove("tools", tool)
    ops.tool(backend.transport("/"), tool_id=tool)
    new = gateway.record(ops.agent(tool).call(tool))
    assert new["tool_ref"] != old["tool_ref"]
    assert listed(auditor_of(gateway, tool).get(LOG, kind="call")) == [new["seq"]]


def test_staff_without_audit_rights_get_no_page_and_no_menu_entry(gateway, auditor, calls):
    other = Staff(gateway, staff_member())
    for path in ("", "export/", "traces/", "verify/", f"{calls.ours['seq']}/change/"):
        assert other.get(LOG + path).status == 403
    assert LOG not in other.get("/admin/").html
    assert calls.agent not in other.get("/admin/").html
    assert LOG in auditor.get("/admin/").html
    assert "/admin/login/" in gateway.http.get(f"{LOG}export/").headers["Location"]


def test_an_export_is_itself_recorded(gateway, auditor, calls):
    exported(auditor, trace_id=calls.trace, status="cancelled")
    filters = {"status": "cancelled", "trace_id": calls.trace}
    [record] = eventually(
        lambda: [each for each in gateway.records(kind="export") if each["filters"] == filters]
    )
    assert record["author"] == auditor.user.username


@pytest.mark.parametrize("seconds", [0, 60])
@pytest.mark.parametrize("by", ["agent and user", "text", "scope"])
def test_pages_miss_and_repeat_nothing_however_they_are_cut(gateway, monkeypatch, seconds, by):
    for name, value in {"PAGE": 7, "FIRST_WINDOW": 5, "WINDOW": 9, "SECONDS": seconds}.items():
        monkeypatch.setattr(browsing, name, value)
    agent, user, now = unique("agent"), unique("user"), time.time()
    tools = {-1: unique("tool"), -2: unique("tool")}
    # Many share a moment, and some arrive late.
    entries = [call_entry(user=user, at=now - n * 7 % 11) for n in range(60)]
    for n, entry in enumerate(entries):
        if n % 3:
            entry.agent, entry.tool_ref = agent, -1 if n % 4 else -2
            entry.tool_id = tools[entry.tool_ref]
    write(entries)
    scope, query = {
        "agent and user": (Scope(), {"agent": agent, "user": user}),
        "text": (Scope(), {"q": agent, "user": user}),
        "scope": (Scope(tools), {}),
    }[by]
    wanted, found, start = RecordFilter(query), [], None
    assert wanted.is_valid()
    while (page := browsing.page(scope, wanted, start)).next:
        found, start = found + page.records, browsing.Position.read(str(page.next))
    order = [(record.at, record.seq) for record in found + page.records]
    assert order == sorted(
        ((r["at"], r["seq"]) for r in gateway.records(agent=agent)), reverse=True
    )


def test_csv_keeps_what_agents_wrote_as_text(auditor, ops, gateway):
    agent = ops.agent()
    call = {"tool_id": '=HYPERLINK("x")', "arguments": {"text": 'a,"b"\n中'}}
    [reply] = agent.post("/api/v1/calls", {"calls": [call]})["results"]
    gateway.record(reply)
    text = auditor.get(f"{LOG}export/", format="csv", agent=agent.name, kind="call").html
    [row] = csv.DictReader(io.StringIO(text))
    assert text.startswith("\ufeff")
    assert row["tool_id"] == "'" + call["tool_id"]
    assert json.loads(row["arguments"]) == call["arguments"]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@a", " =1", "\t1", "＝1", "'a")),
        *((text, f"'{text}") for text in ("00123", "12e3", "1.10")),
        (123456789012345678, "'123456789012345678"),
        *((value, str(value)) for value in (42, "order_query", "e2")),
        (None, ""),
    ],
)
def test_no_cell_becomes_a_formula_or_loses_digits(value, cell):
    assert exporting.cell(value) == cell


def test_console_pages_forbid_inline_scripts_and_other_origins(gateway):
    policy = gateway.http.get("/admin/login/").headers["Content-Security-Policy"]
    rules = dict(rule.strip().split(" ", 1) for rule in policy.split(";"))
    assert rules["default-src"] == rules["form-action"] == "'self'"
    assert "inline" not in rules["script-src"]
