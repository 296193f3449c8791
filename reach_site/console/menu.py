"""The sidebar: the entries of REACH_MENU that this member of staff may open."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from reach_site.console.entries import ModelList, Page
from reach_site.settings.console import REACH_MENU

Item = dict[str, Any]


def navigation(request: HttpRequest) -> list[Item]:
    lists = {
        model["model"]._meta.label: model
        for app in admin.site.get_app_list(request)
        for model in app["models"]
        if model["admin_url"]
    }

    def link(entry: ModelList | Page) -> str | None:
        if isinstance(entry, ModelList):
            return lists.pop(entry.model)["admin_url"] if entry.model in lists else None
        is_shown = not entry.shown_if or import_string(entry.shown_if)(request)
        return reverse(entry.url_name) if is_shown else None

    groups = [
        (title, [_item(entry.title, entry.icon, url) for entry in entries if (url := link(entry))])
        for title, entries in REACH_MENU
    ]
    others = [_item(model["name"], "list", model["admin_url"]) for model in lists.values()]
    groups.append((_("More"), others))
    _mark_active(request.path, [item for _title, items in groups for item in items])
    return [{"title": title, "items": items} for title, items in groups if items]


def _item(title: str, icon: str, link: str) -> Item:
    return {"title": title, "icon": icon, "link": link, "active": False}


def _mark_active(path: str, items: list[Item]) -> None:
    """Only the closest entry, since one page's address may lie below another's."""
    above = [item for item in items if path.startswith(item["link"])]
    closest = max(above, key=lambda item: len(item["link"]), default=None)
    if closest and (closest["link"] == path or closest["link"] != reverse("admin:index")):
        closest["active"] = True
