"""Which records someone asks for. The log's page, its export and the command line share this."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from audit.models import Record
from reach_core.jsontext import dumps

COLUMNS = ("kind", "status", "agent", "user", "tool_id", "trace_id")
SEARCHED = ("agent", "user", "tool_id", "trace_id", "error_code")
CALL_ID = re.compile(r"[0-9a-fA-F]{32}")


class UntilField(forms.DateTimeField):
    """A date alone includes that day."""

    def to_python(self, value: Any) -> datetime | None:
        with suppress(TypeError, ValueError):
            value = datetime.combine(date.fromisoformat(value), time.max)
        return super().to_python(value)


class RecordFilter(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    kind = forms.CharField(label=_("Kind"), required=False)
    status = forms.CharField(label=_("Status"), required=False)
    agent = forms.CharField(label=_("Agent"), required=False)
    user = forms.CharField(label=_("User"), required=False)
    tool_id = forms.CharField(label=_("Tool"), required=False)
    trace_id = forms.CharField(label=_("Trace"), required=False)
    since = forms.DateTimeField(label=_("From (UTC)"), required=False)
    until = UntilField(label=_("To (UTC)"), required=False)

    def clean_kind(self) -> str:
        return str(self.cleaned_data["kind"]).lower()

    def clean_status(self) -> str:
        return str(self.cleaned_data["status"]).lower()

    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    def problems(self) -> str:
        return " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items())

    def period(self) -> Q:
        lookups = {"since": "at__gte", "until": "at__lte"}
        return Q(**{lookups[name]: at for name, at in self.chosen().items() if name in lookups})

    def bounds(self) -> tuple[datetime | None, datetime | None]:
        return self.cleaned_data["since"], self.cleaned_data["until"]

    def columns(self) -> dict[str, str]:
        return {name: value for name, value in self.chosen().items() if name in COLUMNS}

    def by_id(self, records: QuerySet[Record]) -> Q | None:
        """What the search names, if it is the id of a trace or a call among these records."""
        if text := self.cleaned_data["q"]:
            named = Q(trace_id=text)
            if CALL_ID.fullmatch(text):
                named |= about_call(text.lower())
            # With the LIMIT of exists(), Postgres may walk the whole log in hope of an early hit.
            if records.filter(named).count():
                return named
        return None

    def by_text(self) -> Q:
        if not (text := self.cleaned_data["q"]):
            return Q()
        in_body = Q(body__icontains=dumps(text).decode()[1:-1])
        return reduce(or_, (Q(**{f"{column}__icontains": text}) for column in SEARCHED), in_body)

    def apply(self, records: QuerySet[Record]) -> QuerySet[Record]:
        search = self.by_id(records) or self.by_text()
        return records.filter(self.period(), search, **self.columns())


def about_call(call_id: str) -> Q:
    """A call's final record and the others about it, each by its index."""
    others = Q(call_id=call_id) & ~Q(kind="call")
    return others | Q(record_id=call_id) if CALL_ID.fullmatch(call_id) else others
