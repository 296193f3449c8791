"""Writes declared date-times in ISO 8601. A value that could mean two things is left as it is."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from executor.shaping.outlines import UNDECLARED, Outline
from reach_core.jsontext import Json

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138, and as milliseconds 1973: a larger number is in a finer unit.
MOST_SECONDS = 10**11
MOST_LEVELS = 64
WRITTEN = re.compile(
    r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)(?:日 ?|[ T])(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?"
    r" ?(Z|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)


def with_iso_times(value: Json, outline: Outline, zone: str | None, level: int = 0) -> Json:
    if outline is UNDECLARED or level > MOST_LEVELS:
        return value
    if isinstance(value, dict):
        return {k: with_iso_times(v, outline.part(k), zone, level + 1) for k, v in value.items()}
    if isinstance(value, list):
        return [with_iso_times(v, outline.part(n), zone, level + 1) for n, v in enumerate(value)]
    return iso_time(value, zone) if outline.is_time else value


def iso_time(value: Json, zone: str | None) -> Json:
    try:
        if isinstance(value, str):
            return _from_text(value, zone)
        return _from_epoch(Decimal(str(value))) if type(value) in (int, float, Decimal) else value
    except (ValueError, ArithmeticError):
        return value


def _from_epoch(number: Decimal) -> str:
    for _unit in ("seconds", "milliseconds", "microseconds", "nanoseconds"):
        if abs(number) < MOST_SECONDS:
            seconds = int(number.to_integral_value("ROUND_FLOOR"))
            fraction = f"{(number - seconds).normalize():.9f}".rstrip("0").rstrip(".")[1:]
            return _written(EPOCH + timedelta(seconds=seconds), fraction).replace("+00:00", "Z")
        number /= 1000
    raise ValueError("It is no time.")


def _from_text(text: str, zone: str | None) -> str:
    found = WRITTEN.fullmatch(text)
    if found is None or not (found[8] or zone) or (found[8] and text[10:11] == "T"):
        return text
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    offset = datetime.fromisoformat(f"2000-01-01T00:00{found[8]}").tzinfo if found[8] else None
    moment = datetime(year, month, day, hour, minute, second, tzinfo=offset or ZoneInfo(zone or ""))
    # When the clocks change, a local time happens twice or never.
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        return text
    return _written(moment, found[7] or "")


def _written(moment: datetime, fraction: str) -> str:
    text = moment.isoformat()
    return text[:19] + fraction + text[19:]
