import math
import re
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from functools import cache
from typing import cast

import certifi
import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.types import array, none, numeric, string
from psycopg.types import bool as boolean

from reach_core.jsontext import Json
from registry.connectors import errors
from registry.connectors.servers import PemFiles, Server, seconds_to_connect
from registry.connectors.sql import sessions
from registry.connectors.sql.sessions import Job, Mistake, Result, Session, UnknownColumn

CATALOGUE = """
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), obj_description(c.oid, 'pg_class'),
       a.attname, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum)
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
  AND NOT EXISTS (SELECT FROM pg_depend d
                  WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
ORDER BY 3 DESC, 1, 2, a.attnum
"""
BEGIN = (
    "BEGIN {mode}; SET LOCAL statement_timeout = {ms}; "
    "SET LOCAL idle_in_transaction_session_timeout = {idle_ms}; "
    "SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; "
    "SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; "
    "SET LOCAL extra_float_digits = 3"
)
TOO_LARGE = "the row is too large for the gateway"
# The driver reads a whole row into memory, so the server has to refuse a huge one.
LIMITED = (
    "SELECT * FROM (SELECT * FROM ({sql}) reach_all LIMIT {rows}) reach_some "
    "WHERE (CASE WHEN octet_length(ROW(reach_some.*)::text) > {size} "
    f"THEN '{TOO_LARGE}' ELSE 'true' END)::boolean"
)
# Raised while a statement is analysed, so their text cannot quote a row.
MISTAKES = re.compile("42(601|702|725|803|804|809|846|883|P10|P18|P20)")
READERS: dict[str, Callable[[str], Json]] = {
    "numeric": sessions.exact,
    "float4": sessions.approximate,
    "float8": sessions.approximate,
    "json": sessions.document,
    "jsonb": sessions.document,
    "timestamp": sessions.moment,
    "timestamptz": lambda text: re.sub(r"(:[\d.]+[-+]\d\d)$", r"\1:00", sessions.moment(text)),
    "bytea": lambda text: sessions.binary(bytes.fromhex(text[2:])),
}


class PostgresSession(Session):
    dialect = "postgres"
    driver_errors = (psycopg.Error,)
    catalogue_query = CATALOGUE

    def __init__(self, server: Server, address: str, files: PemFiles, deadline: float) -> None:
        verified = "verify-full" if files.ca or files.certificate else "prefer"
        mode = server.options.get("sslmode", verified)
        try:
            # What is left out, libpq takes from the gateway's own environment and home folder.
            self._connection = psycopg.connect(
                host=server.host,
                hostaddr="" if server.is_socket else address,
                port=server.port,
                user=server.user,
                password=server.password,
                passfile="/nonexistent",
                dbname=server.path,
                options="",
                sslmode=mode,
                sslrootcert=files.ca or (certifi.where() if "verify" in mode else "/nonexistent"),
                sslcert=files.certificate or "/nonexistent",
                sslkey=files.key or "/nonexistent",
                gssencmode="disable",
                client_encoding="utf8",
                application_name="agent-reach",
                connect_timeout=math.ceil(seconds_to_connect(deadline)),
                autocommit=True,
                prepare_threshold=None,
                context=_adapters(),
                cursor_factory=psycopg.RawCursor,
            )
        except psycopg.Error as error:
            raise _not_connected(str(error)) from None

    def descriptor(self) -> int:
        return self._connection.fileno()

    def describe(self) -> str:
        return f"PostgreSQL {self._connection.info.parameter_status('server_version')}"

    def close(self) -> None:
        self._connection.close()

    def _execute(self, job: Job) -> Result:
        values: list[Json] = []

        def bind(value: Json) -> str:
            values.append(value)
            return f"${len(values)}"

        sql, ms = job.sql(bind), job.milliseconds
        mode = "READ ONLY" if job.read_only else "READ WRITE"
        self._connection.execute(BEGIN.format(mode=mode, ms=ms, idle_ms=min(ms + 5000, 2**31 - 1)))
        if job.read_only:
            sql = LIMITED.format(sql=sql, rows=job.most_rows + 1, size=job.most_bytes)
        if job.read_only or job.gives_rows:
            return self._read(sql, values, job)
        cursor = self._connection.execute(sql, values)
        result = Result(_names(cursor), affected=max(cursor.rowcount, 0))
        result.take(cursor if cursor.description else (), job)
        return result

    def _read(self, sql: str, values: list[Json], job: Job) -> Result:
        """Row by row, so that no more is held than may be returned."""
        cursor, result = self._connection.cursor(), Result()
        with closing(cast("Generator[Json]", cursor.stream(sql, values))) as rows:
            result.take(rows, job)
            result.columns = _names(cursor)
            # Stopping early cancels the statement, which is only right for a read's unread rows.
            if not job.read_only or len(result.rows) == job.most_rows:
                deque(rows, maxlen=0)
        if not result.rows:
            described = self._connection.pgconn.describe_prepared(b"")
            names = map(described.fname, range(described.nfields))
            result.columns = [(name or b"").decode() for name in names]
        return result

    def _commit(self) -> None:
        self._connection.execute("COMMIT")

    def _reset(self) -> bool:
        self._connection.rollback()
        self._connection.execute("DISCARD ALL")
        return True

    def _ping(self) -> None:
        self._connection.execute("")

    def _failure(self, error: Exception, job: Job, committing: bool) -> errors.ConnectorError:
        assert isinstance(error, psycopg.Error)
        state, said = error.sqlstate or "", error.diag.message_primary or str(error)
        if self._connection.closed or state.startswith(("08", "57P")):
            if committing or job.read_only:
                return sessions.unanswered(job)
            if time.time() >= job.deadline:
                return errors.Stopped("The database did not answer in time. Nothing was committed.")
            return errors.Unreachable("The connection to the database was lost before the commit.")
        if not state:
            return errors.BadArguments("A value cannot be sent to the database.", details=said)
        if TOO_LARGE in said:
            return sessions.too_large(job)
        if state == "57014":
            return sessions.stopped()
        if state in ("40001", "40P01"):
            return sessions.conflicted()
        words = " ".join(filter(None, [said, error.diag.message_detail, error.diag.message_hint]))
        kind = errors.Rejected
        # With a context, it came from inside a function that was running.
        if state == "42703" and not error.diag.context:
            kind = UnknownColumn
        elif MISTAKES.fullmatch(state) and error.diag.statement_position:
            kind = Mistake
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        return kind(sessions.refusal(job, f"{name}, SQLSTATE {state}"), details=words)


def _names(cursor: psycopg.Cursor[Json]) -> list[str] | None:
    return [column.name for column in cursor.description] if cursor.description else None


def _not_connected(said: str) -> errors.ConnectorError:
    if "certificate" in said and "FATAL" not in said:
        return errors.Misconfigured("The backend's TLS certificate is not trusted.")
    if re.search("password|does not exist|pg_hba|permission denied|support SSL|invalid", said):
        reason = said.partition("\n")[0].rpartition("failed: ")[2]
        return errors.Misconfigured("The database refused the login.", details=reason)
    return errors.Unreachable("The database did not accept a connection.")


@cache
def _adapters() -> AdaptersMap:
    """Values become JSON straight from the database's text. Unlisted types stay that text."""
    adapters = AdaptersMap(types=psycopg.postgres.types)
    for module in (string, numeric, boolean, none, array):
        module.register_default_adapters(adapters)
    array.register_all_arrays(adapters)
    for name, read in READERS.items():
        adapters.register_loader(name, _loader(read))
    return adapters


def _loader(read: Callable[[str], Json]) -> type[Loader]:
    class TextReader(Loader):
        def load(self, data: Buffer) -> Json:
            return read(str(data, "utf-8"))

    return TextReader
