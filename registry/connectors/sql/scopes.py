"""What the names in a statement refer to, and which tables' columns each output comes from."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from registry.connectors.errors import BadArguments
from registry.connectors.sql.catalogue import Catalogue, Table
from registry.connectors.sql.statements import WRITES, Statement

# Columns of tables. None stands for something that cannot be traced.
Origins: TypeAlias = frozenset[tuple[Table, str] | None]

MOST_COLUMNS = 4096
UNTRACED: Origins = frozenset([None])
SCOPES = (exp.Select, *WRITES)
# The columns of json_each and its like, and of WITH ORDINALITY.
FUNCTION_COLUMNS = ("key", "value", "ordinality")


class Output(NamedTuple):
    name: str
    origins: Origins


class Source(NamedTuple):
    """One item of a FROM clause."""

    name: str
    node: exp.Expr
    # The table, the WITH entry, the subquery or the function. None for a table that is unknown.
    target: Table | exp.Expr | None
    renamed: list[str]

    @property
    def is_function(self) -> bool:
        return isinstance(self.target, exp.Expr) and not isinstance(
            self.target, exp.CTE | exp.Query | exp.Values
        )


class Scopes:
    def __init__(self, statement: Statement, catalogue: Catalogue, tracing: bool) -> None:
        """Without `tracing`, only the names of outputs are worked out, which is much quicker."""
        self.statement, self.catalogue, self._tracing = statement, catalogue, tracing
        self._sources: dict[int, list[Source]] = {}
        self._names: dict[int, dict[str, Origins]] = {}
        self._outputs: dict[int, list[Output]] = {}

    def target(self, table: exp.Table) -> Table | exp.CTE | None:
        """What a name in FROM stands for."""
        name, schema = self.statement.name(table.this), self.statement.name(table.args.get("db"))
        position = self.statement.position(table.this)
        if position is None or table.args.get("catalog"):
            return None
        entry = None if schema else self._entry(table, name)
        return entry or self.catalogue.find(schema, name, self.statement.at(position).spelling)

    def sources(self, scope: exp.Expr) -> list[Source]:
        if id(scope) not in self._sources:
            self._sources[id(scope)] = [self._source(item) for item in _items(scope)]
        return self._sources[id(scope)]

    def around(self, node: exp.Expr) -> Iterator[list[Source]]:
        """The sources that a node can see, nearest first."""
        inside, sees_this_level = set(), True
        while holder := node.parent:
            # In a bracketed join, the other tables and the conditions hang below the first table.
            if node.arg_key != "joins":
                inside.add(id(holder))
            if isinstance(holder, SCOPES):
                if sees_this_level:
                    yield [s for s in self.sources(holder) if id(s.node) not in inside]
                sees_this_level = not _is_closed(holder)
            node = holder

    def offered(self, source: Source) -> list[Output]:
        target = source.target
        if isinstance(target, Table):
            outputs = [Output(name, frozenset([(target, name)])) for name in target.columns]
        elif target is None:
            return [Output("*", UNTRACED)]
        elif source.is_function:
            origins = self.outputs(target)[0].origins
            is_series = isinstance(target, exp.Unnest) or target.name.lower() == "generate_series"
            names = source.renamed or [*FUNCTION_COLUMNS, *[source.name] * is_series]
            return [Output(name, origins) for name in names]
        else:
            outputs = self.outputs(target)
        return _renamed(outputs, source.renamed)

    def names(self, source: Source) -> dict[str, Origins]:
        if id(source.node) not in self._names:
            names: dict[str, Origins] = {}
            for name, origins in self.offered(source):
                names[name] = names[name] | origins if name in names else origins
            self._names[id(source.node)] = names
        return self._names[id(source.node)]

    def is_whole_row(self, column: exp.Column) -> bool:
        name = self.statement.name(column.this)
        sources = [source for sources in self.around(column) for source in sources]
        if column.table or any(name in self.names(source) for source in sources):
            return False
        return any(source.name == name for source in sources)

    def outputs(self, node: exp.Expr) -> list[Output]:
        if id(node) not in self._outputs:
            # Stands in meanwhile, for a recursive query that refers to itself.
            self._outputs[id(node)] = [Output("*", UNTRACED)]
            self._outputs[id(node)] = self._work_out(node)
        return self._outputs[id(node)]

    def _work_out(self, node: exp.Expr) -> list[Output]:
        if isinstance(node, exp.CTE):
            names = self._alias_columns(node)
            first = node.this
            while isinstance(first, exp.SetOperation):
                first = first.this
            # What a recursive entry sees of itself: its first branch's names, and no origins.
            seen = _renamed(self.outputs(first), names)
            self._outputs[id(node)] = [Output(output.name, UNTRACED) for output in seen]
            return _renamed(self.outputs(node.this), names)
        if isinstance(node, exp.Subquery):
            return self.outputs(node.this)
        if isinstance(node, exp.SetOperation):
            left, right = self.outputs(node.this), self.outputs(node.expression)
            if len(left) != len(right) or any(output.name == "*" for output in right):
                return [Output(output.name, UNTRACED) for output in left]
            return [Output(a.name, a.origins | b.origins) for a, b in zip(left, right, strict=True)]
        if isinstance(node, exp.Values):
            width, origins = len(node.expressions[0].expressions), self._origins(node)
            return [Output(f"column{number + 1}", origins) for number in range(width)]
        if not isinstance(node, SCOPES):
            return [Output("*", self._origins(node))]
        listed = node.args.get("returning") if isinstance(node, WRITES) else node
        items = listed.expressions if listed else []
        outputs: list[Output] = []
        for item in items:
            outputs += self._expanded(item, node)
            # Stars over stars multiply.
            if len(outputs) > MOST_COLUMNS:
                raise BadArguments(f"A query has over {MOST_COLUMNS} columns.")
        return outputs

    def _expanded(self, item: exp.Expr, scope: exp.Expr) -> list[Output]:
        if isinstance(item, exp.Star):
            return self._star(scope)
        if isinstance(item, exp.Column) and item.is_star:
            return [output for source in self._qualified(item) for output in self.offered(source)]
        inner = item
        while isinstance(inner, exp.Cast | exp.Paren | exp.Window | exp.Filter):
            inner = inner.this
        if isinstance(item, exp.Alias):
            name = self.statement.name(item.args["alias"])
        elif isinstance(inner, exp.Column):
            name = self.statement.name(inner.this)
        else:
            name = inner.name.lower() if isinstance(inner, exp.Anonymous) else ""
        return [Output(name, self._origins(item))]

    def _star(self, scope: exp.Expr) -> list[Output]:
        outputs = [output for source in self.sources(scope) for output in self.offered(source)]
        joins = scope.find_all(exp.Join)
        merges = any(join.args.get("using") or join.args.get("method") for join in joins)
        if not merges and not any(source.is_function for source in self.sources(scope)):
            return outputs
        # The order of these columns is not known, so any of them may be any of the others.
        origins = frozenset(origin for output in outputs for origin in output.origins)
        return [Output(output.name, origins) for output in outputs] + [Output("*", origins)]

    def _origins(self, expression: exp.Expr) -> Origins:
        if not self._tracing:
            return UNTRACED
        origins: Origins = frozenset()
        for node in expression.walk():
            if isinstance(node, exp.Column):
                origins |= self._column_origins(node)
            elif isinstance(node, exp.Select) and not isinstance(node.parent, exp.Exists):
                origins = origins.union(*(output.origins for output in self.outputs(node)))
            elif isinstance(node, exp.Dot) or (
                self.statement.position(node) in self.statement.unknown_functions
            ):
                origins |= UNTRACED
        return origins

    def _column_origins(self, column: exp.Column) -> Origins:
        name = self.statement.name(column.this)
        nothing: Origins = frozenset()
        levels = [self._qualified(column)] if column.table else self.around(column)
        # Every level counts, since the database's rules for which one wins are subtle.
        sources = [source for sources in levels for source in sources]
        found = [
            names[found]
            for names in map(self.names, sources)
            for found in (names if column.is_star else names.keys() & {name, "*"})
        ]
        return nothing.union(*found) if found else UNTRACED

    def _qualified(self, column: exp.Column) -> list[Source]:
        name = self.statement.name(column.args["table"])
        return [s for sources in self.around(column) for s in sources if s.name == name]

    def _source(self, item: exp.Expr) -> Source:
        target: Table | exp.Expr | None = item
        name = "unnest"
        if isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            target, name = self.target(item), self.statement.name(item.this)
        elif isinstance(item, exp.Table | exp.Lateral):
            target = item.this
            name = item.this.name.lower() if isinstance(item.this, exp.Anonymous) else name
        aliased = item if item.args.get("alias") or not isinstance(target, exp.Expr) else target
        alias = None if isinstance(aliased, exp.CTE) else aliased.args.get("alias")
        if not isinstance(alias, exp.TableAlias):
            return Source(name, item, target, [])
        name = self.statement.name(alias.this) or name
        # The parser moves the name of an ORDINALITY column out of UNNEST's list.
        counter = aliased.args.get("offset") if isinstance(aliased, exp.Unnest) else None
        counters = [self.statement.name(counter)] if isinstance(counter, exp.Identifier) else []
        return Source(name, item, target, self._alias_columns(aliased) + counters)

    def _alias_columns(self, node: exp.Expr) -> list[str]:
        columns = node.args["alias"].columns
        return [self.statement.name(c.this if isinstance(c, exp.ColumnDef) else c) for c in columns]

    def _entry(self, node: exp.Expr, name: str) -> exp.CTE | None:
        """The WITH entry of this name that the node can see."""
        while holder := node.parent:
            clause = holder if isinstance(holder, exp.With) else holder.args.get("with_")
            entries = clause.expressions if clause and clause is not node else []
            if isinstance(holder, exp.With) and not holder.recursive:
                entries = entries[: node.index]
            for entry in entries:
                if self.statement.name(entry.args["alias"].this) == name:
                    return entry if isinstance(entry, exp.CTE) else None
            node = holder
        return None


def _is_closed(query: exp.Expr) -> bool:
    """A WITH entry, or a subquery in FROM without LATERAL, cannot see what stands beside it."""
    while isinstance(query.parent, exp.Subquery | exp.SetOperation):
        if query.arg_key not in ("this", "expression"):
            return False
        query = query.parent
    return isinstance(query.parent, exp.CTE | exp.From | exp.Join) and query.arg_key == "this"


def _items(scope: exp.Expr) -> Iterator[exp.Expr]:
    """What a statement reads from, with joins and their brackets undone."""
    first = [scope.this] if isinstance(scope, WRITES) else []
    using = scope.args.get("using") or []
    tops = [*first, scope.args.get("from_"), *(using if isinstance(using, list) else [using])]
    for top in (*tops, *scope.args.get("joins", ())):
        yield from _flattened(top) if top else ()


def _flattened(item: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(item, exp.From | exp.Join | exp.Schema) or _is_bracketed_join(item):
        yield from _flattened(item.this)
    else:
        yield item
    for join in item.args.get("joins") or ():
        yield from _flattened(join)


def _is_bracketed_join(item: exp.Expr) -> bool:
    if not isinstance(item, exp.Subquery) or item.alias:
        return False
    return isinstance(item.this, exp.Table | exp.Subquery)


def _renamed(outputs: list[Output], names: list[str]) -> list[Output]:
    if names and any(output.name == "*" for output in outputs):
        return [Output(name, UNTRACED) for name in (*names, *(o.name for o in outputs))]
    pairs = zip(names, outputs, strict=False)
    return [Output(name, output.origins) for name, output in pairs] + outputs[len(names) :]
