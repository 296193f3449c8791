import pytest

from executor import snapshot
from executor.probing import probe_named
from tests.connectors.certificates import self_signed
from tests.support.waiting import eventually

NOT_TRUSTED = "The backend's TLS certificate is not trusted."


@pytest.mark.parametrize("server", ["postgres", "mysql", "redis", "rabbitmq"])
def test_tls_needs_the_right_authority_and_name_and_shows_the_client_certificate(
    request, ops, server
):
    backend = request.getfixturevalue(server)

    client = backend.clients.issue()

    def probe(host, ca, client=client):
        if server in ("postgres", "mysql"):
            dsn = backend.dsn.replace("127.0.0.1", host).replace("//app:", "//certified:")
            transport = {"type": "sql", "dsn": dsn}
        else:
            url = backend.url.replace(f"127.0.0.1:{backend.port}", f"{host}:{backend.tls_port}")
            transport = {
                "type": "queue",
                "url": url.replace("://", "s://"),
                "routing_key": "a",
                "declare": True,
            }
        tool = ops.tool(transport | {"tls": {"ca": ca, **client}})
        return probe_named(snapshot.refresh(), tool).message

    # RabbitMQ opens its TLS port a moment after its plain one.
    eventually(lambda: probe("localhost", backend.ca).startswith("Connected to"))
    assert not probe("localhost", backend.ca, client={}).startswith("Connected to")
    assert probe("127.0.0.1", backend.ca) == NOT_TRUSTED
    assert probe("localhost", self_signed()[0]) == NOT_TRUSTED
