"""Whether the author may make a plan's changes. The admin and the API both end up here."""

from collections.abc import Iterator
from functools import cache, cached_property

from django.contrib.auth.models import User

from executor.config.exposure import Addresses, Exposure, Holding, exposure
from executor.config.plans import MOST_PROBLEMS, Change, Plan
from executor.config.whocalls import policies_affected
from policies import staff
from policies.models import Agent, Policy
from reach_core.configured import Configured
from reach_core.specs import Invalid, Path, Problem
from reach_core.words import place
from registry import models

VERBS = {"create": "add", "update": "change", "delete": "delete"}

Entry = tuple[type[Configured], str]


class Forbidden(Invalid):
    """The changes are valid, but not this author's to make."""


def check_rights(plan: Plan) -> None:
    user = plan.author.user
    if user is None or (user.is_superuser and staff.is_staff(user)):
        return
    judge = _Judge(plan, user)
    for refusals in (judge.rows, judge.secrets, judge.access):
        if problems := list(dict.fromkeys(refusals())):
            raise Forbidden(problems[:MOST_PROBLEMS])


class _Judge:
    def __init__(self, plan: Plan, user: User) -> None:
        self.plan, self.user = plan, user
        # An import asks the same for each of its tools.
        self._may = cache(self._has_right)
        self._may_send = cache(self._has_right_to_send)
        self._connector_addresses = cache(self._addresses_of_connector)

    def rows(self) -> Iterator[Problem]:
        """Entries that the author may not add, change or delete."""
        for change in filter(_was_edited, self.plan.changes):
            verb, model = VERBS[change.verb], change.section.model
            if not self._may(verb, model, change.name):
                message = f"You may not {verb} this {model._meta.verbose_name}."
                yield Problem(_place_of(change), message)

    def secrets(self) -> Iterator[Problem]:
        """Secrets, connectors and uses of the host that are not the author's to direct."""
        for at, old_row, row in self._reaching():
            old, new = exposure(self.plan.before, old_row), exposure(self.plan.after, row)
            if new is None:
                continue
            refusals = [*self._of_backend(old, new)]
            # Leaving such a setting out may lift a bound, such as a sandbox.
            dropped = {held for held in old.holdings if held.kind == "undeclared"} if old else set()
            for holding in sorted(new.holdings | dropped, key=str):
                if refusal := self._of_holding(holding, row, old, new):
                    where = ("connector",) if holding.connector else holding.path
                    refusals.append((where, refusal))
            yield from (Problem((*at, *new.place, *path), text) for path, text in refusals)

    def access(self) -> Iterator[Problem]:
        """Changes that alter whom or what someone else's policy covers."""
        if staff.may_all(self.user, "change", Policy):
            return
        for change in self.plan.changes:
            names = sorted(policies_affected(self.plan, change))
            if foreign := [name for name in names if not self._may("change", Policy, name)]:
                message = (
                    "This changes who may call what, so it needs the right to change the "
                    f"{'policies' if foreign[1:] else 'policy'} {', '.join(foreign[:5])}."
                )
                yield Problem(_place_of(change), message)

    def _reaching(self) -> Iterator[tuple[Path, Configured | None, Configured]]:
        """The entries that changed, and the tools whose connector did."""
        changed = {(c.section.model, c.name) for c in self.plan.changes}
        for change in self.plan.changes:
            if change.after:
                yield _place_of(change), change.before, change.after
        for name, row in self.plan.after.rows[models.Tool].items():
            if (models.Connector, row.connector) in changed and (models.Tool, name) not in changed:
                yield ("tools", name), row, row

    def _of_backend(self, old: Exposure | None, new: Exposure) -> Iterator[tuple[Path, str]]:
        """A tool borrows its connector, or the agent that it calls."""
        if old and old.request() == new.request():
            return
        agent = str(new.written.get("agent"))
        if agent in self.plan.after.rows[Agent] and not self._may("change", Agent, agent):
            yield ("agent",), f"Making a tool of the agent {agent} needs the right to change it."
        if not (name := new.written.get("connector")):
            return
        if not self._may("use", models.Connector, name):
            yield ("connector",), f"You may not use the connector {name}."
        stays = new.addresses == self._connector_addresses(name) or (
            old and old.written.get("connector") == name and old.addresses == new.addresses
        )
        if not stays and not self._may("change", models.Connector, name):
            told = f"Overriding the address of the connector {name} needs the right to change it."
            yield (), told

    def _of_holding(
        self, held: Holding, row: Configured, old: Exposure | None, new: Exposure
    ) -> str:
        """Why the author may not have the entry hold this. Empty if they may."""
        was_held = old is not None and held in old.holdings
        stays = was_held and old is not None and old.addresses == new.addresses
        owner: tuple[Entry, Path]
        if held.connector:
            if stays or new.addresses == self._connector_addresses(held.connector):
                return ""
            # What the tool has from its connector, it takes to an address of its own.
            owner = (models.Connector, held.connector), held.path
        else:
            owner = (type(row), row.name), (*new.place, *held.path)
        whose = f"the connector {held.connector}'s " if held.connector else "the "
        match held.kind:
            case "credential":
                same_request = held.connector or (old and old.request() == new.request())
                if (stays and same_request) or self._may_send(held.name, new.addresses):
                    return ""
                return f"You may not use the credential {held.name}."
            case "inline" if not stays and owner not in self._entered:
                model, name = owner[0]
                if self._may("use", models.Credential, name if model is models.Credential else ""):
                    return ""
                return f"This sends {whose}stored {place(held.path)} to a new address. " + (
                    "Give the tool its own." if held.connector else "Enter it again."
                )
            case "env" if not was_held:
                return "Only a superuser or `reach apply` can name an environment variable."
            case "env" if not stays:
                return (
                    f"Only a superuser can change where and how the secret in {held.name} is sent."
                )
            case "host" if not stays:
                return "Only a superuser can set what runs or is read on the gateway's host."
            case "undeclared" if not stays:
                return (
                    f"Only a superuser can set {place(held.path)} or change how it is used: its "
                    "plug-in does not say that it names no program or file."
                )
        return ""

    def _has_right_to_send(self, credential: str, addresses: Addresses) -> bool:
        """Whoever may use every connector may also use a credential where it already goes."""
        return self._may("use", models.Credential, credential) or (
            staff.may_all(self.user, "use", models.Connector)
            and addresses in self._destinations(credential)
        )

    def _destinations(self, credential: str) -> Iterator[Addresses]:
        config = self.plan.before
        for rows in config.rows.values():
            for row in rows.values():
                found = f'"auth":"{credential}"' in row.spec and exposure(config, row)
                if found and Holding("credential", ("auth",), credential) in found.holdings:
                    yield found.addresses

    def _addresses_of_connector(self, name: str) -> Addresses | None:
        found = exposure(self.plan.after, self.plan.after.backends.connectors[name])
        return found.addresses if found else None

    @cached_property
    def _entered(self) -> set[tuple[Entry, Path]]:
        """The secrets that the author has just typed, and so knows."""
        return {
            ((change.section.model, change.name), path)
            for change in self.plan.changes
            for path in change.entered
        }

    def _has_right(self, verb: str, model: type[Configured], name: str) -> bool:
        if row := self.plan.before.rows[model].get(name):
            return staff.may(self.user, verb, row)
        # A row that this plan creates is its author's.
        is_own = verb != "add" and name in self.plan.after.rows[model]
        return is_own or staff.may_all(self.user, verb, model)


def _was_edited(change: Change) -> bool:
    """A tool also changes when its connector gives it another action."""
    return change.verb != "update" or bool(change.changed_keys())


def _place_of(change: Change) -> Path:
    return change.section.name, change.name
