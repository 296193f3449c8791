"""Answers the editor in the browser: is this text right, and how does it read as JSON or YAML?"""

import re
from contextlib import suppress

from django.http import HttpRequest, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from reach_core import yamltext
from reach_core.jsontext import Json, dumps, indented, loads
from reach_core.specs import Invalid, Path, Problem
from registry.schemas.strict import check_input_schema, check_schema

CHECKS = {"input_schema": check_input_schema, "output_schema": check_schema}


@require_POST
def check(request: HttpRequest) -> JsonResponse:
    text = request.POST.get("text", "")
    try:
        document = yamltext.read_document(text)
    except ValueError as error:
        line = re.match(r"line (\d+)", str(error))
        told = _("This cannot be read: %(reason)s.") % {"reason": error}
        return JsonResponse({"problems": [{"line": line and int(line[1]), "message": told}]})
    problems = _problems(request.POST.get("kind", ""), document)
    answer: dict[str, Json] = {"problems": _with_lines(text, problems) if problems else []}
    if request.POST.get("as") == "json":
        answer["text"] = indented(document)
    elif request.POST.get("as") == "yaml":
        answer["text"] = yamltext.write(loads(dumps(document)))
    return JsonResponse(answer)


def _problems(kind: str, document: Json) -> list[Problem]:
    if kind not in CHECKS or document is None:
        return []
    if not isinstance(document, dict):
        return [Problem((), _("This should be a mapping of keys to values."))]
    try:
        CHECKS[kind](document)
    except Invalid as invalid:
        return invalid.problems
    return []


def _with_lines(text: str, problems: list[Problem]) -> list[Json]:
    lines: dict[Path, int] = {}
    with suppress(ValueError):
        yamltext.read_documents(text, lines)
    return [{"line": lines.get((0, *each.path)), "message": str(each)} for each in problems]
