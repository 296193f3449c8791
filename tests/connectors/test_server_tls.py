import pytest

from executor import snapshot
from executor.probing import probe_named
from tests.connectors.certificates import self_signed

NOT_TRUSTED = "The backend's TLS certificate is not trusted."


@pytest.mark.parametrize("server", ["postgres", "mysql", "redis", "rabbitmq"])
def test_a_private_authority_is_trusted_for_the_right_name_and_no_other(request, ops, server):
    backend = request.getfixturevalue(server)

    def probe(host, ca):
        if server in ("postgres", "mysql"):
            transport = {"type": "sql", "dsn": backend.dsn.replace("127.0.0.1", host)}
        else:
            url = backend.url.replace(f"127.0.0.1:{backend.port}", f"{host}:{backend.tls_port}")
            transport = {
                "type": "queue",
                "url": url.replace("://", "s://"),
                "routing_key": "a",
                "declare": True,
            }
        tool = ops.tool(transport | {"tls": {"ca": ca}})
        return probe_named(snapshot.refresh(), tool).message

    assert probe("localhost", backend.ca).startswith("Connected to")
    assert probe("127.0.0.1", backend.ca) == NOT_TRUSTED
    assert probe("localhost", self_signed()[0]) == NOT_TRUSTED
