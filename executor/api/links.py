"""Addresses that a reply gives to its caller."""

from urllib.parse import urlencode

from django.utils.encoding import escape_uri_path
from rest_framework.request import Request

from reach_core.jsontext import Document


def next_page(request: Request, query: Document) -> str:
    """On whatever host the caller used. Django's own method takes only the console's hosts."""
    host = request.headers.get("Host")
    origin = f"{request.scheme}://{host}" if host else ""
    return f"{origin}{escape_uri_path(request.path)}?{urlencode(query, doseq=True)}"
