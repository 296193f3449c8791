"""All outbound HTTP: pooled, bounded in time and size, and failing with a `ConnectorError`."""

from registry.outbound.client import HttpClient
from registry.outbound.responses import Response

__all__ = ["HttpClient", "Response"]
