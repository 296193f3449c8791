"""Advice on tools' descriptions: when they are saved or imported, and on a tool's page."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from executor.config.plans import Change, Plan
from executor.snapshot import Snapshot
from policies.staff import permitted
from reach_core.specs import Invalid, Problem
from reach_core.words import did_you_mean
from registry import models
from registry.advice.twins import twins_of
from registry.advice.wording import KINDS, Advice, advice_on_wording

MARK = "Advice: "
DESCRIBING_KEYS = {"name", "description", "input_schema", "examples", "visibility"}
# For more tools than this, each kind of advice is given once, with a count.
MOST_TOLD_ONE_BY_ONE = 5


def advise(plan: Plan) -> Iterator[Problem]:
    sections = {change.name: change.section.name for change in plan.changes if _describes(change)}
    found = _advice(plan.after, sections, plan.author.user) if sections else {}
    if len(found) <= MOST_TOLD_ONE_BY_ONE:
        for name, pieces in found.items():
            yield from (Problem((sections[name], name), MARK + a.message) for a in pieces)
        return
    names = defaultdict(list)
    for name, pieces in found.items():
        for piece in pieces:
            names[piece.kind].append(name)
    for kind in filter(names.__contains__, KINDS):
        count, first = f"{len(names[kind])} of {len(sections)}", ", ".join(names[kind][:3])
        yield Problem((), f"{MARK}{count} tools {KINDS[kind]}, such as {first}.")


def is_advice(note: Problem) -> bool:
    return note.message.startswith(MARK)


def advice_for(config: Snapshot, tool_id: str, user: User | None = None) -> list[str]:
    """For a tool's page. It names no tool that `user` may not see."""
    return [piece.message for piece in _advice(config, [tool_id], user).get(tool_id, ())]


def check_summary_models(plan: Plan) -> None:
    for change in plan.changes:
        if isinstance(change.after, models.Tool) and '"summary_model"' in change.after.spec:
            name = change.after.document().get("summary_model")
            kept = change.before and change.before.document().get("summary_model") == name
            if not name or (kept and name in plan.after.models):
                continue
            # The tool's results go to that model, with its credential.
            if name not in (known := plan.visible(models.LanguageModel)):
                message = f"There is no model {name!r}.{did_you_mean(name, known)}"
                raise Invalid.at((change.section.name, change.name, "summary_model"), message)


def _describes(change: Change) -> bool:
    """Advice is not repeated when something else about a tool changes."""
    if not isinstance(change.after, models.Tool):
        return False
    return change.before is None or not DESCRIBING_KEYS.isdisjoint(change.changed_keys())


def _advice(config: Snapshot, names: Collection[str], user: User | None) -> dict[str, list[Advice]]:
    rows = config.rows[models.Tool]
    if user and not user.is_superuser:
        seen = {*permitted(user, "view", models.Tool).values_list("name", flat=True), *names}
        rows = {name: row for name, row in rows.items() if name in seen}
    found = {
        name: list(advice_on_wording(rows[name].document(), rows[name].connector))
        for name in names
        if name in rows
    }
    for name, twin in twins_of(names, rows).items():
        message = _("It is so like %s that a model may confuse them. Say how they differ.")
        found[name].append(Advice("alike", message % twin))
    return {name: pieces for name, pieces in found.items() if pieces}
