"""The sections of configuration. Every change goes through `plan` and `apply`."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.http import HttpResponse
from rest_framework.request import Request

from executor import snapshot
from executor.api.base import json_response, read
from executor.api.bodies import object_in
from executor.api.manage.base import Refused, StaffView, described, view_of
from executor.api.manage.shapes import EntriesPage, EntriesQuery, ManagedItem, SaveQuery
from executor.arguments import MOST_LEVELS
from executor.config.applying import apply
from executor.config.documents import name_of
from executor.config.planning import plan
from executor.config.plans import Author, Edits, Plan
from executor.config.sections import Section
from executor.config.whatif import what_if
from policies import staff
from policies.models import Agent
from reach_core.configured import Configured
from reach_core.jsontext import Document, Json
from reach_core.specs import Invalid
from registry.models import Tool
from registry.versions import changing_configuration

# Replies add these to an entry. They are ignored when it is sent back.
READ_ONLY = ("state", "notes")


class _SectionView(StaffView):
    section: ClassVar[Section]

    def body(self) -> Document:
        body = object_in(self.request, 2 * MOST_LEVELS)
        return {key: value for key, value in body.items() if key not in READ_ONLY}

    def save(self, name: str, entry: Callable[[], Document | None], status: int) -> HttpResponse:
        """`entry` reads what is stored, so it runs in turn with other changes."""
        author = Author(self.user.username, self.user)
        if read(SaveQuery, self.request.query_params).dry_run:
            return json_response(_forecast(plan(self._edits(name, entry()), author)))
        with changing_configuration():
            planned = apply(self._edits(name, entry()), author)
        snapshot.refresh()
        if row := planned.after.rows[self.section.model].get(name):
            notes = list(map(str, planned.notes))
            return json_response(shown(self.section, row) | {"notes": notes}, status)
        return HttpResponse(status=status)

    def _edits(self, name: str, entry: Document | None) -> Edits:
        if entry is not None:
            key = self.section.name_key or "name"
            entry = {key: name} | entry
            if name_of(self.section, entry) != name:
                raise Invalid.at((key,), f"This must be {name!r}: an entry cannot be renamed.")
            if self.section.name_key is None:
                del entry[key]
        return {self.section.name: {name: entry}}


class EntriesView(_SectionView):
    def get(self, request: Request) -> HttpResponse:
        """The entries that you may view, by name."""
        query, section = read(EntriesQuery, request.query_params), self.section
        visible = set(
            staff.permitted(self.user, "view", section.model).values_list("pk", flat=True)
        )
        wanted = (query.q or "").casefold()
        rows = [
            row
            for name, row in snapshot.refresh().rows[section.model].items()
            if row.pk in visible and section.holds(row) and wanted in name.casefold()
        ]
        rest = [row for row in rows if row.name > (query.after or "")]
        page = rest[: query.limit]
        after = page[-1].name if rest[query.limit :] else None
        return self.page([shown(section, row) for row in page], after, count=len(rows))

    def post(self, request: Request) -> HttpResponse:
        """Add an entry, written as for `reach apply`. Where that maps names, give it a `name`."""
        model = self.section.model
        if not staff.may_all(self.user, "add", model):
            raise Refused(403, f"You may not add {self.section}.")
        body = self.body()
        name = name_of(self.section, body)

        def new_entry() -> Document:
            if name in snapshot.refresh().rows[model]:
                raise Refused(409, f"{name!r} already exists. Change it with PUT or PATCH.")
            return body

        return self.save(name, new_entry, 201)


class EntryView(_SectionView):
    def get(self, request: Request, name: str) -> HttpResponse:
        """A stored secret reads as ********."""
        return json_response(shown(self.section, self.row(self.section, name, "view")))

    def put(self, request: Request, name: str) -> HttpResponse:
        """Replace the entry. A secret that is sent as ******** is kept."""
        body = self.body()
        return self._change(name, "change", lambda stored: body)

    def patch(self, request: Request, name: str) -> HttpResponse:
        """Change part of the entry, as a JSON merge patch: null removes a key."""
        body = self.body()
        return self._change(name, "change", lambda stored: _merged(stored, body))

    def delete(self, request: Request, name: str) -> HttpResponse:
        """Refused while another entry needs it."""
        return self._change(name, "delete", lambda stored: None, 204)

    def _change(
        self, name: str, verb: str, new: Callable[[Document], Document | None], status: int = 200
    ) -> HttpResponse:
        return self.save(name, lambda: new(self.row(self.section, name, verb).document()), status)


def views_of(section: Section) -> tuple[Any, Any]:
    """The views of a section's list, and of one of its entries."""

    def saving(verb: str, status: int = 200) -> Any:
        operation = f"{section}_{verb}"
        return described(operation, ManagedItem, status=status, request=dict, query=SaveQuery)

    of_list = {
        "get": described(f"{section}_list", EntriesPage, query=EntriesQuery),
        "post": saving("add", 201),
    }
    of_entry = {
        "get": described(f"{section}_get", ManagedItem),
        "put": saving("replace"),
        "patch": saving("change"),
        "delete": described(f"{section}_delete", None, status=204, query=SaveQuery),
    }
    return (
        view_of(EntriesView, of_list, section=section),
        view_of(EntryView, of_entry, section=section),
    )


def shown(section: Section, row: Configured) -> Document:
    state: Document = {"updated_at": row.updated_at}
    if isinstance(row, Tool):
        state |= {"action": row.action, "switched_off": row.switched_off}
    if isinstance(row, Agent):
        state |= {
            "switched_off": row.switched_off,
            "suspended_reason": row.suspended_reason or None,
            "audit_only_until": row.audit_only_until if row.is_audit_only else None,
        }
    return {section.name_key or "name": row.name, **row.document(), "state": state}


def _forecast(planned: Plan) -> Document:
    return {
        "changes": list(map(str, planned.changes)),
        "notes": list(map(str, planned.notes)),
        "what_if": what_if(planned).document(),
    }


def _merged(stored: Json, patch: Json) -> Json:
    if not isinstance(patch, dict):
        return patch
    merged = dict(stored) if isinstance(stored, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), value)
    return merged
