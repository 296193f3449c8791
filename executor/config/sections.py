"""The sections of configuration, in the order in which they refer to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from executor.workflows.specs import WorkflowSpec
from executor.workflows.tools import WORKFLOW, WorkflowTool
from policies.models import Agent, EndUser, Policy
from policies.specs import AgentSpec, EndpointSpec, PolicySpec, UserSpec
from reach_core.configured import Configured
from reach_core.jsontext import Document, Json
from reach_core.specs import Spec, inside
from registry import models
from registry.backends import Backends
from registry.connectors.types import connector_class
from registry.credentials import CredentialSpec
from registry.specs import LanguageModelSpec, ToolSpec
from registry.tools import Tool

# Validates a document and stores it in its row, unsaved. Returns notes for ops.
Prepare = Callable[[Any, Document, Backends], list[str]]


@dataclass(frozen=True)
class Section:
    name: str
    model: type[Configured]
    # The key by which an entry names itself. Without one, the section maps names to entries.
    name_key: str | None
    prepare: Prepare
    # Which of the model's rows are this section's, where sections share a model.
    holds: Callable[[Any], bool] = lambda row: True

    def __str__(self) -> str:
        return self.name


def _self_contained(spec_class: type[Spec]) -> Prepare:
    def prepare(row: Configured, document: Document, backends: Backends) -> list[str]:
        spec = spec_class.read(document)
        row.store(spec.document(), spec.secret_paths())
        return []

    return prepare


def _connector(row: Configured, document: Document, backends: Backends) -> list[str]:
    spec_class = connector_class(document.get("type")).connection_spec
    spec = spec_class.read(backends.with_credential(document))
    row.store(_as_written(spec, document), spec.secret_paths())
    return []


def _model(row: Configured, document: Document, backends: Backends) -> list[str]:
    spec = LanguageModelSpec.read(backends.with_credential(document))
    row.store(_as_written(spec, document), spec.secret_paths())
    return []


def _tool(row: models.Tool, document: Document, backends: Backends) -> list[str]:
    spec = ToolSpec.read(document)
    with inside("transport"):
        operation = backends.operation(spec.transport)
    stored = spec.document() | {"transport": _as_written(operation, spec.transport)}
    row.store(stored, [("transport", *path) for path in operation.secret_paths()])
    return Tool(row, backends).check()


def _workflow(row: models.Tool, document: Document, backends: Backends) -> list[str]:
    spec = WorkflowSpec.read(document)
    spec.check()
    row.store(spec.document())
    return WorkflowTool(row, backends).check()


def _agent(row: Configured, document: Document, backends: Backends) -> list[str]:
    spec = AgentSpec.read(document)
    if spec.endpoint is None:
        row.store(spec.document())
        return []
    with inside("endpoint"):
        endpoint = EndpointSpec.read(backends.with_credential(spec.endpoint))
    stored = spec.document() | {"endpoint": _as_written(endpoint, spec.endpoint)}
    row.store(stored, [("endpoint", *path) for path in endpoint.secret_paths()])
    return []


def _as_written(resolved: Spec, written: Document) -> Document:
    """The normal form of what was written, without what its names and its connector brought in."""
    normal = resolved.document()
    return {key: _own_part(key, normal[key], written) for key in normal if key in written}


def _own_part(key: str, normal: Json, written: Document) -> Json:
    if key == "auth" and isinstance(written[key], str):
        return written[key]
    if key in ("headers", "breaker") and "connector" in written:
        return {name: normal[name] for name in written[key] if name in normal}
    return normal


SECTIONS = {
    section.name: section
    for section in (
        Section("credentials", models.Credential, None, _self_contained(CredentialSpec)),
        Section("connectors", models.Connector, None, _connector),
        Section("models", models.LanguageModel, None, _model),
        Section("agents", Agent, "name", _agent),
        Section("users", EndUser, "id", _self_contained(UserSpec)),
        Section("tools", models.Tool, "tool_id", _tool, lambda row: row.type != WORKFLOW),
        Section("workflows", models.Tool, "tool_id", _workflow, lambda row: row.type == WORKFLOW),
        Section("policies", Policy, "name", _self_contained(PolicySpec)),
    )
}
