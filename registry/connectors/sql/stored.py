"""A statement that ops wrote: what it does, and the :parameters that it takes."""

from collections.abc import Callable
from functools import cached_property, lru_cache

from sqlglot import exp

from reach_core.jsontext import Document, Json
from registry.connectors.base import Reply
from registry.connectors.errors import BadArguments, Forbidden
from registry.connectors.sql.catalogue import Access
from registry.connectors.sql.functions import DANGEROUS
from registry.connectors.sql.parameters import cast_in_postgres, fitted, parameter_at
from registry.connectors.sql.scopes import UNTRACED, Origins, Output, Scopes
from registry.connectors.sql.sessions import Result
from registry.connectors.sql.statements import READING_VERBS, Statement
from registry.connectors.sql.tokens import Dialect, joined

WRITING_VERBS = ("insert", "update", "delete", "replace", "merge", "call")
SCALAR = {"type": ["string", "number", "boolean", "null"]}
SCHEMAS: dict[str, Document] = {
    "list": {"type": "array", "items": {"type": ["string", "number"]}, "minItems": 1},
    "array": {"type": "array", "items": SCALAR},
    "count": {"type": "integer", "minimum": 0},
    "json": {},
}


class Stored:
    def __init__(self, query: str, dialect: Dialect) -> None:
        self.statement = statement = Statement(query, dialect)
        if statement.verb not in (*READING_VERBS, *WRITING_VERBS):
            verbs = ", ".join(verb.upper() for verb in ("select", *WRITING_VERBS))
            raise Forbidden(f"A stored statement is one of {verbs}.")
        if {"outfile", "dumpfile"} & set(statement.words):
            raise Forbidden("A statement may not write the server's files.")
        self.why_not_a_read = statement.why_not_a_read()
        self.dangerous = [name for _, name in statement.calls() if DANGEROUS.fullmatch(name)]
        self.parameters = [
            parameter_at(statement, position)
            for position, token in enumerate(statement.tokens)
            if token.kind == "parameter"
        ]

    def check_functions(self, trusted: list[str]) -> None:
        if refused := [name for name in self.dangerous if name not in trusted]:
            reason = "it reads the server's files, sleeps, changes settings or reaches elsewhere"
            raise Forbidden(f"The function {refused[0]} is not allowed: {reason}.")

    @cached_property
    def input_schema(self) -> Document:
        properties: Document = {}
        for parameter in self.parameters:
            if parameter.use in SCHEMAS or parameter.name not in properties:
                properties[parameter.name] = SCHEMAS.get(parameter.use, SCALAR)
        optional = {parameter.name for parameter in self.parameters if parameter.optional}
        required = [name for name in properties if name not in optional]
        return {"type": "object", "properties": properties, "required": required}

    def bound(self, arguments: Document, bind: Callable[[Json], str]) -> str:
        """The statement, with whatever `bind` gives for each value in its place."""
        statement, replacements = self.statement, {}
        groups = "group" in statement.words or "distinct" in statement.words
        bound: dict[object, str] = {}
        for position, name, use, _ in self.parameters:
            value = arguments.get(name)
            if use == "list" and value == []:
                raise BadArguments(f"{name} must hold at least one value.")
            values = value if use == "list" and isinstance(value, list) else [value]
            # PostgreSQL finds a grouped expression again only if it has the same placeholder.
            # Elsewhere each place has its own, since one value may meet columns of two types.
            may_repeat = groups and use in ("value", "operand", "untyped")
            key = (name, use, *statement.words[position - 2 : position]) if may_repeat else position
            if key not in bound:
                bound[key] = ", ".join(bind(fitted(item, use)) for item in values)
            cast = cast_in_postgres(value, use) if statement.dialect == "postgres" else ""
            replacements[position] = f" {bound[key]}{cast} "
        return joined(statement.tokens, replacements)

    @cached_property
    def gives_rows(self) -> bool:
        """Whether it is certain to. A procedure may give rows all the same."""
        if self.statement.verb in ("call", "replace"):
            return False
        tree = self.statement.tree
        return bool(
            tree.args.get("returning") or (isinstance(tree, exp.Query) and not tree.find(exp.Into))
        )

    def narrowed(self, result: Result, access: Access) -> Reply:
        """Without the columns that come, even in part, from one that the filter does not keep."""
        names, kept, sources = result.columns or [], [], set[str]()
        for position, origins in enumerate(self._origins(access, names)):
            grants = [origin and access.grant(*origin) for origin in origins]
            if all(grants):
                kept.append(position)
                sources.update(map(str, grants))
        rows = [[row[position] for position in kept] for row in result.rows] if kept else []
        return Reply(
            {"columns": [names[position] for position in kept], "rows": rows},
            more=result.more,
            sources=tuple(sorted(sources)),
            removed=tuple(name for position, name in enumerate(names) if position not in kept),
        )

    def _origins(self, access: Access, names: list[str]) -> list[Origins]:
        """For each column of a result, the tables' columns that it came from."""
        scopes = Scopes(self.statement, access.catalogue, tracing=True)
        try:
            outputs = scopes.outputs(self.statement.tree)
        except (BadArguments, RecursionError):
            return [UNTRACED] * len(names)
        if len(outputs) == len(names) and not self._has_star:
            return [output.origins for output in outputs]
        # A star may stand for other columns than the catalogue knew, so these go by their names.
        if len(outputs) == len(names) and all(output.name != "*" for output in outputs):
            return [
                output.origins if _may_be_named(output, name) else UNTRACED
                for output, name in zip(outputs, names, strict=True)
            ]
        known = {output.name.lower() for output in outputs}
        everything = frozenset(origin for output in outputs for origin in output.origins)
        return [everything if name.lower() in known else UNTRACED for name in names]

    @cached_property
    def _has_star(self) -> bool:
        stars = self.statement.tree.find_all(exp.Star)
        return any(not isinstance(star.parent, exp.Anonymous) for star in stars)


@lru_cache(maxsize=1024)
def stored(query: str, dialect: Dialect) -> Stored:
    return Stored(query, dialect)


def _may_be_named(output: Output, name: str) -> bool:
    """MySQL names an expression by its whole text."""
    return output.name.lower() in ("", name.lower()) or name.endswith(")")
