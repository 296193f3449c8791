"""What the management views share: the token, pages, and one form for errors."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.utils import OpenApiResponse, extend_schema, extend_schema_view
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.views import APIView

from executor import snapshot
from executor.api.base import (
    AgentAuthentication,
    AlwaysJson,
    ExactJsonParser,
    ExactJsonRenderer,
    as_error,
    json_response,
)
from executor.api.description import parameters_of
from executor.api.links import next_page
from executor.api.manage.shapes import Failure, SaveQuery
from executor.config.rights import Forbidden
from executor.config.sections import Section
from executor.durable.approvals import NotYours, TooLate
from policies import staff
from policies.keys import holder_of
from reach_core.jsontext import Json
from reach_core.specs import Invalid, Spec
from reach_core.words import place, shorten

F = TypeVar("F", bound=Callable[..., Any])

CODES = {400: "invalid_request", 401: "unauthenticated", 403: "permission_denied"}
CODES |= {404: "not_found", 409: "conflict"}


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class StaffAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "token":
            reason = "Send Authorization: Token with a staff token. To get one: reach token USER"
        elif user := holder_of(token.strip()):
            return user, None
        else:
            reason = "The token is not known, or its holder is no longer an active member of staff."
        AgentAuthentication.record_stranger(request, reason)
        raise Refused(401, reason)


class StaffView(APIView):
    authentication_classes = (StaffAuthentication,)
    permission_classes = ()
    parser_classes = (ExactJsonParser,)
    renderer_classes = (ExactJsonRenderer,)
    content_negotiation_class = AlwaysJson

    @property
    def user(self) -> User:
        assert isinstance(self.request.user, User)
        return self.request.user

    def row(self, section: Section, name: str, verb: str) -> Any:
        """An entry that the user may not view looks just like one that does not exist."""
        row = snapshot.refresh().rows[section.model].get(name)
        if row is None or not section.holds(row) or not staff.may(self.user, "view", row):
            raise Refused(404, f"There is no {shorten(name, 130)!r} among the {section} you see.")
        if not staff.may(self.user, verb, row):
            raise Refused(403, f"You may not {verb} this {row._meta.verbose_name}.")
        return row

    def page(self, results: list[Json], after: str | None, **more: Json) -> HttpResponse:
        """`after` is where the next page starts, if there is one."""
        query = self.request.query_params.dict() | {"after": after}
        following = None if after is None else next_page(self.request, query)
        return json_response({"results": results, "next": following, **more})

    def handle_exception(self, exc: Exception) -> Any:
        details = None
        match exc:
            case Invalid():
                status, message = 403 if isinstance(exc, Forbidden) else 400, str(exc)
                details = [{"place": place(p.path), "message": p.message} for p in exc.problems]
            case Refused():
                status, message = exc.status, str(exc)
            case NotYours() | TooLate():
                status, message = 403 if isinstance(exc, NotYours) else 409, str(exc)
            case ObjectDoesNotExist():
                status, message = 404, "There is nothing here that you may see."
            case _:
                fault = as_error(exc)
                return _failure(fault.kind.http_status, fault.code, fault.message, None)
        return _failure(status, CODES[status], message, details)


def described(
    operation: str,
    reply: Any,
    *,
    status: int = 200,
    request: Any = None,
    query: type[Spec] | None = None,
) -> Callable[[F], F]:
    """A method's entry in the OpenAPI description."""
    replies = {status: reply}
    if query is SaveQuery and status != 200:
        replies[200] = OpenApiResponse(dict, "With dry_run, what would change.")
    failures = CODES | {413: "too_large", 500: "internal_error", 503: "unavailable"}
    return extend_schema(
        operation_id=f"manage_{operation}",
        tags=["manage"],
        request=request,
        responses=replies
        | {each: OpenApiResponse(Failure, f"`{code}`") for each, code in failures.items()},
        parameters=parameters_of(query),
    )


def view_of(base: type[StaffView], methods: dict[str, Any], **attributes: Any) -> Any:
    """A generic view, for one section. `methods` describe it."""
    view: Any = type(base.__name__, (base,), attributes)
    return extend_schema_view(**methods)(view).as_view()


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return _failure(404, CODES[404], "There is nothing at this address.", None)


def _failure(status: int, code: str, message: str, details: Json) -> HttpResponse:
    headers = {401: {"WWW-Authenticate": "Token"}, 503: {"Retry-After": "1"}}.get(status)
    return json_response(
        {"error": {"code": code, "message": message, "details": details}}, status, headers
    )
