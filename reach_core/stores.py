"""The process's access to Redis and Postgres."""

import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import psycopg
import redis
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.backends.signals import connection_created
from redis.backoff import NoBackoff
from redis.retry import Retry

T = TypeVar("T")

POSTGRES_DOWN = (OperationalError, InterfaceError)
STORE_DOWN = (redis.RedisError, *POSTGRES_DOWN)


class _Thread(threading.local):
    # Asking Django instead would cost each call 4%, and each thread a database wrapper.
    holds_connection = False


_thread = _Thread()
connection_created.connect(lambda **_: setattr(_thread, "holds_connection", True), weak=False)


@cache
def redis_client() -> Any:
    # redis-py's annotations mix its sync and async results, hence Any.
    return redis.Redis.from_url(
        settings.REDIS_URL,
        protocol=2,
        socket_timeout=3,
        socket_connect_timeout=1,
        max_connections=4096,
        retry=Retry(NoBackoff(), 0),
    )


def redis_key(name: str) -> str:
    return f"{settings.REACH_REDIS_PREFIX}reach:{name}"


def release_database() -> None:
    """Hand this thread's connection back to the pool. Call it before any wait."""
    if _thread.holds_connection and not connection.in_atomic_block:
        _thread.holds_connection = False
        connection.close()


def persistently(action: Callable[[], T], seconds: float) -> T:
    """Repeat an action that is safe to repeat until Redis and Postgres are back."""
    give_up_at = time.monotonic() + seconds
    while True:
        try:
            return action()
        except STORE_DOWN:
            release_database()
            if time.monotonic() > give_up_at:
                raise
            time.sleep(0.2)


def why_postgres_is_unreachable() -> str | None:
    """Connects outside the pool, which reports only that it waited."""
    try:
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.OperationalError as error:
        return f"Postgres cannot be reached: {str(error).splitlines()[0]}"
    return None


def why_redis_is_unreachable() -> str | None:
    try:
        redis_client().ping()
    except redis.RedisError as error:
        return f"Redis cannot be reached: {error}"
    except (TypeError, ValueError) as error:
        return f"REDIS_URL has an option that is not valid: {error}"
    return None


def redis_weaknesses() -> list[str]:
    """Why this Redis could lose the record of a plain read."""
    info = redis_client().info()
    found = []
    if not info.get("aof_enabled"):
        found.append("Redis does not persist: set appendonly yes.")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        found.append("Redis may evict keys: set maxmemory-policy noeviction.")
    return found
