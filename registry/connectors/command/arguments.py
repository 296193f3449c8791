"""Fills a command's {placeholders}, so that a value is never anything but a value."""

import re

from reach_core.jsontext import Document, Json, as_text, well_formed
from registry.connectors.errors import BadArguments

# Doubled braces stand for the text itself.
PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}")
NAMED_OPTION = re.compile(r"-[^={]*=")
# Many programs read more options from a file that is named after an @.
OPTION_MARKS = ("-", "@")
MOST_BYTES = 100_000
# The system counts a pointer and a closing NUL for each word.
OVERHEAD_BYTES = 9


def names_in(template: str) -> list[str]:
    return [name for _, name in PLACEHOLDER.findall(template) if name]


def is_optional(template: str) -> bool:
    """`--name={value}` can be left out whole. Leaving out anything else would shift the rest."""
    return bool(NAMED_OPTION.match(template))


def makes_an_option(template: str) -> bool:
    return template.startswith("-") and bool(names_in(template)) and not is_optional(template)


def filled(templates: list[str], arguments: Document) -> list[str]:
    words: list[str] = []
    for position, template in enumerate(templates):
        for values in _repetitions(template, arguments):
            word = _fill(template, values)
            is_marked = word.startswith(OPTION_MARKS) and not template.startswith(OPTION_MARKS)
            if is_marked and not (word[0] == "-" and "--" in templates[:position]):
                name = names_in(template)[0]
                raise BadArguments(f"{name} cannot begin with {word[0]}, as an option would.")
            words.append(word)
    if sum(len(word.encode()) + OVERHEAD_BYTES for word in words) > MOST_BYTES:
        raise BadArguments(f"The arguments make a command of over {MOST_BYTES} bytes.")
    return words


def _repetitions(template: str, arguments: Document) -> list[Document]:
    """A list repeats its part of the command, once for each item."""
    values = {name: arguments.get(name) for name in names_in(template)}
    if missing := [name for name, value in values.items() if value is None]:
        if is_optional(template):
            return []
        raise BadArguments(f"{missing[0]} is required, since it is part of the command.")
    match list(values.items()):
        case [(name, list(items))]:
            return [{name: item} for item in items]
    return [values]


def _fill(template: str, values: Document) -> str:
    return PLACEHOLDER.sub(lambda found: found[1] or _text(found[2], values[found[2]]), template)


def _text(name: str, value: Json) -> str:
    text = well_formed(as_text(value))
    if "\0" in text:
        raise BadArguments(f"{name} cannot hold a NUL, since it is part of a command.")
    return text
