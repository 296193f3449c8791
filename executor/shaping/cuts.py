"""Says what was cut from a result, and how to get it."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from executor.shaping.places import spell
from reach_core.jsontext import Document
from reach_core.specs import Path
from reach_core.words import shorten

MOST_CUTS = 8
MOST_NAMES = 20
MORE = "There is more than this call returned: narrow the request, or ask for its next page."


@dataclass(slots=True)
class Cut:
    path: Path
    # Counts are of items, characters or fields.
    unit: str
    shown: int
    available: int
    # Where to read on from.
    next_offset: int = 0
    # The fields that were left out.
    names: Sequence[str] = ()
    # How many identical records each one that is shown stands for.
    repeats: Sequence[int] = ()
    # How many other items of the same list were cut at this same field.
    others: int = 0

    def document(self) -> Document:
        more = {
            "left_out": [shorten(name, 40) for name in self.names[:MOST_NAMES]],
            "repeats": list(self.repeats),
            "same_in_other_items": self.others,
        }
        counts = {"unit": self.unit, "shown": self.shown, "available": self.available}
        return {"path": spell(self.path), **counts, **{k: v for k, v in more.items() if v}}


@dataclass(frozen=True)
class Source:
    """Where the whole result can be read."""

    call_id: str
    fields: tuple[str, ...] | None = None
    # The part that is being paged, unless it is the main one.
    path: str = ""
    # Whether the backend holds more than the result.
    more: bool = False

    def address(self, **query: object) -> str:
        given = {"path": self.path, "fields": ",".join(self.fields or ())} | query
        encoded = urlencode({name: value for name, value in given.items() if value}, safe="[],$")
        return f"/api/v1/calls/{self.call_id}/result?{encoded}".removesuffix("?")


def report(source: Source, main: Cut, others: Sequence[Cut] = ()) -> Document | None:
    """The envelope's `truncated`. Its counts are those of `main`, which may be whole."""
    continues = main.next_offset < main.available
    cuts = [main, *others] if continues or main.repeats or main.names else list(others)
    if not cuts and not source.more:
        return None
    sentences = [_about_main(source, main)] if continues else []
    if main.repeats:
        sentences.append("Identical records are shown once; cuts gives their counts.")
    if others:
        sentences.append(_about_others(source, others))
    if cuts and not source.fields and main.unit != "characters":
        sentences.append("Give fields to get only what you need.")
    return {
        "shown": main.shown,
        "available": main.available,
        "more": source.more,
        "hint": " ".join([*sentences, MORE] if source.more else sentences),
        "next_offset": main.next_offset if continues else None,
        "cuts": [cut.document() for cut in cuts[:MOST_CUTS]],
    }


def _about_main(source: Source, main: Cut) -> str:
    where = f" of {shorten(spell(main.path), 60)}" if main.path else ""
    address = source.address(offset=main.next_offset, limit=main.shown)
    return f"Shown: {main.shown} of {main.available} {main.unit}{where}. Read on: GET {address}."


def _about_others(source: Source, cuts: Sequence[Cut]) -> str:
    first = cuts[0]
    address = source.address(path=spell(first.path), offset=first.next_offset)
    unlisted = f" (and {len(cuts) - MOST_CUTS + 1} more)" if len(cuts) >= MOST_CUTS else ""
    return f"The parts in cuts{unlisted} are incomplete. Read one by its path: GET {address}."
