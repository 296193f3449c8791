"""Takes secrets and personal data out of what is logged, and bounds its size."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings

from audit.sensitive_text import MASK, mask_text
from reach_core.jsontext import Json

MOST_CHARACTERS = 16_000
MOST_LEVELS = 70
# A cut text is masked a little past the cut, so that the cut leaves no half of an address.
OVERLAP = 400

SENSITIVE_NAME = re.compile(
    r"(^|_)(pass(word|wd|phrase|code)?s?|pwd|secrets?|token|credentials?|cookies?|authorization"
    r"|(api|access|private|secret|signing|encryption)_?keys?|dsn|ssn|cvv|cvc|otp|pin(_?code)?|iban"
    r"|credit_?card|card_?(number|no)|id_?card|passport|(tele|cell)?phones?|mobile|tel)"
    r"(_?(hash|confirm\w*|value|numbers?|no|\d+))?$"
    r"|(password|secret|token|apikey)$|密码|密钥|口令|令牌|手机号|电话|身份证|银行卡"
)
# In a pair such as {"name": "password", "value": ...}, these hold the name.
NAMING_FIELDS = ("name", "key", "Name", "Key")

# From here on, a number may be a phone's or a card's.
LONG_NUMBER = 10**10


class Logged(NamedTuple):
    value: Json
    altered: bool


def for_log(value: Json) -> Logged:
    copier = _Copier(masking=settings.REACH_AUDIT_MASKING)
    return Logged(copier.copy(value, 0), copier.altered)


class _Copier:
    def __init__(self, masking: bool) -> None:
        self.masking = masking
        self.room = MOST_CHARACTERS
        self.altered = False

    def copy(self, value: Json, level: int) -> Json:
        self.room -= 4
        if isinstance(value, str):
            return self._text(value)
        if level > MOST_LEVELS:
            return self._cut("deeper levels")
        if isinstance(value, dict):
            return self._fields(value, level + 1)
        if isinstance(value, list | tuple):
            return self._items(value, level + 1)
        if isinstance(value, int | Decimal) and not -LONG_NUMBER < value < LONG_NUMBER:
            digits = str(value)
            return value if (shown := self._text(digits)) == digits else shown
        return value

    def _fields(self, fields: dict[str, Json], level: int) -> Json:
        copied: dict[str, Json] = {}
        if self.masking:
            fields = self._named_apart(fields)
        for name, value in fields.items():
            if self.room <= 0:
                copied["…"] = self._cut(f"{len(fields) - len(copied)} more fields")
                break
            shown, sensitive = _judge_name(name[:256]) if self.masking else (name[:256], False)
            self.room -= len(shown)
            if shown != name:
                self.altered, shown = True, f"{shown} {len(copied)}"
            if sensitive and _tells_something(value):
                self.altered, copied[shown] = True, MASK
            else:
                copied[shown] = self.copy(value, level)
        return copied

    def _named_apart(self, fields: dict[str, Json]) -> dict[str, Json]:
        """Masks the values whose names stand elsewhere: in a table's columns, or in a pair."""
        if "rows" in fields:
            columns, rows = fields.get("columns"), fields["rows"]
            if isinstance(columns, list | tuple) and isinstance(rows, list | tuple):
                hidden = {place for place, name in enumerate(columns) if _is_sensitive(name)}
                # There is no room for more rows than these.
                most = MOST_CHARACTERS // 4 if hidden else 0
                masked = [self._row(row, hidden) for row in rows[:most]]
                return fields | {"rows": [*masked, *rows[most:]]}
        for name in ("value", "Value"):
            if name in fields and any(_is_sensitive(fields.get(key)) for key in NAMING_FIELDS):
                self.altered = True
                return fields | {name: MASK}
        return fields

    def _row(self, row: Json, hidden: set[int]) -> Json:
        if not isinstance(row, list | tuple):
            return row
        self.altered = True
        return [
            MASK if place in hidden and _tells_something(value) else value
            for place, value in enumerate(row)
        ]

    def _items(self, items: Sequence[Json], level: int) -> Json:
        copied: list[Json] = []
        for item in items:
            if self.room <= 0:
                return [*copied, self._cut(f"{len(items) - len(copied)} more items")]
            copied.append(self.copy(item, level))
        return copied

    def _text(self, text: str) -> str:
        most = max(self.room, 100)
        shown = text[: most + OVERLAP]
        if self.masking:
            shown = mask_text(shown)
        if len(text) > most + OVERLAP:
            shown = shown[:-OVERLAP] + self._cut(f"the rest of {len(text)} characters")
        self.altered |= shown != text
        self.room -= len(shown)
        return shown

    def _cut(self, what: str) -> str:
        self.altered = True
        return f"[cut: {what}]"


def _tells_something(value: Json) -> bool:
    return value is not None and not isinstance(value, bool)


def _is_sensitive(name: Json) -> bool:
    return isinstance(name, str) and _judge_name(name[:256])[1]


@lru_cache(maxsize=8192)
def _judge_name(name: str) -> tuple[str, bool]:
    """The name as it may be shown, and whether it marks its value as sensitive."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    return mask_text(name), bool(SENSITIVE_NAME.search(words))
