"""The admin of one section of configuration."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from executor.admin import saving
from executor.admin.forms.entry import EntryForm
from executor.admin.forms.groups import Group
from executor.admin.lists import ListAdmin
from executor.admin.pages import (
    RowView,
    author_of,
    may_any,
    render_page,
    require,
    row_url,
    staff_of,
    url_of,
)
from executor.config.applying import apply
from executor.config.planning import check
from executor.config.plans import Edits, Plan
from executor.config.sections import SECTIONS, Section
from executor.config.whatif import what_if
from policies.staff import may_all, permitted
from reach_core.configured import Configured
from reach_core.jsontext import Document
from reach_core.specs import Invalid, Problem, Spec

# These buttons change which inputs the form has, and save nothing.
REDRAWING = ("_redraw", "_add", "_remove")


class SectionAdmin(ListAdmin):
    """Give it a section and a spec. It may be registered for a proxy of the section's model.

    Rows are never saved here: every change goes through `executor.config`, which also judges
    the author's rights.
    """

    section_name: ClassVar[str]
    spec: ClassVar[type[Spec]] = Spec
    # The class of the outermost group, for a spec with keys that need special inputs.
    form_fields: ClassVar[type[Group]] = Group
    # Under templates/console/operators. It may fill the blocks `above` and `aside`.
    page_template: ClassVar[str] = "entry"
    # Views at PK/NAME/. Anyone who may view the row reaches them; they ask for any further right.
    row_views: ClassVar[dict[str, RowView]] = {}
    # Views at NAME/, which any member of staff reaches.
    list_views: ClassVar[dict[str, Callable[[HttpRequest], HttpResponse]]] = {}
    # For a section with a Test connection button: an entry's settings, by its name.
    connection_of: ClassVar[saving.ConnectionOf | None] = None

    list_display: tuple[Any, ...] = ("name", "updated_at")
    search_fields: tuple[str, ...] = ("name",)

    @property
    def section(self) -> Section:
        return SECTIONS[self.section_name]

    def page_context(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        """What the page of a stored entry shows besides its form."""
        return {}

    def notes_on(self, row: Any) -> list[Problem]:
        """Warnings about a stored entry, placed like a plan's notes."""
        return []

    def starting_document(self, request: HttpRequest) -> Document:
        """What the form for a new entry begins with."""
        return {}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """Where sections share a model, narrow this to the section's own rows."""
        rows: QuerySet[Any] = super().get_queryset(request)
        if may_all(request.user, "view", self.section.model):
            return rows
        return rows.filter(pk__in=permitted(request.user, "view", self.section.model).values("pk"))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return may_all(request.user, "add", self.section.model)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return (obj is None and self.has_add_permission(request)) or self._may(request, "view", obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "change", obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "delete", obj)

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"

        def route(start: str, name: str, view: Callable[..., HttpResponse]) -> URLPattern:
            guarded: Callable[..., HttpResponse] = self.admin_site.admin_view(
                _explaining_faults(view)
            )
            return path(f"{start}{name}/", guarded, name=f"{prefix}_{name}")

        return [
            *(route("<int:pk>/", name, self._with_row(v)) for name, v in self.row_views.items()),
            *(route("", name, view) for name, view in self.list_views.items()),
            *super().get_urls(),
        ]

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self._row(request, object_id) if object_id else None
        editable = self._may(request, "change", row) if row else self.has_add_permission(request)
        require(editable or (row is not None and request.method != "POST"))
        form = EntryForm(self.section, self.spec, self.form_fields, staff_of(request), row)
        connection_of = type(self).connection_of
        context = {
            "form": form,
            "editable": editable,
            "opts": self.opts,
            "testable": bool(connection_of),
        }
        if request.method != "POST":
            form.open(None if row else self.starting_document(request))
            for note in self.notes_on(row) if row else ():
                form.fields.warn(note.path[2:], note.message)
        else:
            form.receive(request.POST)
        if "_test" in request.POST and connection_of:
            context["probe"] = saving.test_connection(request, form, connection_of)
        elif request.method == "POST" and request.POST.keys().isdisjoint(REDRAWING):
            try:
                if saved := saving.save(request, form):
                    return self._after_saving(request, form.name, saved)
            except saving.Unconfirmed as unconfirmed:
                context["unconfirmed"] = unconfirmed
        if row:
            context |= {"deletable": self._may(request, "delete", row)}
            context |= self.page_context(request, row)
        title = row or _("Add %(kind)s") % {"kind": self.opts.verbose_name}
        return render_page(request, self.page_template if row else "entry", title, row, **context)

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        row = self._row(request, object_id)
        require(self._may(request, "delete", row))
        edits: Edits = {self.section_name: {row.name: None}}
        author, title = author_of(request), _("Delete %(name)s") % {"name": row}
        try:
            if request.method != "POST":
                effects = what_if(check(edits, author))
                return render_page(request, "delete", title, row, effects=effects)
            deleted = apply(edits, author)
        except Invalid as invalid:
            return render_page(request, "delete", title, row, problems=invalid.problems)
        messages.success(request, _("%(name)s was deleted.") % {"name": row})
        saving.tell_notes(request, deleted, (self.section_name, row.name))
        # That may have been the last row that this user could see.
        remains = self.has_view_permission(request)
        return redirect(url_of(self.model, "changelist") if remains else "admin:index")

    def _after_saving(self, request: HttpRequest, name: str, saved: Plan) -> HttpResponse:
        if saved.changes:
            messages.success(request, _("%(name)s was saved.") % {"name": name})
        else:
            messages.info(request, _("Nothing was changed."))
        saving.tell_notes(request, saved, (self.section_name, name))
        return redirect(row_url(self.model._default_manager.get(name=name)))

    def _may(self, request: HttpRequest, verb: str, row: Configured | None) -> bool:
        """Without a row, whether the user has the right on any."""
        model = self.section.model
        if row is None:
            return may_any(request.user, verb, model)
        # By its key, since the row may be a proxy's.
        return permitted(request.user, verb, model).filter(pk=row.pk).exists()

    def _row(self, request: HttpRequest, pk: str | int) -> Configured:
        """A row that the user may not see looks like one that does not exist."""
        row: Configured | None = self.get_object(request, str(pk))
        if row is None:
            raise Http404
        return row

    def _with_row(self, view: RowView) -> Callable[..., HttpResponse]:
        return lambda request, pk: view(request, self._row(request, pk))


def _explaining_faults(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A stored entry can stop being valid, as when its connector's package is removed."""

    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except Invalid as invalid:
            return render_page(request, "broken", _("Not usable"), problems=invalid.problems)

    return guarded
