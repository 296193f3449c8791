"""The ways in which real servers frame a reply."""

import gzip
import socket
import threading
import time
from contextlib import closing, suppress

import pytest

from registry.connectors.errors import Lost
from registry.outbound import HttpClient
from tests.support.backend import Answer

ZIPPED = gzip.compress(b"he", mtime=0) + gzip.compress(b"llo", mtime=0)
CHUNKED = b"Transfer-Encoding: chunked\r\n"
OK = b"HTTP/1.1 200 OK\r\n"


def exchange(reply, method="GET", body=None):
    """The server answers a byte at a time and hangs up. An upload it leaves unread."""

    def serve(server):
        with server.accept()[0] as peer, suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.recv(65536)
            for byte in reply:
                peer.send(bytes([byte]))
            if body:
                time.sleep(20)

    with socket.create_server(("127.0.0.1", 0)) as server, closing(HttpClient()) as client:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        with client.request(method, url, body=body, deadline=time.time() + 15) as response:
            return response.status, response.read()


@pytest.mark.parametrize(
    "reply",
    [
        OK + CHUNKED + b"\r\n2;note=1\r\nhe\r\n3\r\nllo\r\n0\r\nServer-Timing: db\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
        + (OK + b"Content-Length: 5\r\n\r\nhello"),
        b"HTTP/1.0 200 OK\r\n\r\nhello",
        b"HTTP/1.1 200\nContent-Length: 5\n\nhello",
        OK + b"Content-Encoding: gzip\r\n\r\n" + ZIPPED,
        OK + b"Content-Length: 5\r\n\r\nhello\r\n",
        OK + b"Content-Length: 5 \r\nX-Name: caf\xe9\r\nX-Empty:\r\n\r\nhello",
    ],
)
def test_a_reply_is_read_however_it_is_framed(reply):
    assert exchange(reply) == (200, b"hello")


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("DELETE", 204), ("GET", 304)])
def test_no_body_is_waited_for_where_there_is_none(method, status):
    assert exchange(b"HTTP/1.1 %d X\r\nContent-Length: 5\r\n\r\n" % status, method) == (status, b"")


@pytest.mark.parametrize("rest", [b"Content-Length: 9\r\n\r\nhe", CHUNKED + b"\r\n2\r\nhe\r\n"])
def test_a_reply_that_is_cut_off_is_not_taken_for_whole(rest):
    with pytest.raises(Lost):
        exchange(OK + rest)


def test_a_refusal_that_comes_before_an_upload_is_over_is_heard():
    refusal = b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n"

    assert exchange(refusal, "POST", bytes(2**24)) == (413, b"")


def test_a_write_by_get_is_in_doubt_after_a_redirect_whatever_lies_beyond(ops, backend):
    backend.on("/done", Answer(None, 404))
    moved = Answer(None, 302, {"Location": "/done"})
    tool = ops.tool(backend.transport("/delete", moved), action="write")

    assert ops.agent(tool).call(tool).outcome == (424, "outcome_unknown")


@pytest.mark.parametrize("status", [200, 422])
@pytest.mark.parametrize("depth", [600, 975])
def test_a_deeply_nested_reply_still_ends_a_write_with_its_true_outcome(
    gateway, ops, backend, status, depth
):
    body = b"[" * depth + b'"a-deep-secret"' + b"]" * depth
    auth = {"type": "api_token", "token": "a-deep-secret"} if depth != 975 else None
    tool = ops.tool(backend.transport("/", Answer(body, status), method="POST", auth=auth))

    agent = ops.agent(tool)
    response = gateway.http.post(
        f"/api/v1/tools/{tool}/call", json={"wait": 10}, headers=agent.headers
    )

    assert response.status_code == (200 if status == 200 else 424)
    assert auth is None or "a-deep-secret" not in response.text
