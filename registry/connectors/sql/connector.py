import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from django.conf import settings

from reach_core.jsontext import Document, as_text
from reach_core.specs import KEPT, Invalid
from reach_core.words import shorten
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.errors import (
    BadArguments,
    ConnectorError,
    Forbidden,
    Misconfigured,
    Rejected,
)
from registry.connectors.servers import OwnServer, PemFiles, Pool, Server
from registry.connectors.sql import freeform, looking
from registry.connectors.sql.catalogue import Access, Catalogue
from registry.connectors.sql.functions import KNOWN
from registry.connectors.sql.postgres import PostgresSession
from registry.connectors.sql.sessions import Job, Mistake, Result, Session, Sql, UnknownColumn
from registry.connectors.sql.settings import DSN, SqlConnection, SqlOperation
from registry.connectors.sql.statements import Statement
from registry.connectors.sql.stored import Stored, stored
from registry.connectors.sql.tokens import Dialect

T = TypeVar("T")

CATALOGUE_SECONDS = 60.0
# After an unknown name the catalogue is read again, but no more often than this.
RECHECK_SECONDS = 1.0
# No field filter covers this, so one that is added later withholds the stored result.
UNTRACED_SOURCES = ("*",)
FREE_FORM_SCHEMA: Document = {
    "type": "object",
    "properties": {
        "sql": {"type": "string", "description": f"One read-only SELECT. {freeform.LOOK}"}
    },
    "required": ["sql"],
}


class SqlConnector(Connector[SqlConnection, SqlOperation]):
    connection_spec = SqlConnection
    operation_spec = SqlOperation

    @classmethod
    def validate(cls, operation: SqlOperation) -> Traits:
        if operation.query is None:
            return Traits(action="read", input_schema=FREE_FORM_SCHEMA, needs=("sql",))
        try:
            judged = _judged_when_saving(operation, operation.query)
            judged.check_functions(operation.functions)
        except ConnectorError as refusal:
            raise Invalid.at(("query",), refusal.message) from None
        unknown = () if judged.why_not_a_read else judged.statement.unknown_functions.values()
        # A statement for MySQL often parses as one for PostgreSQL, too.
        doubtful = [name for name in unknown if name not in (*operation.functions, *KNOWN["mysql"])]
        note = "may change things, so this tool is a write. Set action: read if it does not."
        return Traits(
            action="write" if judged.why_not_a_read or doubtful else "read",
            never_read=judged.why_not_a_read,
            action_note=f"The function {doubtful[0]} {note}" if doubtful else "",
            input_schema=judged.input_schema,
            needs=tuple(parameter.name for parameter in judged.parameters),
        )

    def connect(self) -> None:
        self.server = DSN.server(self.connection)
        if not self.server.user or not self.server.path:
            raise Misconfigured("The dsn must name a user and a database.")
        self.dialect: Dialect = "mysql" if self.server.scheme == "mysql" else "postgres"
        self.files = PemFiles(self.connection.tls if self.dialect == "postgres" else None)
        self.pool = Pool(self.connection.pool_size, self._open)
        self._known: tuple[float, Catalogue] | None = None

    def execute(self, operation: SqlOperation, request: Request) -> Reply:
        if operation.query is not None:
            return self._run_stored(operation.query, request)
        if not isinstance(sql := request.arguments.get("sql"), str):
            raise BadArguments("sql must be a query, as text.")
        try:
            return self._run_free(Statement(sql, self.dialect), request)
        except RecursionError:
            raise BadArguments("The SQL is nested too deeply.") from None

    def close(self) -> None:
        self.pool.close()
        self.files.close()

    def probe(self, deadline: float) -> str:
        access = Access(self._catalogue(deadline, 0), self.connection.tables, None)
        with self.pool.lend(deadline) as session:
            return f"Connected to {session.describe()}. Tables to query: {len(access.tables)}."

    def secrets(self) -> Iterable[str]:
        return DSN.secrets(self.connection)

    def _run_free(self, statement: Statement, request: Request) -> Reply:
        if statement.verb in looking.VERBS:
            look = partial(looking.look, statement, most_rows=self._most_rows(request))
            return self._with_access(look, request)[1]
        # A trusted function may run a query of its own, which no filter could reach.
        freeform.check_reading(
            statement, self.connection.functions if request.fields is None else ()
        )
        access, query = self._with_access(partial(freeform.confine, statement), request)
        try:
            result = self._run(self._job(lambda bind: query.sql, request, read_only=True))
        except Mistake as mistake:
            said = shorten(as_text(mistake.details), 500)
            if isinstance(mistake, UnknownColumn) and access.filtered:
                raise freeform.not_usable(f"{said.rstrip('.')}.", access, query.tables) from None
            hint = f"Correct the query, which is for {self.server.scheme}. {freeform.LOOK}"
            raise Rejected(f"The database refused the query: {said}", hint=hint) from None
        data = {"columns": result.columns or [], "rows": result.rows}
        return Reply(data, more=result.more, sources=access.sources(query.tables))

    def _run_stored(self, query: str, request: Request) -> Reply:
        try:
            judged = stored(query, self.dialect)
            judged.check_functions(self.connection.functions)
        except (BadArguments, Forbidden) as refusal:
            raise Misconfigured(f"The tool's statement is not valid. {refusal.message}") from None
        if request.read_only and judged.why_not_a_read:
            raise Misconfigured(f"The tool is a read, but {judged.why_not_a_read}.")
        # Before the statement, since nothing may fail once a write has been committed.
        access = None
        if request.fields is not None:
            access = Access(self._catalogue(request.deadline), None, request.fields)
        sql = partial(judged.bound, request.arguments)
        job = self._job(sql, request, request.read_only)
        calls_procedure = judged.statement.verb == "call"
        result = self._run(
            replace(job, calls_procedure=calls_procedure, gives_rows=judged.gives_rows)
        )
        if result.columns is None:
            data = {"affected_rows": result.affected}
            if result.inserted_id and not access:
                return Reply(data | {"last_insert_id": result.inserted_id})
            return Reply(data, sources=())
        if access:
            return judged.narrowed(result, access)
        return Reply(
            {"columns": result.columns, "rows": result.rows},
            more=result.more,
            sources=UNTRACED_SOURCES,
        )

    def _with_access(self, use: Callable[[Access], T], request: Request) -> tuple[Access, T]:
        def attempt(most_age: float) -> tuple[Access, T]:
            catalogue = self._catalogue(request.deadline, most_age)
            access = Access(catalogue, self.connection.tables, request.fields)
            return access, use(access)

        try:
            return attempt(CATALOGUE_SECONDS)
        except freeform.UnknownName:
            return attempt(RECHECK_SECONDS)

    def _catalogue(self, deadline: float, most_age: float = CATALOGUE_SECONDS) -> Catalogue:
        if self._known and time.time() - self._known[0] < most_age:
            return self._known[1]
        if self._known:
            # While one call reads it again, the others go on with the old one.
            self._known = time.time(), self._known[1]
        with self.pool.lend(deadline) as session:
            catalogue = session.catalogue(deadline)
        self._known = time.time(), catalogue
        return catalogue

    def _job(self, sql: Sql, request: Request, read_only: bool) -> Job:
        most_rows, most_bytes = self._most_rows(request), self.connection.max_reply_bytes
        return Job(sql, request.deadline, most_rows, most_bytes, read_only)

    def _most_rows(self, request: Request) -> int:
        return min(self.connection.max_rows, request.max_rows or self.connection.max_rows)

    def _run(self, job: Job) -> Result:
        with self.pool.lend(job.deadline) as session:
            return session.run(job)

    def _open(self, deadline: float) -> Session:
        server, tls = self.server, self.connection.tls
        own = None if self.connection.dsn_env else _own_postgres(server)
        if self.dialect == "mysql":
            from registry.connectors.sql.mysql import MySqlSession

            return server.dial(lambda at: MySqlSession(server, at, tls, deadline), deadline, own)
        files = self.files
        return server.dial(lambda at: PostgresSession(server, at, files, deadline), deadline, own)


def _own_postgres(server: Server) -> OwnServer | None:
    own = settings.DATABASES["default"]
    host, port = str(own["HOST"]), int(str(own["PORT"] or 5432))
    # Only dsn_env can lead to a socket in any case.
    if server.path != own["NAME"] or not host or host.startswith("/"):
        return None
    return OwnServer(host, port, "Only dsn_env may lead to the gateway's own database.")


def _judged_when_saving(operation: SqlOperation, query: str) -> Stored:
    """Only the workers may know the DSN, and so the dialect. They judge the statement again."""
    dsn = operation.dsn.get_secret_value() if operation.dsn else KEPT
    if dsn != KEPT:
        return stored(query, "mysql" if dsn.strip().lower().startswith("mysql") else "postgres")
    try:
        return stored(query, "postgres")
    except BadArguments:
        return stored(query, "mysql")
