from django.db import transaction
from prometheus_client.parser import text_string_to_metric_families

from audit import chain, journal
from audit.entries import Entry
from executor import breakers
from reach_core.jsontext import dumps
from tests.signals.conftest import METRICS_TOKEN
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.staff import Manager, team
from tests.support.waiting import at_once, eventually


def scrape(gateway, headers):
    """value(name, **labels) sums the samples that have those labels."""
    response = gateway.http.get("/metrics", headers=headers)
    assert response.status_code == 200, response.text
    samples = [
        s for family in text_string_to_metric_families(response.text) for s in family.samples
    ]
    return lambda name, **labels: sum(
        s.value for s in samples if s.name == f"reach_{name}" and labels.items() <= s.labels.items()
    )


def auditor(gateway):
    return Manager.of(gateway, team("view_record")).headers


def test_metrics_need_their_token(watched):
    def status(authorization):
        return watched.http.get("/metrics", headers={"Authorization": authorization}).status_code

    assert status(f"Bearer {METRICS_TOKEN}") == 200
    wrong = ("", "Bearer", f"Bearer {METRICS_TOKEN}x", f"Bearer {watched.caller.key}")
    assert {status(each) for each in wrong} == {401}


def test_staff_need_the_right_to_see_all_records(gateway):
    def status(headers):
        return gateway.http.get("/metrics", headers=headers).status_code

    assert status(auditor(gateway)) == 200
    assert status(Manager.of(gateway, team("view_tool")).headers) == 403
    assert status({}) == status({"Authorization": "Bearer"}) == 401


def test_calls_through_every_process_are_counted_once(gateway, ops, backend):
    tool, headers = ops.tool(backend.transport("/", {"a": 1})), auditor(gateway)
    broken = ops.tool(backend.transport("/broken", Answer(None, 422)))
    agent, made_up = ops.agent(tool, broken), unique("made_up")

    at_once(20, lambda _: agent.call(tool))
    agent.call(broken)
    gateway.record(agent.call(made_up))

    eventually(lambda: scrape(gateway, headers)("agent_calls_total", agent_id=agent.name) == 22)
    for value in at_once(4, lambda _: scrape(gateway, headers)):
        assert value("calls_total", tool_id=tool, status="success") == 20
        assert value("calls_total", tool_id=broken, error_code="backend_rejected") == 1
        assert value("call_duration_seconds_bucket", tool_id=tool, le="+Inf") == 20
        assert value("agent_result_bytes_total", agent_id=agent.name) == 20 * len('{"a":1}')
        assert value("calls_total", tool_id="(unknown)") >= 1
    assert made_up not in gateway.http.get("/metrics", headers=headers).text


def test_an_entry_that_is_drained_twice_counts_once_and_in_its_bucket(gateway):
    tool = unique('a"\\\n')
    entry = Entry(kind="call", tool_id=tool, tool_ref=10**9, status="success", duration_ms=250)
    for _ in range(2):
        journal.append(entry)
        journal.drain()

    value = scrape(gateway, auditor(gateway))

    assert value("calls_total", tool_id=tool) == 1
    buckets = [value("call_duration_seconds_bucket", tool_id=tool, le=le) for le in ("0.1", "0.25")]
    assert (buckets, value("call_duration_seconds_sum", tool_id=tool)) == ([0, 1], 0.25)


def test_a_models_tokens_are_counted_whatever_it_claims(gateway):
    model = unique("model")
    for usage in ({"prompt_tokens": 7}, {"input_tokens": 3, "output_tokens": 10**400}, "many"):
        details = {"rules": ["p#1"], "usage": usage}
        journal.append(Entry(kind="model", tool_id=f"model://{model}", details=details))
    journal.append(Entry(kind="model", tool_id=f"model://{model}_made_up"))
    journal.drain()

    value = scrape(gateway, auditor(gateway))

    assert (value("model_rounds_total", model=model), value("model_tokens_total", model=model)) == (
        3,
        10,
    )
    assert value("model_rounds_total", model=f"{model}_made_up") == 0


def test_gauges_show_what_needs_a_person(gateway, ops, backend):
    headers, name = auditor(gateway), unique("connector/c")
    tool = ops.tool(backend.transport(method="POST"))
    agent = ops.agent({"resource": tool, "action": "*", "approval": True})
    waiting = agent.call(tool, wait=0)
    breakers.trip(name, "tests")

    value = scrape(gateway, headers)

    breakers.reset(name, "tests")
    agent.post(f"/api/v1/calls/{waiting['call_id']}/cancel")
    assert value("waiting_approvals") >= 1 and value("open_breakers") >= 1
    assert value("store_up") == 2
    eventually(lambda: scrape(gateway, headers)("processes", role="web") >= 2)


def test_audit_lag_counts_the_entries_of_writes_which_wait_in_postgres(gateway):
    headers = auditor(gateway)
    with transaction.atomic():
        # The drainer waits for this lock.
        chain.locked_head()
        gateway.sql(
            "INSERT INTO audit_unchained (entry, written_at) VALUES (%s, now() - interval '1 h')",
            dumps(Entry(kind="alert", details={"message": "Written an hour ago."})),
        )
        value = scrape(gateway, headers)

    assert value("audit_backlog") >= 1 and value("audit_lag_seconds") > 3500
    eventually(lambda: scrape(gateway, headers)("audit_lag_seconds") < 3500)
