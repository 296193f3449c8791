import base64
import errno
import heapq
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import islice
from mimetypes import guess_type
from pathlib import Path
from typing import BinaryIO

from reach_core.jsontext import Document, well_formed
from reach_core.keys import new_id
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.errors import BadArguments, Rejected, TimedOut, Unreadable
from registry.connectors.files.folders import is_open_to_tools, located, opened
from registry.connectors.files.settings import FilesConnection, FilesOperation
from registry.host import allowed_folder, when_running, when_saving

PATH = {"type": "string", "description": "Relative to the tool's folder, such as reports/may.csv."}
PROPERTIES: dict[str, Document] = {
    "list": {
        "path": {"type": "string", "description": "A folder inside the tool's. By default, that."},
        "pattern": {"type": "string", "maxLength": 256, "description": "Names such as *.csv."},
        "after": {"type": "string", "description": "To go on: the last name of the list before."},
    },
    "read": {
        "path": PATH,
        "first_line": {"type": "integer", "minimum": 1, "maximum": 2**53},
        "lines": {"type": "integer", "minimum": 1, "description": "By default, all of them."},
    },
    "write": {
        "path": PATH,
        "content": {"type": "string"},
        "encoding": {"enum": ["utf-8", "base64"], "description": "base64 for what is not text."},
    },
}
REQUIRED = {"list": (), "read": ("path",), "write": ("path", "content")}
STATUSES = {errno.ENOENT: 404, errno.EEXIST: 409, errno.EACCES: 403}


class FilesConnector(Connector[FilesConnection, FilesOperation]):
    connection_spec = FilesConnection
    operation_spec = FilesOperation

    @classmethod
    def check_host(cls, operation: FilesOperation) -> None:
        with when_saving("root"):
            allowed_folder(operation.root)

    @classmethod
    def validate(cls, operation: FilesOperation) -> Traits:
        verb = operation.operation
        schema = {"type": "object", "properties": PROPERTIES[verb], "required": [*REQUIRED[verb]]}
        return Traits(
            action="write" if verb == "write" else "read",
            never_read="it writes files" if verb == "write" else "",
            input_schema=schema,
            needs=REQUIRED[verb],
        )

    def execute(self, operation: FilesOperation, request: Request) -> Reply:
        with self._root() as root:
            path = located(root, request.arguments.get("path", ""))
            if operation.operation == "list":
                return self._list(root, path, request)
            if path == root:
                raise BadArguments("path must name a file.")
            if operation.operation == "read":
                return self._read(root, path, request)
            return _write(root, path, _content(request.arguments), operation.overwrite)

    def probe(self, deadline: float) -> str:
        with self._root() as root, opened(root, root):
            return (
                f"The folder can be {'read and written' if os.access(root, os.W_OK) else 'read'}."
            )

    @contextmanager
    def _root(self) -> Iterator[Path]:
        with when_running():
            root = allowed_folder(self.connection.root)
        try:
            yield root
        except OSError as error:
            # Not the error's own text, which holds the host's paths.
            raise Rejected(f"{error.strerror}.", status=STATUSES.get(error.errno or 0)) from None

    def _list(self, root: Path, folder: Path, request: Request) -> Reply:
        pattern = str(request.arguments.get("pattern") or "*").lower()
        after = str(request.arguments.get("after") or "")
        most = min(self.connection.max_entries, request.max_rows or self.connection.max_entries)
        with opened(root, folder) as descriptor, os.scandir(descriptor) as entries:
            wanted = (
                entry
                for entry in entries
                if entry.name > after
                and fnmatchcase(entry.name.lower(), pattern)
                and (not entry.is_symlink() or _stays_inside(root, folder / entry.name))
            )
            first = heapq.nsmallest(most + 1, wanted, key=lambda entry: entry.name)
            described = [_described(entry, folder.relative_to(root)) for entry in first[:most]]
        return Reply(list(filter(None, described)), more=len(first) > most)

    def _read(self, root: Path, path: Path, request: Request) -> Reply:
        limit, arguments = self.connection.max_reply_bytes, request.arguments
        with opened(root, path.parent) as folder:
            # Without O_NONBLOCK, opening a pipe would wait for a writer.
            descriptor = os.open(path.name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise Rejected("The path is not a plain file.", hint="List it, if it is a folder.")
        with os.fdopen(descriptor, "rb") as file:
            if arguments.keys() & {"first_line", "lines"}:
                return _some_lines(file, request, limit)
            content = file.read(limit + 1)
        if len(content) > limit:
            hint = "Read it in parts, with first_line and lines."
            raise Unreadable(f"The file is over the limit of {limit} bytes.", hint=hint)
        kind = guess_type(path.name)[0] or "application/octet-stream"
        return Reply.of_bytes(content, kind) if content else Reply("")


def _stays_inside(root: Path, link: Path) -> bool:
    return is_open_to_tools(root, Path(os.path.realpath(link)))


def _described(entry: os.DirEntry[str], folder: Path) -> Document | None:
    try:
        facts = entry.stat()
    except OSError:
        return None
    is_folder = stat.S_ISDIR(facts.st_mode)
    return {
        "name": well_formed(entry.name),
        "path": well_formed(str(folder / entry.name)),
        "type": "folder" if is_folder else "file",
        "size": None if is_folder else facts.st_size,
        "modified": datetime.fromtimestamp(facts.st_mtime, UTC).isoformat(timespec="seconds"),
    }


def _some_lines(file: BinaryIO, request: Request, limit: int) -> Reply:
    def lines() -> Iterator[bytes]:
        while line := file.readline(limit + 1):
            if len(line) > limit:
                raise Unreadable(f"One line is over the limit of {limit} bytes.")
            if time.time() > request.deadline:
                raise TimedOut("The line was not reached before the deadline.")
            yield line

    skipped = int(request.arguments.get("first_line") or 1) - 1
    wanted = request.arguments.get("lines")
    content, more = bytearray(), False
    for count, line in enumerate(islice(lines(), skipped, None)):
        if more := count == wanted or len(content) + len(line) > limit:
            break
        content += line
    return Reply(content.decode("utf-8-sig", "replace"), more=more)


def _content(arguments: Document) -> bytes:
    content = arguments.get("content")
    if not isinstance(content, str):
        raise BadArguments("content must be text.")
    if arguments.get("encoding") != "base64":
        return well_formed(content).encode()
    try:
        return base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        raise BadArguments("content is not valid base64.") from None


def _write(root: Path, path: Path, content: bytes, overwrite: bool) -> Reply:
    """Written aside and then moved, so that the file is never seen, or left, half written."""
    draft = f".reach-{new_id()}"
    with opened(root, path.parent, create=True) as folder:
        try:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
            with os.fdopen(descriptor, "wb") as file:
                with suppress(FileNotFoundError):
                    os.fchmod(descriptor, os.stat(path.name, dir_fd=folder).st_mode & 0o777)
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            # Unlike a rename, a link fails if the name is taken.
            move = os.rename if overwrite else os.link
            move(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(OSError):
                os.unlink(draft, dir_fd=folder)
        # The file is in place, so a failure from here on must not read as "nothing happened".
        with suppress(OSError):
            os.fsync(folder)
    return Reply({"path": str(path.relative_to(root)), "size": len(content)})
