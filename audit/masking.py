"""Takes secrets and personal data out of what is logged, and bounds its size."""

import re
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings

from reach_core.jsontext import Json

MASK = "[masked]"
MOST_CHARACTERS = 16_000
MOST_LEVELS = 70
# A cut text is masked a little past the cut, so that the cut leaves no half of an address.
OVERLAP = 400

SENSITIVE_NAME = re.compile(
    r"(^|_)(pass(word|wd|phrase|code)?s?|pwd|secrets?|token|(api|access|private|secret)_?key"
    r"|authorization|credentials?|cookies?|dsn|ssn|cvv|cvc|otp|card_?(number|no)|id_?card"
    r"|(tele)?phone(_?(number|no))?|mobile(_?(number|no))?)(_?(hash|confirm\w*|value|\d+))?$"
    r"|password$|密码|密钥|口令|手机号|电话|身份证"
)
MAY_BE_SENSITIVE = re.compile(r"[@=:_]|\d\d|eyJ|[Bb]earer")
SENSITIVE_TEXT = re.compile(
    r"""
      (?<=://)[^/\s:@]{0,128}:[^/\s@]{1,256}(?=@)                   # a URL's user and password
    | (?<![\w.%+-])[\w.%+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,8}\.[A-Za-z]{2,24}
    | (?<=[Bb]earer\ )[\w.~+/=-]{8,}
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*                             # a JSON web token
    | \breach_[a-z]{3,8}_[\w-]{32,}                                 # one of our own tokens
    | \b(?P<label>(?i:\w{0,20}(?:password|passwd|secret|token|api_?key))"?\ ?[=:]\ ?"?)[^\s&"',;]+
    | (?<![A-Za-z0-9_])(?<!\d[.-])(?:
          \+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}                         # an international number
        | (?:86[ -]?)?1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})          # a Chinese mobile
        | 0\d{2,3}-\d{7,8}                                          # a Chinese landline
        | (?:1[ .-]?)?\(\d{3}\)[ .-]?\d{3}[ .-]?\d{4}               # North American numbers
        | (?:1[ .-])?[2-9]\d\d[ .-]\d{3}[ .-]\d{4}
        | \d{3}-\d\d-\d{4}                                          # a social security number
        | (?P<citizen>[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx])
        | (?P<card>[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})
      )(?![A-Za-z0-9]|[.-]\d)
    """,
    re.VERBOSE | re.ASCII,
)


class Logged(NamedTuple):
    value: Json
    altered: bool


def for_log(value: Json) -> Logged:
    copier = _Copier(masking=settings.REACH_AUDIT_MASKING)
    return Logged(copier.copy(value, 0), copier.altered)


def mask_text(text: str) -> str:
    return SENSITIVE_TEXT.sub(_replacement, text) if MAY_BE_SENSITIVE.search(text) else text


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
        if isinstance(value, list):
            return self._items(value, level + 1)
        return value

    def _fields(self, fields: dict[str, Json], level: int) -> Json:
        copied: dict[str, Json] = {}
        for name, value in fields.items():
            if self.room <= 0:
                copied["…"] = self._cut(f"{len(fields) - len(copied)} more fields")
                break
            shown, sensitive = _judge_name(name[:256]) if self.masking else (name[:256], False)
            self.room -= len(shown)
            if shown != name:
                self.altered, shown = True, f"{shown} {len(copied)}"
            if sensitive and value is not None and not isinstance(value, bool):
                self.altered, copied[shown] = True, MASK
            else:
                copied[shown] = self.copy(value, level)
        return copied

    def _items(self, items: list[Json], level: int) -> Json:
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


@lru_cache(maxsize=8192)
def _judge_name(name: str) -> tuple[str, bool]:
    """The name as it may be shown, and whether it marks its value as sensitive."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    return mask_text(name), bool(SENSITIVE_NAME.search(words))


def _replacement(found: re.Match[str]) -> str:
    # Check digits tell cards and citizens' numbers from order numbers of the same length.
    if found["card"] and not _passes_luhn(found["card"]):
        return found[0]
    if found["citizen"] and not _passes_mod_11(found["citizen"]):
        return found[0]
    return (found["label"] or "") + MASK


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _passes_mod_11(number: str) -> bool:
    digits = [10 if digit in "Xx" else int(digit) for digit in reversed(number)]
    return sum(digit << position for position, digit in enumerate(digits)) % 11 == 1
