"""REACH_HOME: the private servers' data, the generated secret and the logs."""

import hashlib
import os
import secrets
import stat
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

# A socket's path is at most 104 bytes, and the longest below the home takes 24.
MOST_SOCKET_FOLDER_BYTES = 78


def is_root() -> bool:
    return os.geteuid() == 0


def cache_folder() -> Path:
    """For programs, never for data. Root's is where the user that Postgres runs as can read it."""
    if is_root():
        return Path("/Library/Caches" if sys.platform == "darwin" else "/var/cache", "agent-reach")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agent-reach")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        if named := os.environ.get("REACH_HOME"):
            return cls(Path(named).expanduser().resolve())
        if is_root():
            return cls(Path("/var/lib/agent-reach"))
        data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
        return cls(Path(data, "agent-reach"))

    def create(self) -> None:
        """Only its owner can enter it, and so only they can reach the servers' sockets."""
        if self.path.exists() and self.path.stat().st_mode & stat.S_ISVTX:
            raise PermissionError(f"{self.path} is shared. Set REACH_HOME to a folder inside it.")
        (self.path / "logs").mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        with suppress(FileExistsError), (self.path / "secret").open("x") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(secrets.token_urlsafe(48))
            file.flush()
            os.fsync(file.fileno())

    def secret(self) -> str:
        """Empty until a gateway has been started here."""
        with suppress(FileNotFoundError):
            return (self.path / "secret").read_text().strip()
        return ""

    def short_path(self) -> Path:
        """The home, by a path that a socket's address can hold."""
        if len(bytes(self.path)) <= MOST_SOCKET_FOLDER_BYTES:
            return self.path
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        link = Path(f"/tmp/agent-reach-{os.geteuid()}-{name}")
        with suppress(FileExistsError):
            link.symlink_to(self.path)
        if link.lstat().st_uid != os.geteuid() or link.readlink() != self.path:
            raise PermissionError(f"{link} belongs to someone else. Use a shorter REACH_HOME.")
        return link
