"""Keeps a connector's new secret from tools that were already pointed somewhere else.

Whoever gives a connector a secret means it for the connector's address. They may not know that
someone chose another for one of its tools, so this holds for superusers and `apply` too.
"""

from collections.abc import Iterator

from executor.config.exposure import Holding, exposure
from executor.config.plans import Change, Plan
from reach_core.specs import Invalid, Problem
from registry import models

MOST_NAMED = 5


def secrets_stay_with_their_connectors(plan: Plan) -> None:
    if problems := [problem for change in plan.changes for problem in _problems(plan, change)]:
        raise Invalid(problems)


def _problems(plan: Plan, change: Change) -> Iterator[Problem]:
    if not isinstance(change.after, models.Connector):
        return
    old, new = exposure(plan.before, change.before), exposure(plan.after, change.after)
    if old is None or new is None:
        return
    gained = set(new.holdings - old.holdings)
    if change.secret_changed and old.places != new.places:
        # It is the new address's secret, which a tool that stays at the old one must not get.
        gained |= {held for held in new.holdings if held.kind == "inline"}
    gained = {held._replace(connector=change.name) for held in gained if held.is_secret}
    if not gained:
        return
    strays = {
        name: held
        for name, row in plan.after.rows[models.Tool].items()
        if row.connector == change.name and (held := _taken_away(plan, row, gained, new.places))
    }
    if strays:
        key = min(held.path[0] for each in strays.values() for held in each)
        names = ", ".join(list(strays)[:MOST_NAMED]) + (", …" if len(strays) > MOST_NAMED else "")
        yield Problem(
            ("connectors", change.name, key),
            f"This secret would also go to the other addresses that these tools set: {names}. "
            f"Give each its own {key}, or take it off the connector.",
        )


def _taken_away(
    plan: Plan, row: models.Tool, secrets: set[Holding], home: frozenset[str]
) -> set[Holding]:
    old = exposure(plan.before, plan.before.rows[models.Tool].get(row.name))
    new = exposure(plan.after, row)
    # An author who sets the tool's address in the same change has chosen both.
    if old is None or new is None or not (new.places - home) & old.places:
        return set()
    return secrets & new.holdings
