import base64
import time
from urllib.parse import parse_qs

import pytest

from tests.support.backend import HANG_UP, Answer
from tests.support.certificates import Authority
from tests.support.ops import unique
from tests.support.waiting import at_once


class Provider:
    """A token server, and an API that takes its tokens."""

    def __init__(self, backend):
        self.backend, self.valid, self.life = backend, set(), 3600
        backend.on("/token", self.issue)
        backend.on("/api", self.serve)

    def credential(self, **settings):
        client = {"client_id": "bot", "client_secret": "first-secret"}
        return {"type": "oauth2", "token_url": f"{self.backend.url}/token", **client, **settings}

    def transport(self, auth=None, **settings):
        return self.backend.transport("/api", auth=auth or self.credential(), **settings)

    def asked(self, path):
        return [request for request in self.backend.received if request.path == path]

    def issue(self, request):
        # Slow enough for parallel calls to pile up behind it.
        time.sleep(0.1)
        self.valid.add(token := unique("access"))
        return {"access_token": token, "token_type": "bearer", "expires_in": self.life}

    def admits(self, authorization):
        return authorization.removeprefix("Bearer ") in self.valid

    def serve(self, request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        return {"token": token} if token in self.valid else Answer(status=401)


@pytest.fixture
def provider(backend):
    return Provider(backend)


def test_a_token_that_expires_under_ten_parallel_calls_is_fetched_once(tool, provider):
    # Two lanes put the calls in several processes.
    lanes = [tool(provider.transport(), lane=lane) for lane in ("worker", "inline")]
    provider.life = "1"
    assert lanes[0]().outcome == (200, "success")
    provider.life = 3600
    provider.valid.clear()
    time.sleep(1)

    replies = at_once(10, lambda number: lanes[number % 2]())

    assert {reply.outcome for reply in replies} == {(200, "success")}
    assert (len(provider.asked("/token")), len(provider.asked("/api"))) == (2, 11)


def test_a_revoked_token_costs_one_new_token_and_one_retry(tool, provider):
    write = tool(provider.transport(method="POST"), lock=False)
    write()
    provider.valid.clear()

    assert write().outcome == (200, "success")
    assert (len(provider.asked("/token")), len(provider.asked("/api"))) == (2, 3)

    provider.valid.clear()
    assert {reply.outcome for reply in at_once(10, lambda _: write())} == {(200, "success")}
    assert len(provider.asked("/token")) == 3


def test_a_backend_that_refuses_every_token_is_asked_only_twice(tool, provider, backend):
    backend.on("/api", Answer(status=401))

    assert tool(provider.transport())().outcome == (424, "backend_rejected")
    assert len(provider.asked("/api")) == 2


def test_a_changed_secret_is_used_at_once(ops, tool, provider):
    name = unique("oauth")
    ops.apply(credentials={name: provider.credential()})
    call = tool(provider.transport(name))
    call()

    ops.apply(credentials={name: provider.credential(client_secret="second: secret")})
    call()

    sent = [request.headers["Authorization"].split()[1] for request in provider.asked("/token")]
    assert list(map(base64.b64decode, sent)) == [b"bot:first-secret", b"bot:second%3A%20secret"]


def test_the_client_may_name_itself_in_the_form_with_its_scopes(tool, provider):
    credential = provider.credential(client_auth="body", scope=["a", "b"], audience="orders")

    tool(provider.transport(credential))()

    [request] = provider.asked("/token")
    assert "Authorization" not in request.headers
    assert parse_qs(request.body.decode()) == {
        "grant_type": ["client_credentials"],
        "scope": ["a b"],
        "audience": ["orders"],
        "client_id": ["bot"],
        "client_secret": ["first-secret"],
    }


def test_a_token_is_in_no_reply_and_is_sealed_in_redis(gateway, tool, provider):
    reply = tool(provider.transport())()

    [token], redis = provider.valid, gateway.redis()
    assert reply["data"] == {"token": "[secret]"}
    stored = [redis.get(key) or b"" for key in redis.scan_iter("*reach:token:*")]
    assert stored and not any(token.encode() in each for each in stored)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (Answer({"error": "invalid_client", "seen": "first-secret"}, 401), "401 (invalid_client)"),
        (Answer(status=500), "token server answered 500"),
        (Answer(b"<html>Log in</html>"), "holds no access_token"),
        (HANG_UP, "connection to the token server was lost"),
    ],
)
def test_a_write_that_got_no_token_is_known_not_to_have_run(tool, provider, backend, answer, told):
    backend.on("/token", answer)

    reply = tool(provider.transport(method="POST", max_retries=0))()

    assert reply.outcome == (502, "backend_failed")
    assert told in reply["error"]["message"]
    assert "first-secret" not in reply.response.text
    assert not provider.asked("/api")


def test_the_token_server_shares_the_backends_private_tls(tool, server):
    authority = Authority()
    provider = Provider(server(authority.server(clients_of=authority)))

    call = tool(provider.transport(tls={"ca": authority.pem, **authority.issue()}))

    assert call().outcome == (200, "success")
