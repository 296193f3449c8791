"""What the operators' pages share."""

from collections.abc import Callable
from typing import Any, TypeAlias

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from executor.config.plans import Author
from policies.staff import may_all, rights_on_rows, sufficient
from registry.models import Tool

# A page or a button that belongs to one row.
RowView: TypeAlias = Callable[[HttpRequest, Any], HttpResponse]


def staff_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def author_of(request: HttpRequest) -> Author:
    user = staff_of(request)
    return Author(user.username, user)


def may_any(user: Any, verb: str, model: type[Model]) -> bool:
    """The menu asks dozens of times a page, so a request's user remembers, as with has_perm."""
    if may_all(user, verb, model):
        return True
    if not hasattr(user, "rights_on_rows"):
        user.rights_on_rows = rights_on_rows(user)
    return not user.rights_on_rows.isdisjoint(sufficient(verb, model))


def may_resolve(request: HttpRequest) -> bool:
    """Whether the user may settle some tool's unknown writes, and steer its runs."""
    # The login page asks too, of a stranger.
    user = request.user
    return user.has_perm("executor.resolve_call") or may_any(user, "change", Tool)


def require(right: bool) -> None:
    if not right:
        raise PermissionDenied


def url_of(model: type[Model], page: str, *arguments: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def row_url(row: Model, page: str = "change") -> str:
    return url_of(type(row), page, row.pk)


def render_page(
    request: HttpRequest, template: str, title: object, row: Model | None = None, **context: Any
) -> TemplateResponse:
    """With a row, the header leads back to it."""
    about = {"opts": row._meta, "original": row} if row else {}
    shared = {**admin.site.each_context(request), "title": title, **about}
    return TemplateResponse(request, f"console/operators/{template}.html", shared | context)


def badge(tone: str, text: object) -> str:
    return format_html('<span class="c-badge c-{}">{}</span>', tone, text)
