"""Judges one tool's name, description and arguments, in English or Chinese."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from django.utils.translation import gettext as _

from reach_core.jsontext import Document, Json
from reach_core.words import shorten
from registry.schemas.walking import at, referenced
from registry.search.terms import is_ideographic, words_of

SAYS_WHEN = re.compile(
    r"\b(when|whenever|useful|instead of|before|after|in order to|if (you|the user|a|an|the)"
    r"|(use|used|call)( (this|it|only|tool|first))* (to|for|if|with))\b"
    r"|用于|用来|适用|适合|场景|如果|[当需要在].{1,40}时|时[，,]?请?(使用|调用)|之[前后]",
    re.IGNORECASE,
)
RANGES = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "enum", "const"}
EXAMPLES = {"examples", "example", "default", "enum", "const", "format", "pattern"}
GIVES_EXAMPLE = re.compile(
    r"\b(e\.g\.|(such as|example|like)\b)|例如|比如|示例|如[：:]", re.IGNORECASE
)
GIVES_RANGE = re.compile(r"\d\s*(-|–|~|to|and|到|至)\s*\d|at (least|most)|up to|最[多少大小]")
IDENTIFIERS = {"id", "no", "number"}


class Advice(NamedTuple):
    # One of KINDS.
    kind: str
    message: str


# How each kind is told of many tools at once.
KINDS = {
    "verb": "have a name that does not start with a verb",
    "purpose": "do not say when to use them",
    "description": "have arguments with no description",
    "range": "have numbers with no range",
    "example": "have arguments with no example",
    "alike": "are so like another tool that a model may confuse them",
}


def advice_on_wording(tool: Document, connector: str = "") -> Iterator[Advice]:
    words = words_of(tool["tool_id"].removeprefix(f"{connector}_").rpartition(".")[2])
    if not _starts_with_verb(words) and not _starts_with_chinese_verb(tool.get("name") or ""):
        reordered = "_".join([words[-1], *words[:-1]]) if words and words[-1] in _verbs() else ""
        message = _("Its name does not start with a verb, as in %s.")
        yield Advice("verb", message % (reordered or "get_order"))
    if not SAYS_WHEN.search(tool.get("description", "")):
        message = _('Its description does not say when to use it. Add: "Use it when ...".')
        yield Advice("purpose", message)
    yield from _about_arguments(tool)


def _starts_with_verb(words: list[str]) -> bool:
    """A system's name may come first, as in jira_create_issue."""
    return any(word in _verbs() for word in words[: 2 if len(words) > 2 else 1])


def _starts_with_chinese_verb(name: str) -> bool:
    return is_ideographic(name) and (name[:1] in _verbs() or name[:2] in _verbs())


def _about_arguments(tool: Document) -> Iterator[Advice]:
    root, hidden = tool.get("input_schema") or {}, tool.get("inject") or ()
    arguments = {
        name: _resolved(root, schema)
        for name, schema in root.get("properties", {}).items()
        if name not in hidden
    }
    undescribed = [name for name, schema in arguments.items() if not schema.get("description")]
    unbounded = [name for name, schema in arguments.items() if _lacks_range(name, schema)]
    unshown = [name for name, schema in arguments.items() if _lacks_example(schema)]
    for kind, names, message in (
        ("description", undescribed, _("These arguments have no description: %s.")),
        ("range", unbounded, _("These numbers have no range (minimum, maximum): %s.")),
        ("example", unshown, _("These arguments have no example: %s. Add examples to the tool.")),
    ):
        if names and not (kind == "example" and tool.get("examples")):
            yield Advice(kind, message % shorten(", ".join(names), 200))


def _resolved(root: Document, schema: Json) -> Document:
    if not isinstance(schema, dict):
        return {}
    target = referenced(root, schema.get("$ref", "")) or at(schema, ("anyOf", 0))
    return target | schema if isinstance(target, dict) else schema


def _lacks_range(name: str, schema: Document) -> bool:
    is_number = any(kind in schema.get("type", "") for kind in ("integer", "number"))
    is_bounded = RANGES & schema.keys() or GIVES_RANGE.search(schema.get("description", ""))
    return is_number and not is_bounded and not IDENTIFIERS.intersection(words_of(name)[-1:])


def _lacks_example(schema: Document) -> bool:
    is_plain = schema.get("type") == "boolean" or (EXAMPLES | RANGES) & schema.keys()
    return not is_plain and not GIVES_EXAMPLE.search(schema.get("description", ""))


@cache
def _verbs() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("verbs.txt").read_text("utf-8").split())
