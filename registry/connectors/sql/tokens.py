"""Splits SQL into tokens, and puts it together again.

The database never sees the caller's text, only these tokens: no comments, and each string in one
plain spelling. The parser sees the same text with the strings and unusual names blanked out. So
the two cannot disagree about where a string or a comment ends.
"""

import re
import string
from dataclasses import dataclass
from typing import Literal, TypeAlias

from reach_core.words import shorten
from registry.connectors.errors import BadArguments

Dialect: TypeAlias = Literal["postgres", "mysql"]

MOST_CHARACTERS = 50_000
LETTER = r"(?:[A-Za-z_]|[^\x00-\x7f\s])"
IN_WORD = r"(?:[A-Za-z0-9_$]|[^\x00-\x7f\s])"
NUMBER = r"0x[0-9A-Fa-f]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
COMMON = rf"""
    | (?P<space>[\s\ufeff]+)
    | (?P<number>(?>{NUMBER})(?!{IN_WORD}|\.))
    | (?P<word>(?![uU]&["']){LETTER}{IN_WORD}*)
    | (?P<parameter>(?<![\w:\])]):[A-Za-z_][A-Za-z0-9_]*)
    | (?P<mark>::|(?!/\*)[-+*/<>=~!@\#%^&|?()\[\],;:.])
"""
PATTERNS = {
    "postgres": re.compile(
        r"""(?P<comment>--[^\n\r]*|/\*(?:(?!/\*|\*/).|/\*(?:(?!/\*|\*/).)*+\*/)*+\*/)
        | (?P<string>[eE]'(?:[^'\\]|''|\\.)*+'|'(?:[^']|'')*+')
        | (?P<dollars>(?P<tag>\$(?:[A-Za-z_]\w*)?\$)(?P<inside>.*?)(?P=tag))
        | (?P<name>"(?:[^"]|"")++")"""
        + COMMON,
        re.X | re.S,
    ),
    "mysql": re.compile(
        r"""(?P<comment>(?:--(?=\s|$)|\#)[^\n]*|/\*(?!!|M!).*?\*/)
        | (?P<string>'(?:[^'\\]|''|\\.)*+'|"(?:[^"\\]|""|\\.)*+")
        | (?P<name>`(?:[^`]|``)++`)"""
        + COMMON,
        re.X | re.S,
    ),
}
QUOTES = {"postgres": '"', "mysql": "`"}
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    # Whether white space or a comment came before it.
    spaced: bool = False

    @property
    def bare(self) -> str:
        """A keyword or a mark, in lower case. Nothing for what is quoted."""
        return self.text.translate(ASCII_LOWER) if self.kind in ("word", "mark") else ""

    @property
    def spelling(self) -> str:
        """A name without its quotes."""
        quote = self.text[0]
        return self.text[1:-1].replace(quote * 2, quote) if self.kind == "name" else self.text

    def identifier(self, dialect: Dialect) -> str:
        """The name as the database compares it."""
        if dialect == "mysql":
            return self.spelling.lower()
        return self.spelling if self.kind == "name" else self.bare

    @property
    def blanked(self) -> str:
        """What the parser is given in its place."""
        if self.kind in ("string", "parameter"):
            return "'1'"
        if self.kind == "name":
            return f"{self.text[0]}x{self.text[0]}"
        return self.text if self.text.isascii() and "$" not in self.text else "x_"


NOTHING = Token("end", "")


def tokenise(sql: str, dialect: Dialect) -> list[Token]:
    if len(sql) > MOST_CHARACTERS:
        raise BadArguments(f"The SQL is over the limit of {MOST_CHARACTERS} characters.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise BadArguments("The SQL holds a NUL or half of a character.")
    tokens: list[Token] = []
    position, spaced = 0, False
    while position < len(sql):
        found = PATTERNS[dialect].match(sql, position)
        if not found or not found.lastgroup:
            raise BadArguments(f"The SQL cannot be read from here: {shorten(sql[position:], 40)}")
        position, kind, text = found.end(), found.lastgroup, found[0]
        if kind in ("space", "comment"):
            spaced = True
            continue
        if kind == "dollars":
            kind, text = "string", "'" + found["inside"].replace("'", "''") + "'"
            spaced = True
        # Side by side, these would begin a comment or read as one string.
        before = tokens[-1] if tokens else NOTHING
        spaced |= before.text + text == "--" or before.kind == kind == "string"
        tokens.append(Token(kind, text, spaced))
        spaced = False
    return tokens


def joined(tokens: list[Token], replacements: dict[int, str]) -> str:
    """The statement, with other text in the place of some tokens."""
    return "".join(
        " " * token.spaced + replacements.get(position, token.text)
        for position, token in enumerate(tokens)
    )


def quoted(name: str, dialect: Dialect) -> str:
    quote = QUOTES[dialect]
    return quote + name.replace(quote, quote * 2) + quote
