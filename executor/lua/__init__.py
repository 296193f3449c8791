"""The Redis scripts in this folder. Each is one atomic step."""

from functools import cache
from importlib.resources import files
from typing import Any

from reach_core.stores import redis_client, redis_key


def run(name: str, *arguments: bytes | str) -> Any:
    return _script(name)(args=arguments)


@cache
def _script(name: str) -> Any:
    shared, own = (files(__name__).joinpath(f"{part}.lua").read_text() for part in ("shared", name))
    prefix = f"local PREFIX = [[{redis_key('')}]]\n"
    return redis_client().register_script(prefix + shared + own)
