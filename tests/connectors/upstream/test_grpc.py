import base64
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from hypothesis import given
from hypothesis import strategies as st

from executor import snapshot
from executor.config import importing
from executor.config.import_reports import ImportOrder
from executor.probing import probe_named
from reach_core.jsontext import dumps
from reach_core.specs import Invalid
from registry.connectors.grpc.messages import decoded
from registry.connectors.grpc.settings import GrpcConnection
from registry.importers.base import ImportFailed
from tests.connectors.http.test_oauth import Provider
from tests.connectors.upstream.grpc_server import GrpcServer, descriptor_set, message, pool_of
from tests.support.certificates import Authority
from tests.support.environment import CHECKOUT
from tests.support.ops import TESTS, unique
from tests.support.waiting import eventually

ORDER = {
    "id": "18446744073709551615",
    "customer_name": "李雷",
    "state": "SHIPPED",
    "total": {"cents": "-9123456789012345677"},
    "by_year": {"2031": {"cents": "5"}},
    "card": "visa",
    "signature": "AP8=",
    "weight": 0.1,
    "rank": 0,
    "placed_at": "2031-03-09T09:00:00Z",
    "keeps_for": "1.500s",
    "extras": {"gift": True, "notes": [None, "a"]},
    "points": "7",
    "mask": "customerName,total.cents",
    "attached": {"@type": "type.googleapis.com/shop.Money", "cents": "1"},
    "parts": [],
}


def run_import(**settings):
    order = ImportOrder(unique("rpc"), {"type": "grpc", **settings}, TESTS)
    return order.connector, importing.carry_out(order, importing.discover(order))


@pytest.fixture(scope="module")
def shop():
    server = GrpcServer()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def call(gateway, ops, shop):
    """Calls the tools that `reach import-grpc` made. Read and Watch are declared as reads."""
    name = unique("rpc")
    told = gateway.run("import-grpc", shop.target, "--connector", name).stdout
    for tool, method in (("Read", "Act"), ("Watch", "Stream")):
        transport = {"connector": name, "method": f"shop.Orders.{method}", "max_retries": 0}
        ops.tool(transport, tool_id=f"{name}_Orders_{tool}", action="read")
    agent = ops.agent(f"{name}_*")
    ops.apply(
        connectors={name: {"type": "grpc", "target": shop.target, "breaker": {"failures": 99}}}
    )

    def call(method, arguments):
        shop.received.clear()
        return agent.call(f"{name}_Orders_{method}", arguments, max_tokens=100_000)

    call.told, call.connector = told, name
    return call


def test_an_import_makes_writes_and_names_what_it_leaves_out(call):
    assert "4 created" in call.told
    assert "skipped shop.Orders/Upload: Upload takes a stream of requests" in call.told
    assert "The server says that it has no side effects." in call.told
    assert snapshot.refresh().tools[f"{call.connector}_Orders_Echo"].action == "write"
    assert "shop.Orders" in probe_named(snapshot.current(), call.connector).message


def test_every_kind_of_field_arrives_and_comes_back_intact(call, shop):
    order = ORDER | {"parts": [ORDER | {"parts": [ORDER]}]}

    assert call("Echo", order)["data"] == order
    assert call("Echo", {"id": 9123456789012345677})["data"]["id"] == "9123456789012345677"
    assert message("shop.Order").FromString(shop.received[0][1]).id == 9123456789012345677
    assert call("Shout", {"value": "hi"})["data"] == "hi"


FIELDS = {name: st.just(value) for name, value in ORDER.items()} | {
    "weight": st.sampled_from([0, 0.1, 1e300, "NaN", "Infinity", "-Infinity"]),
    "state": st.sampled_from(["OPEN", "SHIPPED", 7]),
}
ORDERS = st.recursive(
    st.just({}),
    lambda order: st.fixed_dictionaries({}, optional=FIELDS | {"parts": st.lists(order)}),
    max_leaves=5,
)


@given(ORDERS)
def test_a_reply_is_exactly_the_json_that_protobuf_would_print(order):
    pool = pool_of("shop")
    sent = ParseDict(order, message("shop.Order")(), descriptor_pool=pool).SerializeToString()
    # From the same bytes, since the order of a map's keys can depend on how it was filled.
    reply = message("shop.Order").FromString(sent)
    options = {"always_print_fields_with_no_presence": True, "preserving_proto_field_name": True}

    [ours] = decoded([sent], reply.DESCRIPTOR, pool)

    assert dumps(ours) == dumps(MessageToDict(reply, descriptor_pool=pool, **options))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"card": "a", "voucher": "b"}, "voucher"),
        ({"id": -1}, "id"),
        ({"id": "18446744073709551616"}, "id"),
        ({"rank": 2**31}, "rank"),
        ({"weight": 10**400}, "too large"),
        ({"extras": {"n": 10**400}}, "too large"),
        ({"state": "LOST"}, "SHIPPED"),
        ({"by_year": {"soon": {}}}, "soon"),
        ({"parts": [{"parts": [{"colour": "red"}]}]}, "colour"),
        ({"placed_at": "yesterday"}, "placed_at"),
        ({"attached": {"@type": "type.googleapis.com/no.Such"}}, "no.Such"),
    ],
)
def test_arguments_that_do_not_fit_the_message_are_not_sent(call, shop, arguments, named):
    reply = call("Echo", arguments)

    assert reply.outcome == (400, "invalid_arguments")
    assert named in str(reply["error"])
    assert not shop.received


@pytest.mark.parametrize(
    ("code", "for_a_read", "for_a_write"),
    [
        ("NOT_FOUND", "backend_rejected", "backend_rejected"),
        ("INVALID_ARGUMENT", "backend_rejected", "backend_rejected"),
        ("RESOURCE_EXHAUSTED", "backend_rejected", "backend_rejected"),
        ("UNIMPLEMENTED", "backend_failed", "backend_failed"),
        ("INTERNAL", "backend_failed", "outcome_unknown"),
        ("UNAVAILABLE", "backend_failed", "outcome_unknown"),
        ("DEADLINE_EXCEEDED", "timeout", "outcome_unknown"),
    ],
)
def test_a_status_becomes_our_error_and_a_write_is_sent_once(
    call, shop, code, for_a_read, for_a_write
):
    read, write = call("Read", {"code": code}), call("Act", {"code": code})

    assert (read["error"]["code"], write["error"]["code"]) == (for_a_read, for_a_write)
    assert write["error"]["details"] == {"code": code, "message": "The server's own words."}
    assert len(shop.received) == 1


def test_a_stream_is_a_list_and_a_write_that_breaks_off_is_in_doubt(call):
    assert [order["id"] for order in call("Stream", {"count": 3})["data"]] == ["0", "1", "2"]
    assert call("Stream", {})["data"] == []
    assert call("Stream", {"count": 1, "code": "NOT_FOUND"}).outcome == (424, "outcome_unknown")
    assert call("Watch", {"count": 1, "code": "NOT_FOUND"}).outcome == (424, "backend_rejected")


def test_a_long_read_is_cut_off_but_a_write_is_heard_to_its_end(ops, shop):
    transport = shop.transport("shop.Orders/Stream", max_messages=2)
    read, write = ops.tool(transport, action="read"), ops.tool(transport)
    agent = ops.agent(read, write)

    cut = agent.call(read, {"count": 3, "hang": True})

    assert [order["id"] for order in cut["data"]] == ["0", "1"]
    assert agent.call(write, {"count": 5, "code": "INTERNAL"}).outcome == (424, "outcome_unknown")


def test_size_and_deadline_hold_and_neither_passes_for_a_refusal(ops, shop):
    transport = shop.transport("shop.Orders/Act", max_reply_bytes=100_000)
    read, write = ops.tool(transport, action="read"), ops.tool(transport, timeout_seconds=2)
    agent, large = ops.agent(read, write), {"count": 1, "size": 200_000}

    assert "size limit" in agent.call(read, large)["error"]["message"]
    assert agent.call(write, large).outcome == (424, "outcome_unknown")
    assert agent.call(write, {"hang": True}).outcome == (424, "outcome_unknown")


def test_metadata_is_sent_on_one_connection(ops, started):
    server, auth = started(GrpcServer()), {"type": "api_token", "token": "a-long-secret"}
    tool = ops.tool(server.transport("shop.Orders/Shout", metadata={"X-Tenant": "a"}, auth=auth))
    agent = ops.agent(tool)

    replies = [agent.call(tool, {"value": "a-long-secret"}) for _ in range(3)]

    assert [reply["data"] for reply in replies] == ["[secret]"] * 3
    metadata = server.received[0][2]
    assert (metadata["x-tenant"], metadata["authorization"]) == ("a", "Bearer a-long-secret")
    assert replies[0]["trace_id"] in metadata["traceparent"]
    assert len(server.peers) == 1


def test_a_server_with_only_reflection_v1_is_called(ops, started):
    tool = ops.tool(started(GrpcServer(reflection="v1")).transport("shop.Orders/Shout"))

    assert ops.agent(tool).call(tool, {"value": "hi"})["data"] == "hi"


def test_a_revoked_token_costs_one_new_token_and_one_retry(ops, started, backend):
    server, provider = started(GrpcServer()), Provider(backend)
    server.admits = provider.admits
    tool = ops.tool(server.transport("shop.Orders/Shout", auth=provider.credential()))
    agent = ops.agent(tool)
    agent.call(tool, {"value": "a"})
    provider.valid.clear()

    assert agent.call(tool, {"value": "b"})["data"] == "b"
    assert (len(provider.asked("/token")), len(server.received)) == (2, 3)


def test_tls_needs_a_trusted_server_and_presents_the_client_certificate(ops, started):
    authority = Authority()
    own = authority.issue()
    pair = own["key"].encode(), own["certificate"].encode()
    credentials = grpc.ssl_server_credentials([pair], authority.pem.encode(), True)
    server, client = started(GrpcServer(credentials=credentials)), authority.issue()
    right, stranger, anonymous = (
        ops.tool(server.transport("shop.Orders/Shout", tls=tls, max_retries=0))
        for tls in (
            {"ca": authority.pem, **client},
            {"ca": Authority().pem, **client},
            {"ca": authority.pem},
        )
    )
    agent = ops.agent(right, stranger, anonymous)

    assert "check tls.ca" in agent.call(stranger, {"value": "hi"})["error"]["message"]
    assert agent.call(anonymous, {"value": "hi"}).outcome == (502, "backend_failed")
    assert not server.received
    assert agent.call(right, {"value": "hi"})["data"] == "hi"


def test_an_address_that_the_gateway_refuses_is_not_connected_to(ops, shop, monkeypatch):
    tool = ops.tool(shop.transport("shop.Orders/Echo"))
    assert probe_named(snapshot.refresh(), tool).ok

    monkeypatch.setattr("registry.addresses.is_refused", lambda address: True)

    assert "link-local" in probe_named(snapshot.current(), tool).message


def test_a_write_cut_off_is_in_doubt_one_never_sent_is_not_and_a_restart_heals(ops, started):
    server = started(GrpcServer())
    tool = ops.tool(server.transport("shop.Orders/Act", max_retries=1), safe_to_retry=[503])
    agent = ops.agent(tool)

    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(agent.call, tool, {"hang": True})
        eventually(lambda: server.received)
        server.stop()

    assert under_way.result().outcome == (424, "outcome_unknown")
    assert agent.call(tool, {"count": 1}).outcome == (502, "backend_failed")
    assert not probe_named(snapshot.refresh(), tool).ok
    restarted = started(GrpcServer(port=server.port))
    assert agent.call(tool, {"count": 1}).outcome == (200, "success")
    assert len(restarted.received) == 1


def test_two_servers_with_different_files_of_one_name_keep_their_types(ops, call, started):
    legacy, _ = run_import(target=started(GrpcServer("legacy")).target)
    agent, tool = ops.agent(f"{legacy}_*"), f"{legacy}_Orders_Echo"

    assert call("Echo", {"total": {"cents": 5}})["data"]["total"] == {"cents": "5"}
    assert agent.call(tool, {"amount": "5 EUR"})["data"] == {"amount": "5 EUR"}
    assert agent.call(tool, {}).outcome == (400, "invalid_arguments")


def test_descriptor_sets_serve_without_reflection_even_joined(gateway, ops, started, tmp_path):
    server, name, joined = started(GrpcServer(reflection=False)), unique("rpc"), tmp_path / "a.pb"
    joined.write_bytes(descriptor_set("shop") + descriptor_set("legacy"))

    with pytest.raises(ImportFailed, match="no reflection"):
        run_import(target=server.target)
    gateway.run("import-grpc", server.target, "--connector", name, "--descriptor-set", joined)

    agent, echo = ops.agent(f"{name}_*"), f"{name}_shop.Orders_Echo"
    assert agent.call(echo, ORDER)["data"] == ORDER
    assert agent.call(f"{name}_legacy.Orders_Echo", {"amount": "5"})["data"] == {"amount": "5"}
    tool = snapshot.refresh().tools[echo]
    assert tool.spec.description == "Gives an order back as it came."
    assert tool.input_schema["properties"]["customer_name"]["description"] == "Who placed it."


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"target": "orders"}, "Write HOST:PORT"),
        ({"target": "unix:///run/orders"}, "Write HOST:PORT"),
        ({"target": "grpc://orders:1", "tls": {}}, "has no TLS"),
        ({"method": "Echo"}, "Write package.Service/Method"),
        ({"metadata": {"authorization": "x"}}, "holds a secret"),
        ({"descriptor_set": "c3ludGF4ID0gInByb3RvMyI7"}, "not a descriptor set"),
        ({"descriptor_set": "shop", "method": "shop.Orders/Ecko"}, "Did you mean 'Echo'"),
    ],
)
def test_a_transport_that_cannot_work_is_refused_when_saved(ops, shop, settings, words):
    if settings.get("descriptor_set") == "shop":
        settings = settings | {"descriptor_set": base64.b64encode(descriptor_set("shop")).decode()}

    with pytest.raises(Invalid, match=words):
        ops.tool(shop.transport("shop.Orders/Echo") | settings)


@pytest.mark.parametrize(
    ("target", "encrypted"),
    [("orders:1", True), ("grpc://orders:1", False), ("[::1]:1", False), ("grpcs://[::1]", True)],
)
def test_tls_is_the_default_beyond_loopback(target, encrypted):
    assert GrpcConnection(type="grpc", target=target).is_encrypted is encrypted


def test_without_the_extra_the_error_says_how_to_install_it():
    script = "import sys; sys.modules['grpc'] = None; import registry.connectors.grpc"

    done = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True)

    assert b'pip install ".[grpc]"' in done.stderr
