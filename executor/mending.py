"""Mends the slips that models make in JSON's punctuation. No value is changed or completed."""

import re

from reach_core.jsontext import Json, parse

MOST_CHARACTERS = 200_000
CODE_FENCE = re.compile(r"\A```[A-Za-z0-9]*")
DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*+'"
COMMENT = r"//[^\n]*|/\*(?:.*?\*/|.*)"
# A string that never closes takes the rest of the text.
PIECE = re.compile(
    rf"({DOUBLE_QUOTED}|{SINGLE_QUOTED})|({COMMENT}|\s+)|(['\"].*|[\w$.+-]+|.)", re.DOTALL
)
IN_STRING = re.compile(r'\\.|["\x00-\x1f]', re.DOTALL)
PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


class CutOff(ValueError):
    """The text ends before its JSON does."""


def parse_leniently(text: str) -> Json:
    """Raises ValueError. Empty text is an empty object."""
    text = CODE_FENCE.sub("", text.removeprefix("\ufeff").strip()).removesuffix("```").strip()
    try:
        return parse(text or "{}")
    except ValueError:
        if len(text) > MOST_CHARACTERS:
            raise
    pieces = [string or other for string, skipped, other in PIECE.findall(text) if not skipped]
    if sum(map(pieces.count, "{[")) > sum(map(pieces.count, "}]")):
        raise CutOff
    # Joined with spaces, so that two numbers cannot run into one.
    return parse(" ".join(map(_mended, ["", *pieces], pieces, [*pieces[1:], ""])))


def _mended(before: str, piece: str, after: str) -> str:
    if len(piece) > 1 and piece[0] == piece[-1] and piece[0] in "'\"":
        return f'"{IN_STRING.sub(_escaped, piece[1:-1])}"'
    if piece == "," and after in ("}", "]") and before not in ("{", "[", ","):
        return ""
    if after == ":" and piece.replace("$", "_").isidentifier():
        return f'"{piece}"'
    return PYTHON_CONSTANTS.get(piece, piece)


def _escaped(found: re.Match[str]) -> str:
    return (
        "'" if found[0] == "\\'" else found[0] if found[0][0] == "\\" else f"\\u{ord(found[0]):04x}"
    )
