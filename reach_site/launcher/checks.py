"""What a process makes sure of before it starts."""

import resource
import socket
import sys
from contextlib import suppress

from django.core.management import CommandError

from reach_core import stores

OPEN_FILES = 65536


def require_free_port(host: str, port: int) -> None:
    """The web server would silently share a port with another of its kind."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        reason = str(error).partition(" (while")[0].rpartition("] ")[2]
        raise CommandError(f"Port {port} on {host} cannot be used: {reason}.") from None


def require_servers() -> None:
    if reason := stores.why_postgres_is_unreachable() or stores.why_redis_is_unreachable():
        raise CommandError(reason)
    for weakness in stores.redis_weaknesses():
        sys.stderr.write(f"Warning: the records of plain reads can be lost. {weakness}\n")


def allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
