from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from reach_core.specs import EnvName, Lines, lower_case, matching, one_or_many
from registry.connectors.base import Connection, Operation
from registry.connectors.servers import UrlSetting

DSN = UrlSetting("dsn", {"postgresql": 5432, "postgres": 5432, "mysql": 3306}, ("sslmode",))

FunctionName = Annotated[
    str, lower_case, matching(r"\w+(\.\w+)?", "Give a function's name, without brackets.")
]


class SqlConnection(Connection):
    dsn: SecretStr | None = None
    """The database, as postgresql://user:password@host/name or mysql://user:password@host/name."""
    dsn_env: EnvName | None = None
    """The environment variable that holds the DSN."""
    tables: Lines | None = None
    """The tables and views that free-form queries may read, with * wildcards. By default, all."""
    functions: Annotated[list[FunctionName], one_or_many] = []
    """Functions to trust besides the built-in list. They do not run under a field filter."""
    max_rows: int = Field(200, ge=1, le=100_000)
    """The most rows that a call returns."""
    pool_size: int = Field(10, ge=1, le=1024)
    """The most connections that one process opens."""

    @model_validator(mode="after")
    def _names_its_database(self) -> Self:
        DSN.check(self)
        return self


class SqlOperation(SqlConnection, Operation):
    query: str | None = None
    """One statement, with :parameters. Without it, the tool takes a read-only query as `sql`."""
