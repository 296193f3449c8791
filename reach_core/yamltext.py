"""YAML 1.2 and JSON files, as plain JSON data.

libyaml parses, several times faster than the pure-Python readers. Its own loader follows YAML 1.1,
where `NO` is false and `09:00` a number, so values are built here from its events.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import yaml

from reach_core.jsontext import Json, deeper_than, exact_number, parse
from reach_core.specs import Path

MOST_LEVELS = 128
MOST_ALIASED_VALUES = 2_000_000
CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
USUAL_CAUSES: dict[str | None, str] = {
    "found character that cannot start any token": (
        "; indent with spaces and not tabs, remove any ``` fence, and quote text that starts with @"
    ),
    "mapping values are not allowed in this context": (
        "; check here and just above for wrong indentation, text with ': ' outside quotes, "
        "a no-break space, or a // comment"
    ),
}
# A leading zero marks a code, not a number.
NUMBER = re.compile(
    r"[-+]?(?:(0|[1-9][0-9]*)|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?)\Z"
)


def read_documents(
    source: bytes | str, lines: dict[Path, int] | None = None, *, last_key_wins: bool = False
) -> list[Json]:
    """Raises ValueError. `lines` is filled with each place's line, under its document's number.

    A repeated key is a mistake, but in someone else's file it is not ours to refuse.
    """
    if lines is None:
        with suppress(ValueError):
            document = parse(source, None if last_key_wins else _without_repeats)
            if not deeper_than(MOST_LEVELS, document):
                return [document]
    try:
        return list(_Builder(source, lines, last_key_wins).documents())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise ValueError(f"{where}{error.problem}{USUAL_CAUSES.get(error.problem, '')}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"byte {error.position}: {error.reason}; save it as UTF-8") from None


def read_document(source: bytes | str, *, last_key_wins: bool = False) -> Json:
    documents = read_documents(source, last_key_wins=last_key_wins)
    if len(documents) > 1:
        raise ValueError("it holds several documents, where one is expected")
    return documents[0] if documents else None


def write(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Builder:
    def __init__(
        self, source: bytes | str, lines: dict[Path, int] | None, last_key_wins: bool
    ) -> None:
        self.next_event: Any = yaml.CSafeLoader(source).get_event
        self.lines = lines
        self.last_key_wins = last_key_wins
        # Each anchor's value, and how many values that holds.
        self.anchors: dict[str, tuple[Json, int]] = {}
        self.written = self.aliased = 0

    def documents(self) -> Iterator[Json]:
        number = 0
        while event := self.next_event():
            if isinstance(event, yaml.DocumentStartEvent):
                document = self.value(self.next_event(), (number,))
                if document is not None:
                    number += 1
                    yield document

    def value(self, event: Any, path: Path) -> Json:
        if self.lines is not None:
            self.lines.setdefault(path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if len(path) > MOST_LEVELS:
            raise _fault(event, f"it is nested over {MOST_LEVELS} deep")
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise _fault(event, f"{event.tag} is read as a tag; put the value in quotes")
        before = self.written + self.aliased
        self.written += 1
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := self.next_event(), yaml.SequenceEndEvent):
                value.append(self.value(item, (*path, len(value))))
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.written + self.aliased - before
        return value

    def mapping(self, path: Path) -> dict[str, Json]:
        own: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        while not isinstance(key := self.next_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _fault(key, "a key must be plain text; put a value with { in quotes")
            if key.value in own and not self.last_key_wins:
                raise _fault(key, f"the key {key.value!r} appears twice")
            if self.lines is not None:
                self.lines[(*path, key.value)] = key.start_mark.line + 1  # type: ignore[union-attr]
            value = self.value(self.next_event(), (*path, key.value))
            sources = value if isinstance(value, list) else [value]
            if key.value == "<<" and not key.style and all(isinstance(s, dict) for s in sources):
                for source in sources:
                    merged = source | merged
            else:
                own[key.value] = value
        return merged | own if merged else own

    def alias(self, event: Any) -> Json:
        if event.anchor not in self.anchors:
            raise _fault(event, f"*{event.anchor} names no anchor; put a value with * in quotes")
        value, size = self.anchors[event.anchor]
        self.aliased += size
        if self.aliased > MOST_ALIASED_VALUES:
            raise _fault(event, f"its aliases expand to over {MOST_ALIASED_VALUES} values")
        return value


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """The YAML reader, which is tried next, names the key and its line."""
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def _scalar(event: Any) -> Json:
    text = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if number := NUMBER.match(text):
        if number[1]:
            return int(text)
        # Where text is wanted, 1.10 is a version and not 1.1.
        return Decimal(text) if re.search(r"\.[0-9]+0$", text) else exact_number(text)
    return CONSTANTS.get(text, text)


def _fault(event: Any, problem: str) -> Exception:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Dumper(yaml.CSafeDumper):
    """Quotes any text that either version of YAML would read as something else."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_FLOAT = "tag:yaml.org,2002:float"
_Dumper.add_implicit_resolver(_FLOAT, NUMBER, list("-+.0123456789"))
_Dumper.add_representer(
    Decimal, lambda dumper, number: dumper.represent_scalar(_FLOAT, str(number))
)
_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else None
    ),
)
