from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from executor.admin.imports import import_tools
from executor.admin.mcp_changes import mcp_changes
from executor.api.description import describe_views
from reach_site import machine_urls
from reach_site.console.reruns import rerun

admin.autodiscover()
describe_views()

handler500 = "reach_site.console.failures.server_error"
urlpatterns = [
    path("api/v1/manage/", include("executor.api.manage.urls")),
    re_path(r"^api/schema/?$", SpectacularAPIView.as_view(), name="schema"),
    re_path(r"^api/docs/?$", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("admin/import/", admin.site.admin_view(import_tools), name="import-tools"),
    path("admin/audit/record/<int:seq>/rerun/", admin.site.admin_view(rerun), name="rerun"),
    path("admin/mcp-changes/", admin.site.admin_view(mcp_changes), name="mcp-changes"),
    path("admin/language/", set_language, name="set_language"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(url="/admin/")),
    *machine_urls.urlpatterns,
]
