"""Issues a key, shows it once, and revokes it."""

from datetime import UTC, date, datetime, time
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from executor import snapshot
from executor.admin.pages import render_page, require, row_url, staff_of
from executor.admin.snippets import snippets
from policies.keys import issue_key, revoke_key
from policies.models import Agent
from policies.staff import may

MOST_LISTED = 100
# The very end of the calendar would overflow in some time zones.
LAST_DAY = date(9000, 1, 1)


class KeyForm(forms.Form):
    expires = forms.DateField(
        label=_("Last day"),
        required=False,
        help_text=_("The key works until the end of this day, in UTC. Leave it blank for no end."),
        widget=forms.DateInput({"type": "date"}),
    )

    def clean_expires(self) -> datetime | None:
        if (day := self.cleaned_data["expires"]) is None:
            return None
        if day < timezone.now().date():
            raise forms.ValidationError(_("This day has passed."))
        return datetime.combine(min(day, LAST_DAY), time(23, 59, 59), UTC)


def issue(request: HttpRequest, agent: Agent) -> HttpResponse:
    require(may(request.user, "change", agent))
    form = KeyForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render_page(request, "new_key", _("Issue a key"), agent, form=form)
    expiry = form.cleaned_data["expires"]
    key = issue_key(agent, staff_of(request).username, expiry)
    examples = snippets(snapshot.refresh(), agent, key, _address(request))
    # Answered in place: a redirect would have to keep the key somewhere.
    return render_page(
        request, "key", _("New key"), agent, key=key, expiry=expiry, snippets=examples
    )


@require_POST
def revoke(request: HttpRequest, agent: Agent) -> HttpResponse:
    require(may(request.user, "change", agent))
    if not (ref := request.POST.get("key", "")).isdecimal():
        raise Http404
    key = get_object_or_404(agent.keys, pk=ref[:18])
    revoke_key(key, staff_of(request).username)
    messages.success(request, _("The key %(key)s is revoked.") % {"key": key})
    return redirect(row_url(agent))


def _address(request: HttpRequest) -> str:
    """The public address, unless that is still the default and so of no use from elsewhere."""
    if urlsplit(settings.REACH_PUBLIC_URL).hostname in ("127.0.0.1", "0.0.0.0"):
        return request.build_absolute_uri("/").rstrip("/")
    return str(settings.REACH_PUBLIC_URL)
