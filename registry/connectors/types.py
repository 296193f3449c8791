"""Finds a connector by its `type`. Each is imported on first use, since some are heavy."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from django.conf import settings

from reach_core.specs import Invalid
from reach_core.words import did_you_mean
from registry.connectors.base import Connector

ENTRY_POINT_GROUP = "agent_reach.connectors"

_load = cache(EntryPoint.load)


@cache
def connector_types() -> dict[str, EntryPoint]:
    built_in = {
        name: EntryPoint(name, path, ENTRY_POINT_GROUP)
        for name, path in settings.REACH_CONNECTORS.items()
    }
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)} | built_in


def connector_class(type_name: object) -> type[Connector[Any, Any]]:
    name, known = str(type_name).lower(), connector_types()
    if name not in known:
        fault = (
            f"Unknown type {name!r}.{did_you_mean(name, known)}" if type_name else "Give a type."
        )
        raise Invalid.at(("type",), f"{fault} The types are {', '.join(sorted(known))}.")
    try:
        found: type[Connector[Any, Any]] = _load(known[name])
    except ImportError as error:
        raise Invalid.at(("type",), f"The {name} connector cannot be loaded: {error}.") from None
    return found
