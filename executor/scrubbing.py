"""Removes the gateway's own secrets from what a backend says."""

import base64
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from html import escape
from urllib.parse import quote, quote_plus

from reach_core.jsontext import Json, dumps, map_strings

REDACTED = "[secret]"
# A shorter secret could be part of any word, so it is removed only where it stands alone.
DISTINCTIVE_LENGTH = 8


def scrub(value: Json, secrets: Collection[str]) -> Json:
    if not secrets:
        return value
    needles, pattern = _spellings(frozenset(secrets))
    encoded = dumps(value)
    if not any(needle in encoded for needle in needles):
        return value
    return map_strings(value, lambda text: pattern.sub(REDACTED, text))


def attachment_holds(data: Json, secrets: Collection[str]) -> bool:
    """For an attachment, or for a reply in parts of which some are attachments."""
    match data:
        case {"parts": list(parts)}:
            return any(attachment_holds(part, secrets) for part in parts)
        case {"attachment": {"base64": str(encoded)}}:
            with suppress(ValueError):
                content = base64.b64decode(encoded)
                distinctive = (each for each in secrets if len(each) >= DISTINCTIVE_LENGTH)
                return any(secret.encode() in content for secret in distinctive)
    return False


@lru_cache(maxsize=1024)
def _spellings(secrets: frozenset[str]) -> tuple[list[bytes], re.Pattern[str]]:
    spellings = {spelling for secret in secrets if secret for spelling in _as_echoed(secret)}
    alternatives = [
        re.escape(text) if len(text) >= DISTINCTIVE_LENGTH else rf"(?<!\w){re.escape(text)}(?!\w)"
        for text in sorted(spellings, key=len, reverse=True)
    ]
    return [dumps(text)[1:-1] for text in spellings], re.compile("|".join(alternatives))


def _as_echoed(secret: str) -> set[str]:
    in_json = dumps(secret).decode()[1:-1]
    return {
        *(secret, escape(secret), in_json, in_json.replace("/", "\\/")),
        *(quote(secret), quote(secret, safe=""), quote_plus(secret)),
        base64.b64encode(secret.encode()).decode().rstrip("="),
    }
