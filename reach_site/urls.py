from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from executor.admin.imports import import_tools
from executor.admin.mcp_changes import mcp_changes
from executor.api.base import answer
from executor.api.urls import urlpatterns as for_agents
from executor.envelopes import failed
from executor.errors import error
from reach_site import health, metrics
from reach_site.console.reruns import rerun

admin.autodiscover()


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return answer(failed(error("not_found", "There is nothing at this address.")))


urlpatterns = [
    *for_agents,
    path("api/v1/manage/", include("executor.api.manage.urls")),
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    re_path(r"^metrics/?$", metrics.metrics),
    re_path(r"^api/schema/?$", SpectacularAPIView.as_view(), name="schema"),
    re_path(r"^api/docs/?$", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("admin/import/", admin.site.admin_view(import_tools), name="import-tools"),
    path("admin/audit/record/<int:seq>/rerun/", admin.site.admin_view(rerun), name="rerun"),
    path("admin/mcp-changes/", admin.site.admin_view(mcp_changes), name="mcp-changes"),
    path("admin/language/", set_language, name="set_language"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(url="/admin/")),
    re_path(r"^(?:api|v1|mcp|callbacks)/", no_such_route),
]
