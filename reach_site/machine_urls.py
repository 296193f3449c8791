"""The routes that are served without middleware, and without loading the console."""

from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt

from executor.api.base import answer
from executor.api.urls import urlpatterns as for_agents
from executor.envelopes import failed
from executor.errors import error
from reach_site import health, metrics


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return answer(failed(error("not_found", "There is nothing at this address.")))


urlpatterns = [
    *for_agents,
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    re_path(r"^metrics/?$", metrics.metrics),
    re_path(r"^(?:api|v1|mcp|callbacks)/", no_such_route),
]
