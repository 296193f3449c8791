"""Which of the gateway's processes are alive, and which configuration each of them holds."""

import os
import time
from contextlib import suppress
from functools import cache

import msgspec
from redis import RedisError

from reach_core.jsontext import dumps, reader
from reach_core.keys import new_id
from reach_core.stores import redis_client, redis_key

CHANGES_CHANNEL = "configuration"
# A process that waits for Postgres reports less often than twice a second.
ALIVE_SECONDS = 5
FORGOTTEN_AFTER_SECONDS = 3600


class Heartbeat(msgspec.Struct, frozen=True):
    role: str
    queues: tuple[str, ...]
    version: str
    at: float


_read_heartbeat = reader(Heartbeat)


@cache
def process_id() -> str:
    return new_id()


os.register_at_fork(after_in_child=process_id.cache_clear)


def report(role: str, queues: tuple[str, ...], version: str) -> None:
    heartbeat = Heartbeat(role, queues, version, time.time())
    redis_client().hset(redis_key("processes"), process_id(), dumps(heartbeat))


def sign_off() -> None:
    with suppress(RedisError):
        redis_client().hdel(redis_key("processes"), process_id())


def alive(within_seconds: float) -> dict[str, Heartbeat]:
    now = time.time()
    return {name: beat for name, beat in _heartbeats().items() if now - beat.at < within_seconds}


def served_queues() -> set[str]:
    return {queue for beat in alive(ALIVE_SECONDS).values() for queue in beat.queues}


def forget_the_dead() -> None:
    for name in _heartbeats().keys() - alive(FORGOTTEN_AFTER_SECONDS).keys():
        redis_client().hdel(redis_key("processes"), name)


def announce_change(version: str) -> None:
    """Wake every process, and give them a second to load this version.

    They would notice by themselves; this lets the author use a change as soon as it is saved.
    """
    give_up_at = time.monotonic() + 1
    with suppress(RedisError):
        redis_client().publish(redis_key(CHANGES_CHANNEL), "")
        while time.monotonic() < give_up_at:
            if all(beat.version == version for beat in alive(2).values()):
                return
            time.sleep(0.01)


def _heartbeats() -> dict[str, Heartbeat]:
    stored = redis_client().hgetall(redis_key("processes"))
    return {name.decode(): _read_heartbeat(beat) for name, beat in stored.items()}
