import sys

from django.http import HttpRequest, HttpResponse
from django.views import defaults

from reach_core.stores import STORE_DOWN


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's error page, as a 503 if the only fault is that Postgres or Redis is down."""
    response = defaults.server_error(request)
    if isinstance(sys.exception(), STORE_DOWN):
        response.status_code = 503
    return response
