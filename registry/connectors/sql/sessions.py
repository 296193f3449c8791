"""One connection to a database. Each statement has a transaction of its own."""

import base64
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar, TypeAlias

from reach_core.jsontext import Json, dumps, parse
from registry.connectors.errors import (
    ConnectorError,
    Lost,
    Rejected,
    Stopped,
    TimedOut,
    Unreachable,
    Unreadable,
)
from registry.connectors.servers import Reusable, cut_at
from registry.connectors.sql.catalogue import Catalogue, Column, Table, folded
from registry.connectors.sql.tokens import Dialect

# Makes a statement, given a function that binds a value and gives its placeholder.
Sql: TypeAlias = Callable[[Callable[[Json], str]], str]

# The database is told to stop this much before the deadline, so that its answer can arrive.
ANSWER_SECONDS = 0.25
# JSON readers, Python's among them, refuse numbers much longer than this.
MOST_DIGITS = 1000
CATALOGUE_ROWS = 1_000_000
CATALOGUE_BYTES = 2**27


@dataclass(frozen=True)
class Job:
    sql: Sql
    deadline: float
    most_rows: int
    most_bytes: int
    read_only: bool = True
    # A procedure may commit on its own.
    calls_procedure: bool = False
    gives_rows: bool = False

    @property
    def milliseconds(self) -> int:
        left = self.deadline - time.time()
        return min(max(int(max(left - ANSWER_SECONDS, left / 2) * 1000), 1), 2**31 - 1)


@dataclass
class Result:
    # None if the statement gives no rows.
    columns: list[str] | None = None
    rows: list[list[Json]] = field(default_factory=list)
    more: bool = False
    affected: int = 0
    inserted_id: int = 0

    def take(self, rows: Iterable[Sequence[Json]], job: Job) -> None:
        """Reads no further than the first row that does not fit."""
        size = 0
        for row in rows:
            size += len(dumps(row))
            if size > job.most_bytes and not self.rows and job.read_only:
                raise too_large(job)
            if len(self.rows) == job.most_rows or size > job.most_bytes:
                self.more = True
                return
            self.rows.append(list(row))


class Mistake(Rejected):
    """The database did not understand the statement, and said so before it read any row."""


class UnknownColumn(Mistake):
    """It has no such column, or none that the caller may use."""


class Session(Reusable):
    dialect: ClassVar[Dialect]
    # A row for each column: schema, table, `in_search_path`, the table's comment, then a `Column`.
    catalogue_query: ClassVar[str]

    def run(self, job: Job) -> Result:
        """Whatever happens, the next caller meets no transaction, setting, lock or table of it."""
        self.spoiled, committing = True, False
        with cut_at(job.deadline, self.descriptor()):
            try:
                result = self._execute(job)
                if not job.read_only:
                    committing = True
                    self._commit()
                return result
            except self.driver_errors as error:
                raise self._failure(error, job, committing) from None
            finally:
                with suppress(*self.driver_errors):
                    self.spoiled = not self._reset()

    def catalogue(self, deadline: float) -> Catalogue:
        job = Job(lambda bind: self.catalogue_query, deadline, CATALOGUE_ROWS, CATALOGUE_BYTES)
        tables: dict[tuple[str, str], Table] = {}
        for schema, name, in_search_path, comment, *column in self.run(job).rows:
            table = tables.get((schema, name)) or Table(schema, name, bool(in_search_path), comment)
            tables[schema, name] = table
            table.columns[folded(column[0], self.dialect)] = Column(*column)
        return Catalogue(self.dialect, tables.values())

    @abstractmethod
    def _execute(self, job: Job) -> Result: ...

    @abstractmethod
    def _commit(self) -> None: ...

    @abstractmethod
    def _reset(self) -> bool:
        """Whether the connection is as good as new."""

    @abstractmethod
    def _failure(self, error: Exception, job: Job, committing: bool) -> ConnectorError: ...


def unanswered(job: Job) -> Lost:
    if time.time() >= job.deadline:
        return TimedOut("The database did not answer before the deadline.")
    return Lost("The connection to the database was lost.")


def too_large(job: Job) -> Unreadable:
    message = f"One row is over the limit of {job.most_bytes} bytes."
    return Unreadable(message, hint="Select fewer columns, or a part of the long ones.")


def exact(digits: str) -> Json:
    """A number with every digit. What JSON has no number for, such as NaN, stays text."""
    number = Decimal(digits)
    return number if number.is_finite() and len(digits) <= MOST_DIGITS else digits


def approximate(digits: str) -> Json:
    return number if math.isfinite(number := float(digits)) else digits


def document(text: str) -> Json:
    try:
        return parse(text)
    except ValueError:
        return text


def moment(text: str) -> str:
    """ISO 8601, from the database's own text: a datetime holds no infinity and no year 0."""
    return text.replace(" ", "T", 1)


def binary(content: bytes) -> str:
    return base64.b64encode(content).decode()


def stopped() -> Stopped:
    message = "The database stopped the statement at its time limit. Nothing was changed."
    return Stopped(message, hint="Ask for less, with a narrower condition or fewer joins.")


def conflicted() -> Unreachable:
    """Like a connection that failed, it did nothing and is worth another try."""
    return Unreachable("The database rolled the statement back, as it clashed with another.")


def refusal(job: Job, reason: str) -> str:
    undone = "" if job.read_only else " It was rolled back."
    return f"The database refused the statement ({reason}).{undone}"
