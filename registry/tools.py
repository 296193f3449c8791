"""A tool, ready to be called. Its parts compile on first use, so a large catalogue loads fast."""

from functools import cached_property

import jsonschema_rs

from reach_core.jsontext import Document, Json, digest
from reach_core.specs import Invalid, inside
from reach_core.words import did_you_mean, storable
from registry import models
from registry.backends import Backends
from registry.connectors.base import Operation, Traits
from registry.connectors.pool import connection_key
from registry.connectors.types import connector_class
from registry.for_models import ForModels
from registry.schemas.closing import closed, without
from registry.schemas.faults import faults
from registry.schemas.strict import check_input_schema, check_schema, compile_schema
from registry.specs import ToolSpec

DEFAULT_SECONDS = 30.0
DEFAULT_JOB_SECONDS = 3600.0
LEAST_DERIVED_SECONDS = 5.0
LATENCY_MULTIPLE = 10
UPKEEP_QUEUE = "upkeep"


class Tool:
    def __init__(self, row: models.Tool, backends: Backends) -> None:
        self.row = row
        self.tool_id = row.name
        self._backends = backends

    @property
    def action(self) -> str:
        return self.row.action

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Everything that a rule can call it."""
        resource = [self.row.resource] if self.row.resource else []
        return (self.tool_id, *resource, *(f"tag:{tag}" for tag in self.row.tags))

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec.read(self.row.document())

    @cached_property
    def operation(self) -> Operation:
        with inside("transport"):
            return self._backends.operation(self.row.document_with_secrets()["transport"])

    @cached_property
    def traits(self) -> Traits:
        operation = self.operation
        with inside("transport"):
            return connector_class(operation.type).validate(operation)

    @cached_property
    def connection_key(self) -> str:
        return connection_key(self.operation)

    @cached_property
    def version(self) -> str:
        """Changes with the tool's or its connector's settings, but not with a rotated secret."""
        connector = self._backends.connectors.get(self.row.connector)
        return digest(self.row.pk, self.row.spec, connector and connector.spec)

    @cached_property
    def backend(self) -> str:
        """Whose breaker and concurrency limit it uses: its connector's, unless it has its own."""
        own_limits = {"breaker", "max_concurrency"} & self.spec.transport.keys()
        shares = self.row.connector and not own_limits
        return f"connector/{self.row.connector}" if shares else f"tool/{self.tool_id}"

    @cached_property
    def outlives_its_request(self) -> bool:
        return self.action != "read" or self.operation.async_ is not None

    @cached_property
    def timeout_seconds(self) -> float:
        if stated := self.spec.timeout_seconds or self.operation.timeout_seconds:
            return stated
        if latency_ms := self.spec.expected_latency_ms:
            return max(LEAST_DERIVED_SECONDS, LATENCY_MULTIPLE * latency_ms / 1000)
        return (
            DEFAULT_JOB_SECONDS if self.operation.async_ else self.traits.seconds or DEFAULT_SECONDS
        )

    @cached_property
    def input_schema(self) -> Document:
        """As callers see it: without the arguments that the gateway injects."""
        schema = self.spec.input_schema or self.traits.input_schema or self._open_schema()
        return without(schema, self.spec.inject) if self.spec.inject else schema

    @cached_property
    def for_models(self) -> ForModels:
        spec = self.spec
        description = spec.description or spec.name or self.tool_id
        return ForModels(self.tool_id, description, self.input_schema, spec.examples, spec.inject)

    def argument_faults(self, arguments: Json) -> list[Document]:
        if self._validator.is_valid(arguments):
            return []
        return faults(self._validator, closed(self.input_schema), arguments)

    def check(self) -> list[str]:
        """Judge the whole tool and fill in its row's derived columns. Returns notes for ops."""
        spec, traits = self.spec, self.traits
        self._check_host()
        action = spec.action or traits.action
        if action == "read" and traits.never_read:
            raise Invalid.at(("action",), f"This cannot be a read: {traits.never_read}.")
        if spec.lane == "inline" and (action != "read" or self.operation.async_):
            raise Invalid.at(("lane",), "Only a read that is not a long job can run inline.")
        if spec.worker_queue == UPKEEP_QUEUE:
            raise Invalid.at(("worker_queue",), "This queue is kept for the gateway's own work.")
        if self.operation.async_ not in (None, *traits.async_modes):
            message = f"The {self.operation.type} connector has no {self.operation.async_} mode."
            raise Invalid.at(("transport", "async"), message)
        if self.operation.poll and not (self.operation.async_ and "poll" in traits.async_modes):
            raise Invalid.at(("transport", "poll"), "Only an HTTP tool with async can be polled.")
        self._check_schemas()
        self._fill_row(action)
        return [traits.action_note] if traits.action_note and not spec.action else []

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator:
        return compile_schema(closed(self.input_schema))

    def _open_schema(self) -> Document:
        needed = list(dict.fromkeys(self.traits.needs))
        if not needed:
            return {"type": "object"}
        properties = {name: {"type": ["string", "number"]} for name in needed}
        open_ended = {"required": needed, "additionalProperties": True}
        return {"type": "object", "properties": properties, **open_ended}

    def _check_host(self) -> None:
        with inside("transport"):
            connector_class(self.operation.type).check_host(self.operation)

    def _check_schemas(self) -> None:
        with inside("input_schema"):
            check_input_schema(self.spec.input_schema or {})
        with inside("output_schema"):
            check_schema(self.spec.output_schema or {})
        if self.traits.needs and closed(self.input_schema).get("additionalProperties") is False:
            known = [*self.input_schema.get("properties", ()), *self.spec.inject]
            if missing := [name for name in self.traits.needs if name not in known]:
                message = f"It needs {missing[0]!r}, which is not in input_schema."
                raise Invalid.at(("transport",), message + did_you_mean(missing[0], known))
        for position, example in enumerate(self.spec.examples):
            if found := self.argument_faults(example):
                raise Invalid.at(("examples", position), " ".join(f["message"] for f in found))

    def _fill_row(self, action: str) -> None:
        row, spec = self.row, self.spec
        row.action, row.resource, row.tags = action, spec.resource or "", spec.tags
        row.description, row.visibility = storable(spec.description), spec.visibility
        row.type, row.connector = self.operation.type, self.operation.connector or ""
