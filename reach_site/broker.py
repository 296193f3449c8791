"""Where Celery finds Redis."""

from typing import Any
from urllib.parse import quote, urlsplit

from redis.connection import parse_url


def broker_settings(redis_url: str) -> dict[str, Any]:
    """The URL as redis-py reads it. Celery's own reading would check no TLS certificate."""
    parts, given = urlsplit(redis_url), parse_url(redis_url)
    login = ":".join(quote(given.get(name, ""), "") for name in ("username", "password"))
    database = given.get("db", 0)
    if parts.scheme == "unix":
        return {"broker_url": f"redis+socket://{login}@{parts.path}?virtual_host={database}"}
    tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
    return {
        "broker_url": f"redis://{login}@{parts.netloc.rpartition('@')[2]}/{database}",
        "broker_use_ssl": parts.scheme == "rediss" and {"ssl_cert_reqs": "required", **tls},
    }
