import math
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER, FIELD_TYPE
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from reach_core.jsontext import Json, as_text
from registry.auth.tls import tls_context
from registry.connectors import errors
from registry.connectors.base import CONNECT_SECONDS
from registry.connectors.servers import Server, cut_at, seconds_to_connect
from registry.connectors.sql import sessions
from registry.connectors.sql.sessions import Job, Mistake, Result, Session, UnknownColumn
from registry.credentials import TlsSpec

CATALOGUE = """
SELECT c.table_schema, c.table_name, c.table_schema = DATABASE(),
       IF(t.table_type = 'VIEW', NULL, NULLIF(t.table_comment, '')),
       c.column_name, CAST(c.column_type AS CHAR), CAST(NULLIF(c.column_comment, '') AS CHAR)
FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
WHERE c.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
  AND FIND_IN_SET('select', c.privileges)
ORDER BY 3 DESC, 1, 2, c.ordinal_position
"""
# These would make the server read quotes otherwise than the gateway does.
QUOTING_MODES = ("ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES")
SETTINGS = (
    "SET NAMES utf8mb4, SESSION sql_mode = %s, max_execution_time = %s, sql_select_limit = %s, "
    "innodb_lock_wait_timeout = %s, lock_wait_timeout = %s"
)
WHO_AM_I = (
    "SELECT @@sql_mode, id, host FROM information_schema.processlist WHERE id = CONNECTION_ID()"
)
SAME_CLIENT = "SELECT 1 FROM information_schema.processlist WHERE id = %s AND host = %s"
COM_RESET_CONNECTION = 0x1F
# Raised while a statement is analysed, so their text cannot quote a row.
MISTAKES = (1052, 1055, 1056, 1060, 1064, 1066, 1111, 1140, 1222, 1235, 1241, 1248, 1582, 3065)
TIMEOUTS = (ER.LOCK_WAIT_TIMEOUT, 3024)
LOGIN_ERRORS = (1044, 1045, 1049, 1130, 1698, 3118, 3159)
# The client's own numbers, and the server's for a connection that it is ending.
LOST = (0, 1053, 1927, 4031, *range(2000, 3000))
WHOLE = ("TINY", "SHORT", "LONG", "LONGLONG", "INT24", "YEAR")
READERS: dict[int, Callable[[Any], Json]] = {
    **{getattr(FIELD_TYPE, name): int for name in WHOLE},
    FIELD_TYPE.DECIMAL: sessions.exact,
    FIELD_TYPE.NEWDECIMAL: sessions.exact,
    FIELD_TYPE.FLOAT: sessions.approximate,
    FIELD_TYPE.DOUBLE: sessions.approximate,
    FIELD_TYPE.JSON: sessions.document,
    FIELD_TYPE.DATETIME: sessions.moment,
    FIELD_TYPE.TIMESTAMP: sessions.moment,
    FIELD_TYPE.BIT: int.from_bytes,
}
CONVERTERS: dict[Any, Any] = dict([*encoders.items(), *READERS.items()])


class MySqlSession(Session):
    dialect = "mysql"
    driver_errors = (pymysql.Error, OSError)
    catalogue_query = CATALOGUE

    def __init__(self, server: Server, address: str, tls: TlsSpec | None, deadline: float) -> None:
        self._again = partial(MySqlSession, server, address, tls)
        self._connection: Any = pymysql.Connection(
            host=server.host,
            user=server.user,
            password=server.password.encode(),
            database=server.path,
            charset="utf8mb4",
            conv=CONVERTERS,
            cursorclass=SSCursor,
            # An UPDATE counts the rows that it matched, as in PostgreSQL.
            client_flag=CLIENT.FOUND_ROWS,
            autocommit=None,
            defer_connect=True,
            program_name="agent-reach",
            **_tls_options(server, tls),
        )
        try:
            link = _dial(server, address, seconds_to_connect(deadline))
            with cut_at(time.time() + seconds_to_connect(deadline), link.fileno()):
                self._connection.connect(link)
                [[modes, *self._identity]] = self._ask(WHO_AM_I)
        except self.driver_errors as error:
            raise _not_connected(error) from None
        self._modes = ",".join(mode for mode in modes.split(",") if mode not in QUOTING_MODES)

    def descriptor(self) -> int:
        if not self._connection.open:
            raise pymysql.InterfaceError(0, "closed")
        return int(self._connection._sock.fileno())

    def describe(self) -> str:
        return f"MySQL {self._connection.get_server_info()}"

    def close(self) -> None:
        # Otherwise the driver would first read every row that is left.
        if self._connection._result:
            self._connection._result.unbuffered_active = False
        with suppress(*self.driver_errors):
            self._connection.close()

    def _execute(self, job: Job) -> Result:
        ms = job.milliseconds
        rows = job.most_rows + 1 if job.read_only else 2**64 - 1
        waits = max(math.floor(ms / 1000), 1)
        self._sent = False
        self._ask(SETTINGS, self._modes, ms, rows, waits, waits)
        self._ask(f"START TRANSACTION READ {'ONLY' if job.read_only else 'WRITE'}")
        cursor, sql = self._connection.cursor(), job.sql(self._literal)
        self._sent = True
        cursor.execute(sql)
        if not cursor.description:
            result = Result(affected=cursor.rowcount, inserted_id=cursor.lastrowid or 0)
        else:
            result = Result([column[0] for column in cursor.description])
            result.take(map(_readable, iter(cursor.fetchone, None)), job)
        if not job.read_only:
            cursor.close()
        elif result.more and cursor.fetchone():
            # The query's own LIMIT is higher than ours. Hanging up stops the server.
            self.close()
        return result

    def _commit(self) -> None:
        self._connection.commit()

    def _reset(self) -> bool:
        if self._connection._result and self._connection._result.unbuffered_active:
            return False
        self._connection._execute_command(COM_RESET_CONNECTION, b"")
        self._connection._read_ok_packet()
        return True

    def _ping(self) -> None:
        self._connection.ping(reconnect=False)

    def _failure(self, error: Exception, job: Job, committing: bool) -> errors.ConnectorError:
        number, said = _parts(error)
        if number in LOST:
            if not self._sent:
                return errors.Unreachable("The connection to the database was lost.")
            threading.Thread(target=self._kill, daemon=True).start()
            # A table without transactions keeps what was written, so a write stays in doubt.
            return sessions.unanswered(job)
        if not job.read_only and (job.calls_procedure or not self._rolled_back()):
            message = f"The statement failed (error {number}), and a part of it may have stayed."
            return errors.Failed(message, details=said)
        if number in TIMEOUTS:
            return sessions.stopped()
        if number == ER.LOCK_DEADLOCK:
            return sessions.conflicted()
        kind = errors.Rejected
        if number in (ER.BAD_FIELD_ERROR, *MISTAKES):
            kind = UnknownColumn if number == ER.BAD_FIELD_ERROR else Mistake
        return kind(sessions.refusal(job, f"error {number}"), details=said)

    def _rolled_back(self) -> bool:
        try:
            self._connection.rollback()
            warnings = self._ask("SHOW WARNINGS")
        except self.driver_errors:
            return False
        return all(number != ER.WARNING_NOT_COMPLETE_ROLLBACK for _, number, _ in warnings)

    def _kill(self) -> None:
        """The server goes on with a statement whose client has gone."""
        with suppress(errors.ConnectorError, *self.driver_errors):
            other = self._again(time.time() + CONNECT_SECONDS)
            with closing(other), cut_at(time.time() + CONNECT_SECONDS, other.descriptor()):
                # After a restart of the server, the number is some other client's.
                if other._ask(SAME_CLIENT, *self._identity):
                    other._ask("KILL %s", self._identity[0])

    def _literal(self, value: Json) -> str:
        return str(self._connection.escape(as_text(value) if isinstance(value, list) else value))

    def _ask(self, sql: str, *values: Json) -> list[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall()) if cursor.description else []


def _readable(row: tuple[Any, ...]) -> list[Json]:
    return [sessions.binary(value) if isinstance(value, bytes) else value for value in row]


def _dial(server: Server, address: str, seconds: float) -> socket.socket:
    if not server.is_socket:
        link = socket.create_connection((address, server.port), seconds)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(seconds)
    link.connect(address)
    return link


def _tls_options(server: Server, tls: TlsSpec | None) -> dict[str, Any]:
    """The same sslmode as PostgreSQL's. Without options, the driver uses TLS if it is offered."""
    match server.options.get("sslmode", "verify-full" if tls else "prefer"):
        case "disable":
            return {"ssl_disabled": True}
        case "prefer":
            return {}
        case "require":
            return {"ssl": _unverified()}
        case "verify-full":
            return {"ssl": tls_context(tls)}
    raise errors.Misconfigured("For MySQL, sslmode is disable, prefer, require or verify-full.")


@cache
def _unverified() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _parts(error: Exception) -> tuple[int, str]:
    if isinstance(error, pymysql.Error) and len(error.args) == 2:
        return error.args[0], error.args[1]
    return 0, str(error)


def _not_connected(error: Exception) -> errors.ConnectorError:
    number, said = _parts(error)
    if "CERTIFICATE_VERIFY_FAILED" in said:
        return errors.Misconfigured("The backend's TLS certificate is not trusted.")
    if number in LOGIN_ERRORS:
        return errors.Misconfigured("The database refused the login.", details=said)
    return errors.Unreachable("The database did not accept a connection.")
