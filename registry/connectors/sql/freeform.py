"""Judges a query that a model wrote, and rewrites it so that it cannot reach past its limits.

Under a field filter each table becomes a subquery of the columns that may be used. The database
then has no way to the others, whatever the query does. The checks before that give clear refusals.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from sqlglot import exp

from reach_core.words import did_you_mean, shorten
from registry.connectors.errors import BadArguments, Forbidden
from registry.connectors.sql.catalogue import Access, Table
from registry.connectors.sql.functions import TYPES
from registry.connectors.sql.scopes import Scopes, Source
from registry.connectors.sql.statements import Statement
from registry.connectors.sql.tokens import joined, quoted

LOOK = "SHOW TABLES and DESCRIBE name list the tables and columns that you may use."
# Casts to these look names up in the catalogue.
CATALOGUE_TYPES = re.compile(
    r"_?(reg(class|collation|config|dictionary|namespace|oper|operator|proc|procedure|role|type)"
    r"|aclitem)"
)
SELF_NAMED = (exp.Identifier, exp.Anonymous, exp.Unnest, exp.Subquery)
# PostgreSQL cuts longer names short, so two that differ here could be one there.
MOST_NAME_BYTES = 63
MOST_SOURCES = 300
MOST_WORDS = 5000


class UnknownName(Forbidden):
    """A table or column that the catalogue lacks. It may be newer than the catalogue."""


class Query(NamedTuple):
    sql: str
    tables: list[Table]


def check_reading(statement: Statement, trusted_functions: Collection[str]) -> None:
    """What can be refused without the catalogue."""
    if sum(token.kind in ("word", "name") for token in statement.tokens) > MOST_WORDS:
        raise BadArguments(f"The query has over {MOST_WORDS} names and keywords.")
    if reason := statement.why_not_a_read():
        raise Forbidden(f"This tool only reads, and {reason}.", hint=f"Write one SELECT. {LOOK}")
    for name in statement.unknown_functions.values():
        if name not in trusted_functions:
            hint = "Use the database's ordinary functions for text, numbers, dates and JSON."
            raise Forbidden(f"The function {shorten(name, 80)} is not allowed.", hint=hint)
    for token in statement.tokens:
        if token.kind == "parameter":
            raise BadArguments(f"The query has a parameter, {token.text}. Write the value itself.")
        if token.bare == "table" or (token.bare == "@" and statement.dialect == "mysql"):
            raise Forbidden(f"{token.text} is not allowed in a query.", hint="Write one SELECT.")
        if token.kind in ("word", "name") and CATALOGUE_TYPES.fullmatch(token.spelling.lower()):
            raise Forbidden(f"The type {token.spelling} is not allowed.", hint=LOOK)
    # A table's name is a type too, and a value of it shows the table's columns.
    for cast in statement.tree.find_all(exp.DataType):
        if cast.this is exp.DType.USERDEFINED and statement.name(cast.args["kind"]) not in TYPES:
            hint = "Compare an enum with plain text, as in status = 'paid'."
            raise Forbidden("Only casts to the database's built-in types are allowed.", hint=hint)
    _check_nothing_was_skipped(statement, trusted_functions)


def confine(statement: Statement, access: Access) -> Query:
    return _Confiner(statement, access).query()


def not_usable(what: str, access: Access, tables: list[Table]) -> UnknownName:
    """The same words whether it is hidden or does not exist."""
    message = f"{what} The columns that you may use: {access.listing(tables)}."
    return UnknownName(message, hint="Write the query with those columns only.")


def _check_nothing_was_skipped(statement: Statement, trusted_functions: Collection[str]) -> None:
    """Each subquery and each dotted name in the text must be one that the parser has shown us."""
    tree = statement.tree
    if statement.words.count("select") > sum(1 for _ in tree.find_all(exp.Select)):
        raise BadArguments("The SQL uses syntax that the gateway cannot check.")
    dotted: list[exp.Column | exp.Table] = [*tree.find_all(exp.Column), *tree.find_all(exp.Table)]
    named = (node.this for node in dotted if len(node.parts) == 2)
    understood = {statement.position(name) for name in named if isinstance(name, exp.Expr)}
    with_schema = (column for column in tree.find_all(exp.Column) if len(column.parts) == 3)
    understood |= {statement.position(name) for column in with_schema for name in column.parts[1:]}
    understood |= {at for at, name in statement.calls() if name in trusted_functions}
    for position, word in enumerate(statement.words):
        if word == "." and position + 1 not in understood:
            near = joined(statement.tokens[max(position - 1, 0) : position + 2], {}).strip()
            message = "Only the names of tables and columns can be written with a dot"
            raise Forbidden(f"{message}, and this is not one: {shorten(near, 80)}")


def _has_star(query: exp.Expr) -> bool:
    return any(select.is_star for select in query.find_all(exp.Select))


class _Confiner:
    def __init__(self, statement: Statement, access: Access) -> None:
        self.statement, self.access = statement, access
        self.scopes = Scopes(statement, access.catalogue, tracing=False)
        self.replacements: dict[int, str] = {}
        self.tables: list[Table] = []
        self._known_aliases: dict[int, set[str]] = {}

    def query(self) -> Query:
        tree = self.statement.tree
        for entry in tree.find_all(exp.CTE):
            self.replacements[self._position(entry.args["alias"].this)] = self._private(entry)
        for table in tree.find_all(exp.Table):
            if isinstance(table.this, exp.Identifier):
                self._replace(table)
        sources = [s for scope in tree.find_all(exp.Select) for s in self.scopes.sources(scope)]
        if len(sources) > MOST_SOURCES:
            raise BadArguments(f"The query reads from over {MOST_SOURCES} tables and subqueries.")
        functions = [source for source in sources if source.is_function]
        self._check_sources(sources)
        for column in tree.find_all(exp.Column):
            self._check_column(column, functions)
        if any(self._is_narrowed(table) for table in self.tables):
            self._check_shapes(sources)
        return Query(joined(self.statement.tokens, self.replacements), self.tables)

    def _replace(self, node: exp.Table) -> None:
        """Tables get their schemas and WITH entries new names, so neither passes for the other."""
        target, position = self.scopes.target(node), self._position(node.this)
        written, dialect = self.statement.tokens[position], self.statement.dialect
        schema = self.statement.position(node.args.get("db"))
        if dialect == "mysql" and written.bare == "dual" and schema is None:
            return
        if isinstance(target, exp.CTE):
            text = self._private(target)
        elif target and (columns := self.access.columns(target)):
            text = f"{quoted(target.schema, dialect)}.{quoted(target.name, dialect)}"
            if self.access.filtered:
                names = ", ".join(quoted(target.columns[name].name, dialect) for name in columns)
                text = f"(SELECT {names} FROM {text})"
            self.tables += [] if target in self.tables else [target]
        else:
            advice = did_you_mean(written.spelling, [table.label for table in self.access.tables])
            name = joined(self.statement.tokens[schema or position : position + 1], {}).strip()
            message = f"There is no table {shorten(name, 80)} that you may use.{advice}"
            raise UnknownName(message, hint=LOOK)
        self.replacements |= dict.fromkeys(range(schema or position, position), "")
        self.replacements[position] = f" {text} " + ("" if node.alias else f"AS {written.text} ")

    def _check_sources(self, sources: list[Source]) -> None:
        """Each item of each FROM must be known, under the name that the database gives it."""
        known = {id(node) for source in sources for node in (source.node, source.target)}
        for item in self.statement.tree.find_all(exp.Table, exp.Lateral, exp.Unnest):
            is_plain = isinstance(item, exp.Unnest) or isinstance(item.this, SELF_NAMED)
            is_in_from = item.alias or not isinstance(item, exp.Unnest)
            if is_in_from and not (id(item) in known and (is_plain or (item.this and item.alias))):
                hint = "Give each function in FROM an alias, and give none to a join."
                raise BadArguments("The gateway cannot check this kind of FROM.", hint=hint)
        if any(len(source.name.encode()) > MOST_NAME_BYTES for source in sources):
            raise BadArguments(f"A table's alias is over {MOST_NAME_BYTES} bytes long.")

    def _check_column(self, column: exp.Column, functions: list[Source]) -> None:
        name = self.statement.name(column.this)
        if column.table:
            qualifier = self.statement.name(column.args["table"])
            levels = (
                [s for s in level if s.name == qualifier] for level in self.scopes.around(column)
            )
            sources = next(filter(None, levels), [])
            if column.db:
                self._drop_schema(column, sources)
            # PostgreSQL takes t.f for f(t) when t has no such column, which calls any function.
            lookalikes = [source for source in functions if source.name == qualifier]
            offered = [self._offers(source, name) for source in (*sources, *lookalikes)]
            usable = column.is_star or (bool(sources) and all(offered))
            if not usable and not any(isinstance(source.target, Table) for source in sources):
                usable = self.statement.dialect == "mysql"
            name = f"{qualifier}.{name}"
        else:
            usable = not self._is_hidden(column, name)
        if not usable:
            what = f"There is no column {shorten(name, 80)} that you may use."
            raise not_usable(what, self.access, self.tables)

    def _drop_schema(self, column: exp.Column, sources: list[Source]) -> None:
        """Each table gets its bare name as an alias, and an alias has no schema."""
        schema, table = (self.statement.name(column.args[part]) for part in ("db", "table"))
        spelling = self.statement.at(self._position(column.args["table"])).spelling
        meant = self.access.catalogue.find(schema, table, spelling)
        if not meant or [source.target for source in sources] != [meant]:
            what = f"The query does not read from {shorten(f'{schema}.{table}', 80)} there."
            raise not_usable(what, self.access, self.tables)
        position = self._position(column.args["db"])
        self.replacements |= {position: " ", position + 1: ""}

    def _offers(self, source: Source, name: str) -> bool:
        if isinstance(source.target, Table) and not source.renamed:
            return name in self.access.columns(source.target)
        return name in self.scopes.names(source)

    def _is_hidden(self, column: exp.Column, name: str) -> bool:
        """Left to the database, a hidden name could quietly mean a column of an outer query."""
        clause = column.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Select)
        query = clause.parent if clause and not isinstance(clause, exp.Select) else None
        if isinstance(query, exp.SetOperation) or (query and name in self._aliases(query)):
            return False
        for sources in self.scopes.around(column):
            if any(self._offers(source, name) for source in sources):
                return False
            if any(isinstance(s.target, Table) and name in s.target.columns for s in sources):
                return True
        return False

    def _aliases(self, query: exp.Expr) -> set[str]:
        if id(query) not in self._known_aliases:
            aliases = (item.args.get("alias") for item in query.expressions)
            self._known_aliases[id(query)] = set(map(self.statement.name, aliases))
        return self._known_aliases[id(query)]

    def _check_shapes(self, sources: list[Source]) -> None:
        """With columns missing, these would run, and mean something else than they say."""
        tree = self.statement.tree
        whole_rows = (
            not isinstance(column.parent, exp.Select)
            if column.is_star
            else self.scopes.is_whole_row(column)
            for column in tree.find_all(exp.Column)
        )
        renames = [
            *(
                not isinstance(s.target, exp.Expr) or _has_star(s.target)
                for s in sources
                if s.renamed and not s.is_function
            ),
            *(_has_star(entry) for entry in tree.find_all(exp.CTE) if entry.args["alias"].columns),
        ]
        for found, what in (
            (any(whole_rows), "A whole row cannot be used as one value."),
            (any(renames), "A list of column aliases cannot rename a table's columns."),
            (
                any(join.method for join in tree.find_all(exp.Join)),
                "A NATURAL join is not allowed.",
            ),
        ):
            if found:
                raise not_usable(what, self.access, self.tables)

    def _is_narrowed(self, table: Table) -> bool:
        return len(self.access.columns(table)) < len(table.columns)

    def _private(self, entry: exp.CTE) -> str:
        return f" reach_with_{self._position(entry.args['alias'].this)} "

    def _position(self, name: exp.Expr) -> int:
        position = self.statement.position(name)
        if position is None or self.statement.at(position).kind not in ("word", "name"):
            raise BadArguments("The SQL uses syntax that the gateway cannot check.")
        return position
