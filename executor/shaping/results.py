"""The steps from a filtered result to what a model is given."""

from typing import NamedTuple

from executor.calls import Call, Outcome
from executor.shaping.cuts import Cut, Source, report
from executor.shaping.outlines import Outline, outline_for
from executor.shaping.paging import Window, page_of
from executor.shaping.places import length_of, main_part, spell, unit_of
from executor.shaping.selecting import about_missing, select
from executor.shaping.summaries import from_content, from_template, one_line
from executor.shaping.times import with_iso_times
from executor.shaping.tokens import count_tokens, fits
from executor.shaping.trimming import Trimmed, trim
from reach_core.jsontext import Document, Json
from reach_core.words import shorten
from registry.schemas.walking import at
from registry.tools import Tool

Fields = tuple[str, ...] | None

# About what a page's ids, summary and `truncated` take.
PAGE_OVERHEAD_TOKENS = 400


class Shaped(NamedTuple):
    summary: str
    data: Json
    truncated: Document | None


def shape_result(call: Call, tool: Tool, outcome: Outcome, fields: Fields, tokens: int) -> Shaped:
    if outcome.withheld:
        return Shaped(f"{call.tool_id} succeeded. {outcome.withheld}", None, None)
    data = select(outcome.data, fields)
    outline, template = outline_for(tool, data), tool.spec.summary
    whole_outline = outline_for(tool, outcome.data) if fields else outline
    summary = template and from_template(template, call, outcome.data, whole_outline)
    summary = summary or from_content(call.tool_id, data, outline)
    if fields:
        summary = f"{summary} {one_line(about_missing(outcome.data, fields))}".rstrip()
    return fit(summary, data, outline, Source(call.id, fields, more=outcome.more), tokens)


def fit(summary: str, data: Json, outline: Outline, source: Source, tokens: int) -> Shaped:
    """Data that fits is left whole. Otherwise the summary and `truncated` count as well."""
    if data is None or fits(data, tokens):
        whole = with_iso_times(data, outline, outline.zone) if outline.holds_times else data
        if whole is data or fits(whole, tokens):
            if not source.more:
                return Shaped(summary, whole, None)
            return Shaped(summary, whole, report(source, _whole(whole)))
    main = _whole(data)

    def truncated(trimmed: Trimmed) -> Document | None:
        own = [cut for cut in trimmed.cuts if cut.path == main.path]
        is_gone = at(trimmed.data, main.path) is None
        cut = own[0] if own else Cut(main.path, main.unit, 0, main.available) if is_gone else main
        return report(source, cut, [other for other in trimmed.cuts if other is not cut])

    def overhead(trimmed: Trimmed) -> int:
        # However small the budget, half of it is for the result itself.
        return min(count_tokens([summary, truncated(trimmed)]), tokens // 2)

    trimmed = trim(
        data, tokens, outline, outline.zone, asked=bool(source.fields), overhead=overhead
    )
    return Shaped(summary, trimmed.data, truncated(trimmed))


def shape_page(
    call: Call, tool: Tool, outcome: Outcome, fields: Fields, tokens: int | None, window: Window
) -> Shaped:
    """Without `tokens`, nothing is trimmed. Raises LookupError if the window's path is wrong."""
    if outcome.data is None:
        return shape_result(call, tool, outcome, fields, 0)
    data = select(outcome.data, fields)
    room = None if tokens is None else max(tokens - PAGE_OVERHEAD_TOKENS, tokens // 2)
    page = page_of(data, window, outline_for(tool, data), room)
    main, source = page.main, Source(call.id, fields, window.path, outcome.more)
    summary = (
        f"{call.tool_id}: {main.shown} of the {main.available} {main.unit} of "
        f"{shorten(spell(main.path), 80) if main.path else 'its result'}, "
        f"from offset {main.next_offset - main.shown}.{about_missing(outcome.data, fields)}"
    )
    return Shaped(one_line(summary), page.data, report(source, main, page.others))


def _whole(data: Json) -> Cut:
    path = main_part(data)
    part = at(data, path)
    length = 0 if part is None else length_of(part)
    return Cut(path, unit_of(part), length, length, length)
