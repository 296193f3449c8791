from typing import Annotated, Literal

from pydantic import Field

from reach_core.specs import Line, lower_case
from registry.connectors.base import Connection, Operation


class FilesConnection(Connection):
    root: Line
    """The folder that paths start from: one of REACH_FILE_ROOTS, or a folder inside one."""
    max_entries: int = Field(1000, ge=1, le=100_000)
    """The most entries that a list returns."""


class FilesOperation(FilesConnection, Operation):
    operation: Annotated[Literal["list", "read", "write"], lower_case]
    overwrite: bool = False
    """Let a write replace a file that exists."""
