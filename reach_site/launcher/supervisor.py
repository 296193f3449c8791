"""Keeps processes alive, and ends them in order, those of an `up` that was killed included."""

import fcntl
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil
from django.core.management import CommandError

from reach_site.launcher.home import Home

START_SECONDS = 120
STOP_SECONDS = 40
ORPHAN_SECONDS = 3
MOST_LOG_BYTES = 50 * 2**20


@dataclass
class Service:
    name: str
    command: list[str]
    folder: Path | None = None
    user: int | None = None
    stop_signal: int = signal.SIGTERM
    environment: dict[str, str] = field(default_factory=dict)

    def start(self, output: IO[bytes] | int) -> "subprocess.Popen[bytes]":
        group = None if self.user is None else pwd.getpwuid(self.user).pw_gid
        return subprocess.Popen(
            self.command,
            cwd=self.folder,
            env=os.environ | self.environment,
            user=self.user,
            group=group,
            extra_groups=None if self.user is None else [],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


@dataclass
class _Running:
    service: Service
    process: "subprocess.Popen[bytes]"
    started_at: float


class Supervisor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._record = home.path / "processes.json"
        self._running: dict[str, _Running] = {}
        self._lock = (home.path / "up.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(f"A gateway is already running in {home.path}.") from None

    def end_orphans(self) -> None:
        recorded = json.loads(self._record.read_text()) if self._record.exists() else {}
        orphans = [each for each in recorded.values() if _is_still_ours(each["pid"], each["born"])]
        for orphan in orphans:
            _signal_group(orphan["pid"], orphan["stop_signal"])
        give_up_at = time.monotonic() + ORPHAN_SECONDS
        for orphan in orphans:
            while _is_running(orphan["pid"]) and time.monotonic() < give_up_at:
                time.sleep(0.02)
            _signal_group(orphan["pid"], signal.SIGKILL)

    def start(self, service: Service) -> None:
        with self.log(service.name).open("ab") as log:
            self._running[service.name] = _Running(service, service.start(log), time.time())
        recorded = {
            name: {
                "pid": each.process.pid,
                "born": each.started_at,
                "stop_signal": each.service.stop_signal,
            }
            for name, each in self._running.items()
        }
        draft = self._record.with_suffix(".new")
        draft.write_text(json.dumps(recorded))
        draft.rename(self._record)

    def wait_until(self, is_ready: Callable[[], bool], what: str) -> None:
        give_up_at = time.monotonic() + START_SECONDS
        while not is_ready():
            for name, each in self._running.items():
                if each.process.poll() is not None:
                    log = self.log(name)
                    last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise CommandError(f"{name} stopped: {last_line} (see {log})")
            if time.monotonic() > give_up_at:
                raise CommandError(f"{what} did not start. See {self._home.path / 'logs'}.")
            time.sleep(0.05)

    def keep_alive(self) -> None:
        while True:
            time.sleep(0.2)
            for name, each in list(self._running.items()):
                self._rotate(self.log(name))
                if each.process.poll() is not None and time.time() > each.started_at + 1:
                    sys.stderr.write(f"{name} stopped, and is being started again.\n")
                    _signal_group(each.process.pid, signal.SIGKILL)
                    self.start(each.service)

    def stop(self) -> None:
        """The last started stops first, so each can finish its work with those before it."""
        for each in reversed(self._running.values()):
            each.process.send_signal(each.service.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                each.process.wait(STOP_SECONDS)
            _signal_group(each.process.pid, signal.SIGKILL)
            each.process.wait()
        self._record.unlink(missing_ok=True)
        self._lock.close()

    def log(self, name: str) -> Path:
        return self._home.path / "logs" / f"{name}.log"

    @staticmethod
    def _rotate(log: Path) -> None:
        with suppress(OSError):
            if log.stat().st_size > MOST_LOG_BYTES:
                shutil.copyfile(log, log.with_suffix(".old.log"))
                os.truncate(log, 0)


def _is_still_ours(pid: int, born: float) -> bool:
    """An id is not reused while its group has members, but is once they have all gone."""
    try:
        return abs(psutil.Process(pid).create_time() - born) < 5
    except psutil.NoSuchProcess:
        return psutil.boot_time() < born


def _is_running(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
