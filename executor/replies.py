"""How a waiting request hears of its call: one listener a process, on a channel of its own."""

import threading
import time
from queue import Empty, SimpleQueue
from types import TracebackType
from typing import Self

from redis import RedisError

from executor import turnstile
from reach_core.processes import process_id
from reach_core.stores import redis_client, redis_key

ID_LENGTH = 32
FOLLOW_SECONDS = 3600

_waiting: dict[str, list["Reply"]] = {}
_waiting_lock = threading.Lock()
_listening = threading.Event()
# Set when the process is told to stop, so that open streams end.
closing = threading.Event()
_listener: threading.Thread | None = None


class Reply:
    """Receives news of one call while it is open as a context."""

    def __init__(self, call_id: str) -> None:
        self.call_id = call_id
        self.channel = redis_key(f"replies:{process_id()}")
        self._news: SimpleQueue[bytes] = SimpleQueue()

    def __enter__(self) -> Self:
        with _waiting_lock:
            _waiting.setdefault(self.call_id, []).append(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        with _waiting_lock:
            _waiting[self.call_id].remove(self)
            if not _waiting[self.call_id]:
                del _waiting[self.call_id]

    def follow(self) -> None:
        """Also hear of every change of a call that another request made."""
        followers = redis_key(f"followers:{self.call_id}")
        batch = redis_client().pipeline(transaction=False)
        batch.sadd(followers, self.channel).expire(followers, FOLLOW_SECONDS).execute()

    def wait(self, seconds: float) -> bytes:
        """The outcome if the news carries it. If it is empty, look the call up."""
        turnstile.leave()
        try:
            return self._news.get(timeout=max(seconds, 0))
        except Empty:
            return b""

    def tell(self, news: bytes = b"") -> None:
        self._news.put(news)


def expecting(call_id: str) -> Reply:
    if _listener is None:
        _start_listener()
    return Reply(call_id)


def announce(call_id: str, reply_to: str = "") -> None:
    """Tell a call's followers that it has changed without ending."""
    followers = redis_client().smembers(redis_key(f"followers:{call_id}"))
    for channel in filter(None, [reply_to, *followers]):
        redis_client().publish(channel, call_id)


def wake_everyone() -> None:
    with _waiting_lock:
        for replies in _waiting.values():
            for reply in replies:
                reply.tell()


def _start_listener() -> None:
    global _listener
    with _waiting_lock:
        if _listener is None:
            _listener = threading.Thread(target=_listen, name="replies", daemon=True)
            _listener.start()
    _listening.wait(1)


def _listen() -> None:
    while True:
        try:
            with redis_client().pubsub() as news:
                news.subscribe(Reply("").channel)
                while True:
                    _deliver(news.parse_response(block=False, timeout=1))
        except RedisError:
            time.sleep(0.2)


def _deliver(message: list[bytes] | None) -> None:
    if message is None:
        return
    if message[0] == b"subscribe":
        # Whatever was published before now is lost, so everyone looks for themselves.
        _listening.set()
        wake_everyone()
    elif message[0] == b"message":
        for reply in tuple(_waiting.get(message[2][:ID_LENGTH].decode(), ())):
            reply.tell(message[2][ID_LENGTH:])
