"""The private Postgres and Valkey. Each listens only on a socket inside the home."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from django.core.management import CommandError

from reach_site.launcher.home import Home, is_root
from reach_site.launcher.programs import fetch
from reach_site.launcher.supervisor import Service

POSTGRES_SETTINGS = ("listen_addresses=", "max_connections=300", "max_wal_size=2GB", "jit=off")
# With "no", each write reaches the kernel before its reply. "everysec" may hold it back
# behind a slow disk, where kill -9 would lose it.
VALKEY_SETTINGS = (
    "--port 0 --unixsocket socket --unixsocketperm 600 --save --appendonly yes --appendfsync no "
    "--maxmemory-policy noeviction"
)


def server_programs() -> Path:
    return fetch("postgresql-17-valkey", "postgresql 17.*", "valkey-server")


def valkey(home: Home) -> Service:
    folder = home.path / "valkey"
    folder.mkdir(mode=0o700, exist_ok=True)
    command = [str(server_programs() / "valkey-server"), *VALKEY_SETTINGS.split()]
    return Service("valkey", command, folder=folder)


def postgres(home: Home) -> Service:
    folder = home.path / "postgres"
    if not folder.exists():
        _initialise(folder)
    # The home is locked and its orphans have ended, so these can only be stale.
    for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
        (folder / name).unlink(missing_ok=True)
    seen_as = _as_postgres_sees(home.short_path() / folder.name)
    options = [part for setting in POSTGRES_SETTINGS for part in ("-c", setting)]
    command = [str(server_programs() / "postgres"), "-D", seen_as, "-k", f'"{seen_as}"', *options]
    owner = folder.stat().st_uid if is_root() else None
    return Service("postgres", command, folder=folder, user=owner, stop_signal=signal.SIGINT)


def _initialise(folder: Path) -> None:
    """Built aside and renamed, so that an interrupted first start leaves no half of a database."""
    draft = folder.with_name("postgres.new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    owner = _unprivileged_user() if is_root() else None
    if owner is not None:
        os.chown(draft, owner, -1)
    options = ["-U", "reach", "-E", "UTF8", "--locale=C", "--auth=trust"]
    command = [str(server_programs() / "initdb"), "-D", _as_postgres_sees(draft), *options]
    running = Service("initdb", command, folder=draft, user=owner).start(subprocess.PIPE)
    output, _ = running.communicate()
    if running.returncode:
        raise CommandError(
            f"Postgres could not be set up: {' '.join(output.decode().split())[-300:]}"
        )
    draft.rename(folder)


def _unprivileged_user() -> int:
    """Postgres refuses to run as root."""
    try:
        return pwd.getpwnam("postgres").pw_uid
    except KeyError:
        return pwd.getpwnam("nobody").pw_uid


def _as_postgres_sees(folder: Path) -> str:
    """Started by root inside its folder, Postgres needs no right to the folders above it."""
    return "/proc/self/cwd" if is_root() and sys.platform == "linux" else str(folder)
