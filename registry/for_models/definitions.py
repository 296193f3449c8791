"""A tool's definition in each provider's format. Each part is worked out once, on first use."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, TypeAlias, get_args

from reach_core.jsontext import Document, Json, dumps
from reach_core.words import shorten
from registry.for_models.aliases import Aliases
from registry.for_models.names import safe_name
from registry.for_models.repairs import repaired

Format: TypeAlias = Literal["openai", "responses", "anthropic"]

FORMATS: tuple[Format, ...] = get_args(Format)
MOST_EXAMPLES = 3
MOST_EXAMPLE_CHARACTERS = 600


class ForModels:
    """What it returns is shared between requests, so callers must not change it."""

    def __init__(
        self,
        tool_id: str,
        description: str,
        input_schema: Document,
        examples: Sequence[Document] = (),
        injected: Collection[str] = (),
    ) -> None:
        self.name = safe_name(tool_id)
        self.aliases = Aliases(input_schema, injected)
        self._description = description
        self._input_schema = input_schema
        self._examples = examples

    @cached_property
    def description(self) -> str:
        return with_examples(self._description, [*map(self.aliases.shown, self._examples)])

    @cached_property
    def schema(self) -> Document:
        schema = repaired(self._input_schema)
        self.aliases.rename_in(schema)
        return schema

    def definition(self, style: Format) -> Document:
        named = {"name": self.name, "description": self.description}
        if style == "anthropic":
            return named | {"input_schema": self.schema}
        if style == "openai":
            return {"type": "function", "function": named | {"parameters": self.schema}}
        # Left out, Responses makes the schema strict, and every optional argument required.
        return {"type": "function", **named, "parameters": self.schema, "strict": False}


def with_examples(description: str, examples: Sequence[Json]) -> str:
    lines = [
        f"Example arguments: {shorten(dumps(example).decode(), MOST_EXAMPLE_CHARACTERS)}"
        for example in examples[:MOST_EXAMPLES]
    ]
    return "\n".join([description, *lines]).strip()
