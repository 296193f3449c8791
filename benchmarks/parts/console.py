"""Each page of the admin, as a superuser gets it, and saving a tool."""

import re
from functools import cache, partial

from django.contrib import admin
from django.urls import reverse

from benchmarks.rig.site import catalogue_tool
from benchmarks.rig.timing import Timing, typical
from executor.admin.pages import row_url, url_of
from registry.models import Tool
from tests.support.browser import staff_member
from tests.support.ops import unique
from tests.support.pages import Staff

ROW = re.compile(r"<(?:int:pk|path:object_id)>")


def timings(site, scale):
    size = f"{site.grow_catalogue(scale)}, {site.grow_log(scale)}"
    staff = superuser(site)
    for name, path in pages(site).items():
        get = partial(staff.http.get, path, follow_redirects=False)
        # The others are buttons, or pages that this kind of row does not have.
        if (status := get().status_code) == 200 or status >= 500:
            yield Timing(f"Admin: `{name}`", size, typical(get, is_a_page))
    yield Timing("Admin: saving a tool", size, saving(site, staff))


@cache
def superuser(site):
    return Staff(site.gateway, staff_member(superuser=True))


@cache
def pages(site):
    """By route. They come from the admin's own, so that a new page is timed too."""
    found = {path: path for path in map(reverse, ("admin:index", "import-tools", "mcp-changes"))}
    for model, model_admin in admin.site._registry.items():
        start, row = url_of(model, "changelist"), model._default_manager.last()
        for route in (start + str(pattern.pattern) for pattern in model_admin.urls):
            path = ROW.sub(str(row.pk), route) if row else route
            if "<" not in path:
                found[ROW.sub("N", route)] = path
    search = f"{url_of(Tool, 'changelist')}?q=parcel"
    return dict(sorted((found | {search: search}).items()))


def is_a_page(response):
    return response.status_code == 200 and response.content


def saving(site, staff):
    tool = catalogue_tool(3)
    row = Tool.objects.get(name=tool["tool_id"])
    # Each form is opened before the clock starts.
    form = {}

    def open_form():
        form.update(staff.get(row_url(row)).values, description=unique("Find one order"), _save="")

    def is_saved(response):
        row.refresh_from_db()
        saved = response.is_redirect and row.description == form["description"]
        open_form()
        return saved

    open_form()
    post = partial(staff.http.post, row_url(row), data=form, follow_redirects=False)
    seconds = typical(post, is_saved)
    site.ops.apply(tools=[tool])
    return seconds
