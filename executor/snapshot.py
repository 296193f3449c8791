"""The process's compiled copy of the configuration, so that a call need not ask Postgres."""

import gc
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, TypeAlias

from django.db import transaction
from redis import RedisError

from executor.workflows.tools import WORKFLOW, WorkflowTool
from policies.directory import Directory, LiveKey, live_keys
from policies.models import Agent, EndUser, Policy
from policies.rulebook import Rulebook, Subject
from policies.rules import Rule
from reach_core import processes
from reach_core.configured import Configured
from reach_core.stores import POSTGRES_DOWN, redis_client, redis_key, release_database
from registry import models
from registry.backends import Backends, LanguageModel
from registry.connectors.pool import close_idle
from registry.for_models import safe_name
from registry.tools import Tool
from registry.versions import current_version

logger = logging.getLogger(__name__)

# For each model, its rows by name. A mapping is replaced only when one of its rows changes.
Rows: TypeAlias = Mapping[type[Configured], Mapping[str, Any]]

MODELS: tuple[type[Configured], ...] = (
    *(models.Credential, models.Connector, models.Tool, models.LanguageModel),
    *(Agent, EndUser, Policy),
)
RECHECK_SECONDS = 0.5
# Of tools and rules together.
GROWTH_WORTH_FREEZING = 1000


class Snapshot:
    """Never changes. Whatever `previous` compiled is kept if its rows are the same."""

    def __init__(
        self, version: str, rows: Rows, keys: Mapping[str, LiveKey], previous: "Snapshot | None"
    ) -> None:
        def unchanged(*kinds: type[Configured]) -> bool:
            return previous is not None and all(rows[kind] is previous.rows[kind] for kind in kinds)

        self.version = version
        self.rows: Rows = rows
        self.directory = Directory(rows[Agent], rows[EndUser], keys)
        self.backends = Backends(rows[models.Credential], rows[models.Connector])
        self.models = {
            name: LanguageModel(row, self.backends)
            for name, row in rows[models.LanguageModel].items()
        }
        known = previous.tools if previous and unchanged(models.Credential) else {}
        if previous and not unchanged(models.Connector):
            old, new = previous.backends.connectors, self.backends.connectors
            edited = {name for name in {*old, *new} if old.get(name) is not new.get(name)}
            known = {name: tool for name, tool in known.items() if tool.row.connector not in edited}
        self.tools: dict[str, Tool] = {
            name: known[name]
            if name in known and known[name].row is row
            else compiled(row, self.backends)
            for name, row in rows[models.Tool].items()
        }
        self.rulebook: Rulebook = (
            previous.rulebook if previous and unchanged(Policy) else Rulebook(_rules(rows[Policy]))
        )
        self.listed_tools = lru_cache(maxsize=256)(partial(_listed, self.tools, self.rulebook))

    def targets(self) -> list[Tool | LanguageModel]:
        """Everything that a rule can name."""
        return [*self.tools.values(), *self.models.values()]

    def target_named(self, name: str) -> Tool | LanguageModel | None:
        """By a tool's id, or model://NAME."""
        model = name.removeprefix("model://")
        return self.tools.get(name) if model == name else self.models.get(model)

    def tool_named(self, name: str) -> Tool | None:
        """By its id, or by the safe name under which models know it."""
        return self.tools.get(name) or self._tools_by_safe_name.get(name)

    @cached_property
    def _tools_by_safe_name(self) -> dict[str, Tool]:
        return {safe_name(tool_id): tool for tool_id, tool in self.tools.items()}


def _listed(tools: Mapping[str, Tool], rulebook: Rulebook, subject: Subject) -> tuple[Tool, ...]:
    """The public tools that this caller may use, in order of their ids."""
    return tuple(
        tool
        for tool in tools.values()
        if tool.row.visibility == "public"
        and not tool.row.switched_off
        and rulebook.offers(subject, tool)
    )


def _rules(policies: Mapping[str, Policy]) -> Iterator[Rule]:
    for policy in policies.values():
        if "rules" not in vars(policy):
            # Compiling is slow, so let calls run in between.
            time.sleep(0)
        yield from policy.rules


def compiled(row: models.Tool, backends: Backends) -> Tool:
    return (WorkflowTool if row.type == WORKFLOW else Tool)(row, backends)


_current: Snapshot | None = None
_loading = threading.Lock()


def current() -> Snapshot:
    return _current or refresh()


def refresh() -> Snapshot:
    """The configuration as Postgres has it now."""
    global _current
    # A transaction may see changes that it will never commit, so its view is not shared.
    if transaction.get_connection().in_atomic_block:
        return _load(_current)
    with _loading:
        try:
            _current = _load(_current)
        finally:
            release_database()
        return _current


def watch(role: str, queues: tuple[str, ...] = ()) -> None:
    """Keep this process's snapshot fresh, and tell the others that it is alive."""
    threading.Thread(target=_watch, args=(role, queues), name="snapshot", daemon=True).start()


def _load(previous: Snapshot | None) -> Snapshot:
    version = current_version()
    while previous is None or previous.version != version:
        rows = {kind: _rows(kind, previous.rows[kind] if previous else {}) for kind in MODELS}
        previous = Snapshot(version, rows, live_keys(), previous)
        # A change that commits while the tables are read could leave a mix of old and new.
        version = current_version()
    return previous


def _rows(kind: type[Configured], known: Mapping[str, Any]) -> Mapping[str, Any]:
    table = kind._default_manager
    revisions = dict(table.order_by().values_list("name", "revision"))
    rows = {name: row for name, row in known.items() if revisions.get(name) == row.revision}
    if len(rows) == len(known) == len(revisions):
        return known
    changed = table.filter(name__in=revisions.keys() - rows.keys()) if rows else table.all()
    rows |= {row.name: row for row in changed}
    return {name: rows[name] for name in sorted(rows)}


def _freeze_if_grown(config: Snapshot, frozen: int) -> int:
    """Hide a large configuration from the cycle collector, which stops all calls while it looks.

    A snapshot has no cycles, so it is still freed. Other objects that are alive now may never be,
    which is why this happens only at a new greatest size. Returns the size last frozen.
    """
    size = len(config.tools) + len(config.rulebook.rules)
    if size < frozen + GROWTH_WORTH_FREEZING:
        return frozen
    gc.collect()
    gc.freeze()
    return size


def _watch(role: str, queues: tuple[str, ...]) -> None:
    changes = redis_client().pubsub(ignore_subscribe_messages=True)
    frozen = 0
    while True:
        try:
            with suppress(*POSTGRES_DOWN):
                frozen = _freeze_if_grown(refresh(), frozen)
            close_idle()
            processes.report(role, queues, _current.version if _current else "")
            if not changes.subscribed:
                changes.subscribe(redis_key(processes.CHANGES_CHANNEL))
            changes.get_message(timeout=RECHECK_SECONDS)
        except Exception as error:
            if not isinstance(error, RedisError):
                logger.exception("The configuration could not be reloaded.")
            time.sleep(RECHECK_SECONDS)
