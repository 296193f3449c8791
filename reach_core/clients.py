"""Where a request comes from."""

from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings


def client_address(environ: Mapping[str, Any]) -> str:
    """Empty if the proxies do not say. What is left of their entries is the client's own word."""
    forwarded = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
    hops = [environ.get("REMOTE_ADDR", ""), *reversed(forwarded)]
    try:
        address = ip_address(hops[settings.REACH_PROXIES].strip())
    except (IndexError, ValueError):
        return ""
    return str(address.ipv4_mapped or address if isinstance(address, IPv6Address) else address)


def subscriber(address: str) -> str:
    """One IPv6 customer has a whole /64 to choose addresses from."""
    return str(ip_network((address.partition("%")[0], 64), False)) if ":" in address else address
