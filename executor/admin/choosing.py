"""Inputs that name an agent, a tool or a model, and that hold arguments."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse
from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

from executor.admin.pages import staff_of
from executor.snapshot import Snapshot
from policies.callers import Caller, Session
from policies.models import Agent
from policies.staff import permitted
from reach_core import yamltext
from reach_core.jsontext import Document
from reach_core.keys import new_id
from reach_core.words import nearest
from registry import models
from registry.backends import LanguageModel
from registry.tools import Tool

MOST_SUGGESTED = 20


class TargetField(forms.CharField):
    """Typed, with suggestions, since a list of every tool could be too long for a page."""

    def __init__(self) -> None:
        suggested = {"data-suggest": reverse_lazy("admin:policies_policy_targets")}
        super().__init__(
            label=_("Tool"),
            help_text=_("A tool's ID, or model://NAME."),
            widget=forms.TextInput(suggested | {"autocomplete": "off"}),
        )


class MappingField(forms.CharField):
    """YAML or JSON."""

    def __init__(self, label: Any, help_text: Any = "") -> None:
        editor = forms.Textarea({"data-editor": "", "rows": 3, "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, required=False, widget=editor)

    def clean(self, value: Any) -> Document:
        try:
            document = yamltext.read_document(super().clean(value))
        except ValueError as error:
            told = _("This cannot be read: %(reason)s.") % {"reason": error}
            raise forms.ValidationError(told) from None
        if not isinstance(document, dict | None):
            raise forms.ValidationError(_("This should be a mapping of keys to values."))
        return document or {}


class AgentForm(forms.Form):
    agent = forms.ModelChoiceField(
        Agent.objects.none(), to_field_name="name", label=_("Agent"), empty_label="—"
    )

    def offer(self, agents: QuerySet[Agent]) -> None:
        self.fields["agent"].queryset = agents.only("name")  # type: ignore[attr-defined]

    def target(self, config: Snapshot, user: User) -> Tool | LanguageModel | None:
        """What the form's `tool` names, if all of the form is valid."""
        if self.is_valid():
            try:
                return find_target(config, user, self.cleaned_data["tool"])
            except forms.ValidationError as error:
                self.add_error("tool", error)
        return None


class CallerForm(AgentForm):
    """Who makes a call, and with what."""

    user = forms.CharField(
        label=_("For the user"),
        required=False,
        max_length=256,
        help_text=_("Leave it blank for a call with the agent's bare key."),
    )
    arguments = MappingField(_("Arguments"))
    context = MappingField(
        _("Session context"), _("For rules and tools that read session.context.")
    )


def caller_in(asked: dict[str, Any]) -> Caller:
    """From a CallerForm. An agent can name a user or a context only in a session."""
    agent, user, context = asked["agent"], asked["user"] or None, asked["context"]
    return Caller(
        agent.name, agent.pk, user, Session(new_id(), context) if user or context else None
    )


def find_target(config: Snapshot, user: User, name: str) -> Tool | LanguageModel:
    """One that the user may not see looks like one that does not exist."""
    target = config.target_named(name)
    if target and permitted(user, "view", type(target.row)).filter(pk=target.row.pk).exists():
        return target
    told = _("There is no tool %(name)s.") % {"name": name}
    if near := nearest(name, permitted(user, "view", models.Tool).values_list("name", flat=True)):
        told += " " + _("Did you mean %(name)s?") % {"name": near[0]}
    raise forms.ValidationError(told)


def suggest_targets(request: HttpRequest) -> JsonResponse:
    user, typed = staff_of(request), request.GET.get("q", "")
    tools = permitted(user, "view", models.Tool).filter(name__icontains=typed)
    names = list(tools.values_list("name", flat=True)[:MOST_SUGGESTED])
    of_models = (f"model://{row.name}" for row in permitted(user, "view", models.LanguageModel))
    names += [name for name in of_models if typed.lower() in name.lower()]
    return JsonResponse({"names": names[:MOST_SUGGESTED]})


def sample_arguments(tool: Tool) -> str:
    """Its first example, or else the arguments that it requires, to be filled in."""
    if tool.spec.examples:
        return yamltext.write(tool.spec.examples[0])
    required = tool.input_schema.get("required", ())
    return yamltext.write(dict.fromkeys(required, "")) if required else ""
