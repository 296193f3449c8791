import graphql
import pytest

from executor import snapshot
from executor.probing import probe_named
from reach_core.specs import Invalid
from tests.support.backend import Answer

SCHEMA = graphql.build_schema("""
    type Order { id: ID!, tags: [String], phone: String }
    input Change { note: String! }
    type Query { order(id: ID!, tags: [String!], most: Int): Order }
    type Mutation { cancel(id: ID!, change: Change): Order }
""")
ORDER = """
    # mutation, in a comment
    query Order($id: ID!, $tags: [String!], $most: Int! = 5) {
        order(id: $id, tags: $tags, most: $most) { ...parts }
    }
    fragment parts on Order { id tags phone }
"""
CANCEL = "mutation ($id: ID!, $change: Change) { cancel(id: $id, change: $change) { id } }"


def resolve(info, id, **others):
    if id == "broken":
        raise ValueError("the order of 555 is locked")
    return {"id": id, "tags": others.get("tags"), "phone": "555"}


def serve(request):
    result = graphql.graphql_sync(
        SCHEMA,
        request.json["query"],
        {"order": resolve, "cancel": resolve},
        variable_values=request.json.get("variables"),
        operation_name=request.json.get("operationName"),
    ).formatted
    # As the specification says: a request that was never run has no data.
    has_run = not result.get("errors") or "path" in result["errors"][0]
    return result if has_run else {"errors": result["errors"]}


@pytest.fixture
def tool(ops, backend):
    def make(query, rule=None, answer=serve, **settings):
        transport = backend.transport("/graphql", answer, type="graphql", query=query, **settings)
        tool_id = ops.tool(transport)
        agent = ops.agent({"resource": tool_id, "action": "*", **(rule or {})})

        def call(**arguments):
            return agent.call(tool_id, arguments)

        call.saved = snapshot.refresh().tools[tool_id]
        return call

    return make


def test_a_query_is_a_read_whose_variables_are_its_arguments(tool, backend):
    auth = {"type": "api_token", "token": "graphql-token"}
    call = tool(ORDER, {"field_filter": ["order.id", "order.tags"]}, auth=auth)

    reply = call(id='") { x }', tags=["a"])

    assert reply["data"] == {"order": {"id": '") { x }', "tags": ["a"]}}
    assert backend.received[0].headers["Authorization"] == "Bearer graphql-token"
    assert (call.saved.action, call.saved.input_schema["required"]) == ("read", ["id"])
    assert call(id=1, most="many").outcome == (400, "invalid_arguments")
    assert probe_named(snapshot.refresh(), call.saved.tool_id).ok


def test_errors_are_no_success_and_their_text_obeys_a_filter(tool):
    plain = tool(ORDER)(id="broken")
    filtered = tool(ORDER, {"field_filter": ["order.id"]})(id="broken")

    assert plain.outcome == filtered.outcome == (424, "backend_rejected")
    assert plain["error"]["details"] == {
        "errors": [{"message": "the order of 555 is locked", "path": ["order"]}]
    }
    assert filtered["error"]["details"] is None


def test_a_mutation_is_in_doubt_only_if_it_began_to_run(tool, backend):
    call = tool(CANCEL)

    assert call(id=1, change={"note": "n"})["data"] == {"cancel": {"id": "1"}}
    assert call(id=1, change={"wrong": 1}).outcome == (424, "backend_rejected")
    assert call(id="broken").outcome == (424, "outcome_unknown")
    assert len(backend.received) == 3


def test_a_mutation_that_broke_the_server_is_in_doubt_even_without_data(tool):
    broken = {"errors": [{"message": "Oops", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}

    assert tool(CANCEL, answer=lambda request: broken)(id=1).outcome == (424, "outcome_unknown")


def test_a_200_that_is_not_graphql_is_no_success(tool):
    page = Answer(b"<html>Log in</html>")

    assert tool(ORDER, answer=page)(id=1).outcome == (502, "backend_failed")
    assert tool(CANCEL, answer=page)(id=1).outcome == (424, "outcome_unknown")


def test_operation_name_chooses_the_operation_and_its_action(tool):
    both = ORDER + CANCEL.replace("mutation", "mutation Cancel")

    assert tool(both, operation_name="Order").saved.action == "read"
    assert tool(both, operation_name="Cancel")(id=2)["data"] == {"cancel": {"id": "2"}}


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (CANCEL, "cannot be a read"),
        (ORDER + CANCEL, "operation_name"),
        ("subscription { a }", "subscription"),
        ("query {\n a(", "Line 2: Syntax Error"),
    ],
)
def test_a_wrong_tool_is_refused_when_it_is_saved(ops, backend, query, said):
    with pytest.raises(Invalid, match=said):
        ops.tool({"type": "graphql", "url": backend.url, "query": query}, action="read")
