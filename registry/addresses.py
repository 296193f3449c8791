"""Which addresses the gateway will connect to."""

import ipaddress
import socket
import threading
import time
from concurrent.futures import Future
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from registry.connectors.errors import Misconfigured, Unreachable

# Cloud metadata services that live outside the link-local ranges.
METADATA_ADDRESSES = frozenset(map(ipaddress.ip_address, ["fd00:ec2::254", "100.100.100.200"]))
NAT64 = ipaddress.ip_network("64:ff9b::/96")

_look_ups: dict[str, Future[list[str]]] = {}


def is_refused(address: str) -> bool:
    """Private addresses are the normal case. Link-local ones hand out the host's own identity."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ipaddress.IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip.ipv4_mapped or ip
    return ip.is_link_local or ip in METADATA_ADDRESSES


def resolve(host: str, deadline: float) -> list[str]:
    """The addresses to connect to. Use these, not the name, which may resolve otherwise later."""
    try:
        addresses = [str(ipaddress.ip_address(host))]
    except ValueError:
        addresses = _look_up(host, deadline)
    if any(map(is_refused, addresses)):
        raise Misconfigured("The backend's address is link-local, which the gateway refuses.")
    return addresses


def _look_up(host: str, deadline: float) -> list[str]:
    """The system's resolver has no timeout to set, so it runs on a thread that can be left behind.

    Calls share a look-up that is under way, so a resolver that hangs holds one thread for a name.
    """
    ours: Future[list[str]] = Future()
    answer = _look_ups.setdefault(host, ours)
    if answer is ours:
        try:
            threading.Thread(target=_ask_resolver, args=(host, ours), daemon=True).start()
        except RuntimeError:
            # No thread could be made. The next call must not wait for this look-up.
            del _look_ups[host]
            raise
    try:
        return answer.result(deadline - time.time())
    except TimeoutError:
        raise Unreachable("The backend's host name did not resolve in time.") from None
    except (OSError, ValueError):
        raise Unreachable("The backend's host name does not resolve.") from None


def _ask_resolver(host: str, answer: Future[list[str]]) -> None:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        answer.set_result([str(address[0]) for *_, address in found])
    except Exception as error:
        answer.set_exception(error)
    finally:
        del _look_ups[host]


def _http_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("Give a full URL that starts with http:// or https://.")
    if "{" in parts.netloc:
        raise ValueError("A placeholder may not stand in the host.")
    if "@" in parts.netloc:
        raise ValueError("Keep the user and password out of the URL: use a basic_auth credential.")
    if parts.port == 0:
        raise ValueError("Port 0 cannot be connected to.")
    return url.strip()


HttpUrl = Annotated[str, AfterValidator(_http_url)]
