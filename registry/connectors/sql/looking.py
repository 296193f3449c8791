"""SHOW TABLES and DESCRIBE, answered from the catalogue with what the caller may use."""

from fnmatch import fnmatchcase

from reach_core.jsontext import Json
from reach_core.words import did_you_mean, shorten
from registry.connectors.base import Reply
from registry.connectors.errors import BadArguments
from registry.connectors.sql.catalogue import Access, Table
from registry.connectors.sql.freeform import LOOK, UnknownName
from registry.connectors.sql.statements import Statement

VERBS = ("show", "describe", "desc")


def look(statement: Statement, access: Access, most_rows: int) -> Reply:
    rows: list[Json]
    match statement.words:
        case ["show", "tables"] | ["show", "full", "tables"]:
            tables = access.tables
        case ["show", "tables", "like", _] if statement.tokens[3].kind == "string":
            pattern = statement.tokens[3].text[1:-1].lower().replace("%", "*").replace("_", "?")
            tables = [table for table in access.tables if fnmatchcase(table.label.lower(), pattern)]
        case (
            ["describe" | "desc", *name]
            | ["show", "columns", "from" | "in", *name]
            | ["show", "full", "columns", "from" | "in", *name]
        ) if name:
            table = _named(statement, access, len(name))
            rows = [list(table.columns[column]) for column in access.columns(table)]
            described = {"columns": ["column", "type", "comment"], "rows": rows}
            return Reply(described, sources=access.sources([table]))
        case _:
            raise BadArguments("This kind of SHOW is not supported.", hint=LOOK)
    shown = tables[:most_rows]
    rows = [
        [table.label, [table.columns[name].name for name in access.columns(table)], table.comment]
        for table in shown
    ]
    listed = {"columns": ["table", "columns", "comment"], "rows": rows}
    return Reply(listed, more=len(tables) > most_rows, sources=access.sources(shown))


def _named(statement: Statement, access: Access, length: int) -> Table:
    last, dialect = statement.tokens[-1], statement.dialect
    schema = statement.tokens[-3].identifier(dialect) if length == 3 else ""
    table = access.catalogue.find(schema, last.identifier(dialect), last.spelling)
    if table is None or not access.columns(table):
        advice = did_you_mean(last.spelling, [table.label for table in access.tables])
        message = f"There is no table {shorten(last.spelling, 80)} that you may use.{advice}"
        raise UnknownName(message, hint=LOOK)
    return table
