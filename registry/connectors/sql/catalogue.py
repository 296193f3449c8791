"""The database's tables, and which of their columns one caller may use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from reach_core.words import shorten
from registry.connectors.sql.tokens import Dialect

MOST_LISTED_CHARACTERS = 1200


class Column(NamedTuple):
    name: str
    type: str
    comment: str | None


@dataclass(eq=False)
class Table:
    schema: str
    name: str
    # A query can name it without its schema.
    in_search_path: bool
    comment: str | None = None
    # By their names as the database compares them, in the table's order.
    columns: dict[str, Column] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.name if self.in_search_path else f"{self.schema}.{self.name}"


def folded(name: str, dialect: Dialect) -> str:
    return name.lower() if dialect == "mysql" else name


class Catalogue:
    def __init__(self, dialect: Dialect, tables: Iterable[Table]) -> None:
        self.dialect = dialect
        self.tables = list(tables)
        self.column_names = {name for table in self.tables for name in table.columns}
        self._by_name: dict[str, list[Table]] = {}
        for table in self.tables:
            self._by_name.setdefault(folded(table.name, dialect), []).append(table)

    def find(self, schema: str, name: str, spelling: str = "") -> Table | None:
        """MySQL may have names that differ only in case. Then the spelling decides."""
        found = [
            table
            for table in self._by_name.get(name, ())
            if (folded(table.schema, self.dialect) == schema if schema else table.in_search_path)
        ]
        if len(found) > 1:
            found = [table for table in found if table.name == spelling]
        return found[0] if len(found) == 1 else None


class Access:
    """What a list of tables and a field filter leave of the catalogue."""

    def __init__(
        self, catalogue: Catalogue, listed: Sequence[str] | None, fields: Sequence[str] | None
    ) -> None:
        self.catalogue = catalogue
        self.filtered = fields is not None
        self._listed = None if listed is None else [self._folded(entry) for entry in listed]
        self._columns: dict[Table, list[str]] = {}
        self._fields = {self._folded(path): path for path in fields or ()}

    def is_listed(self, table: Table) -> bool:
        if self._listed is None:
            # A MySQL server's other databases are other applications', not schemas of this one.
            return table.in_search_path or self.catalogue.dialect == "postgres"
        full, name = self._folded(f"{table.schema}.{table.name}"), self._folded(table.name)
        return any(
            fnmatchcase(full, entry)
            if "." in entry
            else table.in_search_path and fnmatchcase(name, entry)
            for entry in self._listed
        )

    def grant(self, table: Table, column: str) -> str | None:
        """The entry of the field filter that allows this column, which is its source's name."""
        if not self.filtered:
            return f"{table.label}.{table.columns[column].name}"
        full, label = self._folded(f"{table.schema}.{table.name}"), self._folded(table.label)
        paths = [column, f"{label}.{column}", f"{full}.{column}", full]
        # A filter that keeps the column `customer` must not open a table of that name.
        if label not in self.catalogue.column_names:
            paths.append(label)
        return next((self._fields[path] for path in paths if path in self._fields), None)

    def columns(self, table: Table) -> list[str]:
        """Those that a free-form query may use."""
        if table not in self._columns:
            listed = table.columns if self.is_listed(table) else ()
            self._columns[table] = [n for n in listed if not self.filtered or self.grant(table, n)]
        return self._columns[table]

    def sources(self, tables: Iterable[Table]) -> tuple[str, ...]:
        grants = (self.grant(table, name) for table in tables for name in self.columns(table))
        return tuple(dict.fromkeys(filter(None, grants)))

    @cached_property
    def tables(self) -> list[Table]:
        return [table for table in self.catalogue.tables if self.columns(table)]

    def listing(self, tables: Iterable[Table]) -> str:
        """As `orders (id, total); customers (id)`."""
        parts = (
            f"{table.label} ({', '.join(table.columns[name].name for name in self.columns(table))})"
            for table in tables
        )
        return shorten("; ".join(parts), MOST_LISTED_CHARACTERS) or "none"

    def _folded(self, name: str) -> str:
        return folded(name, self.catalogue.dialect)
