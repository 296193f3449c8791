import socket
import threading
import time
from contextlib import closing

import pytest

from registry.addresses import is_refused, resolve
from registry.backends import Backends
from registry.connectors.errors import Unreachable
from registry.connectors.pool import connected
from registry.outbound import HttpClient
from tests.support.ops import unique
from tests.support.waiting import eventually


class Resolver:
    """Stands in for the system's. It knows one name, and answers for it once `working` is set."""

    def __init__(self):
        self.name, self.asked = f"{unique('backend')}.test", 0
        self.working, self._real = threading.Event(), socket.getaddrinfo

    def __call__(self, host, *others, **options):
        if host == self.name:
            self.asked += 1
            self.working.wait(60)
            host = "127.0.0.1"
        return self._real(host, *others, **options)


@pytest.fixture
def resolver(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", made := Resolver())
    yield made
    made.working.set()


def test_link_local_addresses_are_refused_and_private_ones_are_not():
    refused = ("169.254.0.1", "fe80::1%eth0", "::ffff:169.254.0.1", "64:ff9b::a9fe:1")
    allowed = ("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "::1", "fd12::1")

    assert all(map(is_refused, refused))
    assert not any(map(is_refused, allowed))


@pytest.mark.parametrize(
    ("kind", "key", "address"),
    [
        ("http", "base_url", "http://{}:9"),
        ("sql", "dsn", "postgresql://app@{}:9/shop"),
        ("sql", "dsn", "mysql://app@{}:9/shop"),
        ("queue", "url", "redis://{}:9/1"),
        ("queue", "url", "amqp://{}:9/"),
    ],
)
def test_a_resolver_that_hangs_holds_no_call_past_its_deadline(resolver, kind, key, address):
    settings = {"type": kind, key: address.format(resolver.name)}
    own = {"routing_key": "a"} if kind == "queue" else {}
    connector = connected(Backends({}, {}).operation(settings | own), time.time() + 30)

    with pytest.raises(Unreachable, match="did not resolve in time"):
        connector.probe(time.time() + 0.05)


def test_calls_share_a_look_up_that_hangs_and_go_on_once_it_ends(resolver, backend):
    url = backend.url.replace("127.0.0.1", resolver.name)
    for _ in range(3):
        with pytest.raises(Unreachable, match="did not resolve in time"):
            resolve(resolver.name, time.time() + 0.02)
    eventually(lambda: resolver.asked == 1)

    resolver.working.set()

    deadline = time.time() + 30
    with closing(HttpClient()) as client, client.request("GET", url, deadline=deadline) as response:
        assert response.status == 200


def test_an_address_needs_no_resolver_and_a_malformed_name_is_unreachable(monkeypatch):
    with pytest.raises(Unreachable, match="does not resolve"):
        resolve("an..empty.label", time.time() + 30)

    monkeypatch.setattr(socket, "getaddrinfo", None)

    assert [resolve(address, 0) for address in ("127.0.0.1", "::1")] == [["127.0.0.1"], ["::1"]]
