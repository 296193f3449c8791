"""Finds secrets, addresses and personal numbers in free text."""

import re

MASK = "[masked]"

_LABELS = "password|passwd|passphrase|pwd|secret|token|(?:api|access|secret|private)[_-]?key"
_LETTERS = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
_DOMAIN = rf"(?:[{_LETTERS}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"
SECRETS = rf"""
      -----BEGIN[A-Z ]{{0,20}}PRIVATE\ KEY(?s:.*?)(?:-----END[A-Z ]{{0,40}}-----|\Z)
    | (?P<scheme>\b(?i:bearer\ |authorization\W{{1,6}}(?:basic|token)\ ))[\w.~+/=-]{{8,}}
    | \beyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*                         # a JSON web token
    | \breach_[a-z]{{3,8}}_[\w-]{{32,}}                             # one of our own tokens
    | \b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{{20,}}
    | \bAKIA[A-Z0-9]{{16}}\b
    | (?P<label>(?i:{_LABELS}|密码|密钥|口令)\\?["']?\ {{0,4}}(?:[:：是为]|=>?)\ {{0,4}}
          (?:(?P<quote>\\?["'])|))
      (?(quote)(?:(?!(?P=quote))(?:\\.|.))+|[^\s&"',;，。]+)
"""
ADDRESSES = rf"""
      (?<=://)[^/\s:@]{{0,128}}:[^/\s]{{1,256}}(?=@)                # a URL's user and password
    | (?<![{_LETTERS}_.+-])[{_LETTERS}_.+'-]{{1,64}}(?:@|%40){_DOMAIN}
    | (?<![\u4e00-\u9fff])[\u4e00-\u9fff]++@{_DOMAIN}
"""
NUMBERS = r"""
    (?=[+(\d])(?<![A-Za-z0-9_])(?<!\d[.-])(?:
          \+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}                         # an international number
        | (?:(?:00)?86[ -]?)?1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]?\d{4})  # a Chinese mobile
        | (?:0\d{2,3}-|\(0\d{2,3}\)\ ?)\d{7,8}                      # a Chinese landline
        | (?:1[ .-]?)?\(\d{3}\)[ .-]?\d{3}[ .-]?\d{4}               # North American numbers
        | (?:1[ .-])?[2-9]\d\d[ .-]\d{3}[ .-]\d{4}
        | \d{3}-\d\d-\d{4}                                          # a social security number
        | (?P<citizen>[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx])
        | (?P<card>[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})
    )(?![A-Za-z0-9]|[.-]\d)
"""
# Each pattern is slow, so it is tried only on text in which a quick one finds a sign of it.
PATTERNS = [
    (re.compile(sign, re.ASCII).search, re.compile(pattern, re.VERBOSE | re.ASCII).sub)
    for sign, pattern in (
        (
            r"pass|pwd|secret|token|key|bearer|authorization|eyj|reach_|k-|k_live|gh._|github_"
            r"|glpat|xox|akia|密|口令",
            SECRETS,
        ),
        (r"@|%40", ADDRESSES),
        (r"\d(?:[ .()-]{0,2}\d){8}|\+\d", NUMBERS),
    )
]


def mask_text(text: str) -> str:
    lowered = text.lower()
    for has_sign, replace in PATTERNS:
        if has_sign(lowered):
            text = replace(_replacement, text)
    return text


def _replacement(found: re.Match[str]) -> str:
    # Check digits tell cards and citizens' numbers from order numbers of the same length.
    parts = found.groupdict()
    if parts.get("card") and not _passes_luhn(found[0]):
        return found[0]
    if parts.get("citizen") and not _passes_mod_11(found[0]):
        return found[0]
    return (parts.get("label") or parts.get("scheme") or "") + MASK


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _passes_mod_11(number: str) -> bool:
    digits = [10 if digit in "Xx" else int(digit) for digit in reversed(number)]
    return sum(digit << position for position, digit in enumerate(digits)) % 11 == 1
