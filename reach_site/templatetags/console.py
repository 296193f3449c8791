"""`{% load console %}`: how every page shows statuses, durations, shares and JSON."""

from django import template
from django.utils.html import format_html

from audit import wording
from reach_core.jsontext import Json, indented
from reach_site.console.empty_lists import PURPOSES

register = template.Library()
register.filter("kind_name", wording.kind_name)
register.filter("status_tone", wording.status_tone)

NOTHING = "–"


@register.filter
def status_badge(status: str) -> str:
    if not status:
        return ""
    tone, name = wording.status_tone(status), wording.status_name(status)
    return format_html('<span class="c-badge c-{}">{}</span>', tone, name)


@register.filter
def duration(ms: float | None) -> str:
    return wording.duration(ms) if isinstance(ms, int | float) else NOTHING


@register.filter
def percent(share: float | None) -> str:
    # Rounded down, so that one failure among thousands does not read as 100%.
    return f"{int(share * 1000) / 10:g}%" if isinstance(share, int | float) else NOTHING


@register.filter
def json_block(value: Json) -> str:
    return format_html('<pre class="c-code">{}</pre>', indented(value))


@register.filter
def purpose(model_label: str) -> str:
    return str(PURPOSES.get(model_label, ""))
