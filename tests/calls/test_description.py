import jsonschema_rs
import pytest
from django.core.management import call_command

CALL = "/api/v1/tools/{tool_id}/call"


@pytest.fixture(scope="module")
def description(gateway):
    return gateway.http.get("/api/schema/", headers={"Accept": "application/json"}).json()


def test_the_description_is_valid_and_made_without_warnings(gateway, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "api.yaml")

    assert "  /api/v1/manage/workflows/{name}:" in (tmp_path / "api.yaml").read_text()


def test_every_route_but_the_callback_names_its_kind_of_key(description):
    for path, methods in description["paths"].items():
        scheme = "staffToken" if "/manage/" in path else "agentKey"
        expected = None if path.startswith("/callbacks/") else [{scheme: []}]
        assert all(each.get("security") == expected for each in methods.values()), path
    assert {"/mcp", "/v1/chat/completions", "/v1/responses"} < description["paths"].keys()


@pytest.mark.parametrize(
    ("path", "method", "parameter"),
    [
        (CALL, "post", "Idempotency-Key"),
        ("/api/v1/calls/{call_id}", "get", "wait"),
        ("/api/v1/calls/{call_id}/events", "get", "Last-Event-ID"),
        ("/api/v1/manage/tools", "post", "dry_run"),
    ],
)
def test_queries_and_headers_are_described(description, path, method, parameter):
    assert parameter in [each["name"] for each in description["paths"][path][method]["parameters"]]


def test_a_calls_answers_have_the_statuses_and_shapes_described(description, ops, backend):
    tool = ops.tool(backend.transport("/orders", {"status": "shipped"}))
    agent = ops.agent({"resource": tool, "rate_limit": "1/hour"})

    replies = [agent.call(tool, {}), agent.call(tool, {}), agent.call("missing", {})]

    assert [reply.http_status for reply in replies] == [200, 429, 404]
    for reply in replies:
        described = description["paths"][CALL]["post"]["responses"][str(reply.http_status)]
        schema = described["content"]["application/json"]["schema"]
        jsonschema_rs.validate(schema | {"components": description["components"]}, dict(reply))


@pytest.mark.parametrize("path", ["calls/not-an-id/retry", "breakers/other/name/trip", "nothing"])
def test_an_address_that_the_management_api_lacks_fails_in_that_apis_form(gateway, path):
    response = gateway.http.post(f"/api/v1/manage/{path}")

    reason = {"code": "not_found", "message": "There is nothing at this address.", "details": None}
    assert (response.status_code, response.json()) == (404, {"error": reason})
