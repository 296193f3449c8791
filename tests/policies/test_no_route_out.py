"""Marked values are put in filtered fields, and looked for on every route out."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.chat.scripted import Calls, Model, Talk, says
from tests.support.backend import Answer, Backend
from tests.support.ops import unique

MARK, KEPT = "marked-7f3a", "kept-91c2"
FILTER = ["status", "items.sku", "owner.name"]
# Names that are close to those that stay, or are those names at another level.
NEAR_NAMES = st.sampled_from(["phone", "Status", "status ", "items.sku", "sku", "name", "", MARK])

hidden = st.recursive(
    st.just(MARK),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2)
        | st.dictionaries(NEAR_NAMES, inner, min_size=1, max_size=2)
    ),
    max_leaves=3,
)


def beside(kept):
    others = NEAR_NAMES.filter(lambda name: name not in kept)
    return st.builds(
        dict.__or__, st.dictionaries(others, hidden, min_size=1), st.fixed_dictionaries(kept)
    )


item = beside({"sku": st.just(KEPT)})
record = beside(
    {
        "status": st.just(KEPT),
        "items": st.lists(item | st.just(MARK) | st.lists(item, max_size=2), max_size=3),
        "owner": beside({"name": st.just(KEPT)}) | st.just(MARK),
    }
)
results = record | st.lists(record, min_size=1, max_size=3)


class Routes:
    def __init__(self, ops, backend, model):
        self.ops, self.backend, self.model = ops, backend, model
        told = {"summary": "{status} {phone} {owner} {0.phone}"}
        self.read = ops.tool(backend.transport("/ok"), **told)
        self.inline = ops.tool(backend.transport("/ok"), lane="inline", **told)
        self.write = ops.tool(backend.transport("/ok", method="POST"), **told)
        self.failing = ops.tool(backend.transport("/fails"))
        self.text = ops.tool(backend.transport("/text"))
        self.job = ops.tool(backend.transport("/job", **{"async": "sse"}))
        self.workflow = unique("workflow")
        ops.apply(workflows=[{"tool_id": self.workflow, "steps": [{"id": "a", "tool": self.read}]}])
        self.tools = [self.read, self.inline, self.write, self.failing, self.text, self.job]
        self.agent = ops.agent()

    def allow(self, **limits):
        rule = {"resource": self.tools, "action": "*", **limits}
        self.ops.permit(self.agent, rule, self.workflow, self.model.rule)

    def serve(self, result):
        reports = [{"status": status, "data": result} for status in ("running", "success")]
        stream = "".join(f"data: {json.dumps(report)}\n\n" for report in reports).encode()
        self.backend.on("/ok", Answer(result))
        self.backend.on("/fails", Answer(result, 422))
        self.backend.on(
            "/text", Answer(f"{MARK}, in words".encode(), 200, {"Content-Type": "text/plain"})
        )
        self.backend.on("/job", Answer(stream, 200, {"Content-Type": "text/event-stream"}))

    def call_each(self, key):
        replies = [self.agent.call(tool) for tool in (*self.tools, self.workflow)]
        replies.append(self.agent.call(self.write, idempotency_key=key))
        return [
            self.agent.follow(reply) if reply.http_status == 202 else reply for reply in replies
        ]

    def read_again(self, replies, key):
        http, said = self.agent.gateway.http, [self.agent.call(self.write, idempotency_key=key)]
        for reply in replies:
            url = f"/api/v1/calls/{reply['call_id']}"
            said += [
                http.get(url + more, headers=self.agent.headers).text
                for more in ("", "/result", "/events")
            ]
        return said

    def over_other_protocols(self):
        asked = {"fields": ["phone", "status", "owner"], "max_tokens": 20}
        said = [self.agent.post("/api/v1/calls", {"calls": [{"tool_id": self.read, **asked}]})]
        for tool in (self.read, self.failing, self.text, self.workflow):
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
            said.append(self.agent.post("/mcp", request, {"Accept": "application/json"})["result"])
        self.model.script(
            says(Calls(self.read), Calls(self.failing), Calls(self.text)), says("Done")
        )
        Talk("chat", False, self.model, self.agent).ask(tools=[self.read, self.failing, self.text])
        return [*said, self.model.received[-1].json]


@pytest.fixture(scope="module")
def routes(ops):
    backend, model = Backend(), Model(ops)
    yield Routes(ops, backend, model)
    backend.stop()
    model.stop()


@settings(max_examples=8)
@given(results)
@example({"status": KEPT, "phone": MARK, "items": [{"sku": KEPT, "cost": MARK}] * 3000})
def test_a_marked_value_in_a_filtered_field_leaves_by_no_route(routes, result):
    routes.serve(result)
    routes.allow()
    earlier = routes.call_each(earlier_key := unique())
    assert MARK in json.dumps(routes.read_again(earlier, earlier_key)), "unfiltered, it does leave"

    routes.allow(field_filter=FILTER)
    replies = routes.call_each(key := unique())
    said = [*replies, *routes.read_again(replies, key), *routes.read_again(earlier, earlier_key)]
    elsewhere = routes.over_other_protocols()

    assert [each for each in (*said, *elsewhere) if MARK in json.dumps(each)] == []
    assert KEPT in json.dumps(replies[0]["data"])
    assert KEPT in json.dumps(elsewhere[-1])
