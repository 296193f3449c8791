"""Workflows, as they are written."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Json
from reach_core.specs import (
    Invalid,
    Name,
    Path,
    Spec,
    cel,
    lower_case,
    matching,
    one_or_many,
    scalar_as_text,
)
from reach_core.words import did_you_mean
from registry.specs import CallableSpec

MOST_STEPS = 100

StepId = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]{0,63}", "Use letters, digits and _, so CEL can name it.")
]


class UndoSpec(Spec):
    tool: Name
    arguments: Any = {}
    """By name, each a CEL expression over args and steps; or one expression for them all."""
    retries: int = Field(2, ge=0, le=20)
    """How often it is made again after a failure that is known to have changed nothing."""


class _Named(Spec):
    """A base of its own, so that `id` comes first in forms and exports."""

    id: StepId


class StepSpec(UndoSpec, _Named):
    needs: Annotated[list[StepId], one_or_many] | None = None
    """The steps that it waits for. If left out, reads run side by side and writes in turn."""
    when: Annotated[str, scalar_as_text, cel("steps", gives="BOOL")] | None = None
    """The step is skipped unless this holds."""
    retries: int = Field(0, ge=0, le=20)
    """How often it is made again after a failure that is known to have changed nothing."""
    undo: UndoSpec | None = None
    """The call that takes this step back, if a later one fails or the workflow is cancelled."""

    def named_steps(self) -> list[str]:
        """Those in `needs`, and those whose results it uses."""
        sources = [source for _, source in expressions_in(self.arguments)] + [self.when or "true"]
        used = (expression(source, "steps").uses.get("steps") or () for source in sources)
        return list(dict.fromkeys([*(self.needs or ()), *sorted(set().union(*used))]))


class WorkflowSpec(CallableSpec):
    worker_queue: Name = "calls"
    """The Celery queue on which it moves from step to step."""
    on_failure: Annotated[Literal["undo", "pause"], lower_case] = "undo"
    """Whether a failed step undoes the finished ones and ends it, or waits for a person."""
    steps: list[StepSpec] = Field(min_length=1, max_length=MOST_STEPS)
    result: Annotated[str, cel("steps")] | None = None
    """A CEL expression over args and steps. By default, each step's data under its id."""

    def check(self) -> None:
        ids = [step.id for step in self.steps]
        for position, step in enumerate(self.steps):
            if step.id in ids[:position]:
                raise Invalid.at(("steps", position, "id"), f"{step.id!r} appears twice.")
        for place, source in self._expressions():
            try:
                _require_known(expression(source, "steps").uses.get("steps") or (), ids, place)
            except ExpressionError as error:
                raise Invalid.at(place, f"{error}.") from None
        for position, step in enumerate(self.steps):
            _require_known(step.needs or (), ids, ("steps", position, "needs"))
        self.in_order()

    def in_order(self) -> list[StepSpec]:
        """As listed, except that each step comes after those that it names."""
        ordered: dict[str, StepSpec] = {}
        while left := [step for step in self.steps if step.id not in ordered]:
            ready = next((s for s in left if ordered.keys() >= set(s.named_steps())), None)
            if ready is None:
                names = ", ".join(step.id for step in left)
                raise Invalid.at(
                    ("steps",), f"These steps wait for each other in a cycle: {names}."
                )
            ordered[ready.id] = ready
        return list(ordered.values())

    def tools(self) -> Iterator[tuple[Path, str]]:
        for position, step in enumerate(self.steps):
            yield ("steps", position, "tool"), step.tool
            if step.undo:
                yield ("steps", position, "undo", "tool"), step.undo.tool

    def _expressions(self) -> Iterator[tuple[Path, str]]:
        yield ("result",), self.result or "null"
        for position, step in enumerate(self.steps):
            at = ("steps", position)
            yield (*at, "when"), step.when or "true"
            yield from expressions_in(step.arguments, (*at, "arguments"))
            yield from expressions_in(step.undo and step.undo.arguments, (*at, "undo", "arguments"))


def expressions_in(arguments: Json, place: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each text in a step's arguments is an expression. Other values stand for themselves."""
    if isinstance(arguments, str):
        yield place, arguments
    elif isinstance(arguments, dict | list):
        parts = arguments.items() if isinstance(arguments, dict) else enumerate(arguments)
        for key, value in parts:
            yield from expressions_in(value, (*place, key))


def _require_known(named: Iterable[str], ids: list[str], place: Path) -> None:
    for name in named:
        if name not in ids:
            raise Invalid.at(place, f"There is no step {name!r}.{did_you_mean(name, ids)}")
