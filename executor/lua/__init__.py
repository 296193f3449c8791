"""The Redis scripts in this folder. Each is one atomic step, and is safe to repeat."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

import hiredis
from redis.exceptions import ConnectionError, NoScriptError, ResponseError

from reach_core.combining import Combiner
from reach_core.stores import redis_client, redis_key

Script: TypeAlias = tuple[str, tuple[bytes | str, ...]]


def run(name: str, *arguments: bytes | str) -> Any:
    return _trips.ask((name, arguments))


def _trip(scripts: list[Script]) -> list[Any]:
    was_connected = _connection().is_connected
    try:
        return _send(scripts)
    except ConnectionError:
        # A connection finds out that Redis was restarted only when it is used.
        if not was_connected:
            raise
        return _send(scripts)


def _send(scripts: list[Script]) -> list[Any]:
    """Without redis-py's client, whose pool, retries and metrics cost more than the scripts."""
    connection = _connection()
    commands: list[Any] = [("EVALSHA", _digest(name), 0, *arguments) for name, arguments in scripts]
    connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))], False)
    results = [_result(connection) for _ in scripts]
    for position, (name, arguments) in enumerate(scripts):
        if isinstance(results[position], NoScriptError):
            connection.send_command("EVAL", _source(name), 0, *arguments)
            results[position] = _result(connection)
    return results


def _result(connection: Any) -> Any:
    try:
        return connection.read_response()
    except ResponseError as error:
        return error


@cache
def _connection() -> Any:
    return redis_client().connection_pool.make_connection()


@cache
def _source(name: str) -> str:
    shared, own = (files(__name__).joinpath(f"{part}.lua").read_text() for part in ("shared", name))
    return f"local PREFIX = [[{redis_key('')}]]\n{shared}{own}"


@cache
def _digest(name: str) -> str:
    return hashlib.sha1(_source(name).encode(), usedforsecurity=False).hexdigest()


_trips: Combiner[Script, Any] = Combiner(_trip)
