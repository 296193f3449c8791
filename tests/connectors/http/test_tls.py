import pytest

from reach_core.specs import Invalid
from tests.support.certificates import Authority

OURS, OTHERS = Authority(), Authority()


def test_a_private_authority_is_trusted_only_where_it_is_named(tool, server):
    backend = server(OURS.server())
    bundle = f"# Zertifikat für intern\n{OTHERS.pem}\n{OURS.pem}".replace("\n", "\r\n")

    assert tool(backend.transport(tls={"ca": bundle}))().outcome == (200, "success")
    for settings in ({}, {"tls": {"ca": OTHERS.pem}}):
        refused = tool(backend.transport(method="POST", **settings))()
        assert refused.outcome == (502, "backend_failed")
        assert "not trusted" in refused["error"]["message"]
    assert len(backend.received) == 1


@pytest.mark.parametrize("fault", [{"address": "127.0.0.9"}, {"days": -1}])
def test_a_certificate_for_another_name_or_past_its_date_is_refused(tool, server, fault):
    backend = server(OURS.server(**fault))

    assert tool(backend.transport(tls={"ca": OURS.pem}))().outcome == (502, "backend_failed")
    assert not backend.received


def test_a_client_certificate_opens_a_backend_that_asks_for_one(gateway, tool, server):
    backend, identity = server(OURS.server(clients_of=OURS)), OURS.issue()

    call = tool(backend.transport(tls={"ca": OURS.pem, **identity}))

    assert call().outcome == (200, "success")
    for other in ({}, OTHERS.issue()):
        assert (
            tool(backend.transport(tls={"ca": OURS.pem, **other}, max_retries=0))().http_status
            == 502
        )
    assert len(backend.received) == 1
    [row] = gateway.sql("SELECT * FROM registry_tool WHERE name = %s", call.tool_id)
    assert identity["key"].splitlines()[1] not in str(row)


def test_a_key_that_is_not_the_certificates_is_named_as_the_fault(tool, server):
    tls = {"ca": OURS.pem, **OURS.issue(), "key": OURS.issue()["key"]}

    reply = tool(server(OURS.server()).transport(tls=tls))()

    assert "key must be the certificate's" in reply["error"]["message"]


@pytest.mark.parametrize(
    ("tls", "told"),
    [
        ({"ca": "ca.pem"}, "not the name of a file"),
        ({"certificate": "".join(OURS.issue().values()), "key_env": "K"}, "holds a private key"),
        ({"certificate": OURS.pem}, "Give either key or key_env"),
    ],
    ids=["file name", "key in the open", "no key"],
)
def test_mistaken_tls_settings_are_refused_when_saved(tool, backend, tls, told):
    with pytest.raises(Invalid, match=told):
        tool(backend.transport(tls=tls))
