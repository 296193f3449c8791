"""The programs and folders of the gateway's host that tools may use."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from reach_core.specs import Invalid
from reach_core.words import did_you_mean
from registry.connectors.errors import Misconfigured


class NotAllowed(ValueError):
    pass


def allowed_program(name: str) -> str:
    """The entry of REACH_COMMANDS that a tool names, in full or by its last part."""
    listed: list[str] = settings.REACH_COMMANDS
    if name in listed:
        return name
    if found := [entry for entry in listed if Path(entry).name == name]:
        return found[0]
    raise NotAllowed(f"{name} is not in REACH_COMMANDS.{did_you_mean(name, listed)}")


def program_path(name: str) -> str:
    """Links are kept, since a program such as a virtual environment's Python goes by its path."""
    if found := shutil.which(allowed_program(name)):
        return str(Path(found).absolute())
    raise NotAllowed(f"{name} is not a program on this host.")


def allowed_folder(folder: str) -> Path:
    """The real path of a folder that is one of REACH_FILE_ROOTS, or inside one."""
    if not Path(folder).is_absolute():
        raise NotAllowed("Give the folder's absolute path.")
    real = Path(os.path.realpath(folder))
    if not any(real.is_relative_to(os.path.realpath(root)) for root in settings.REACH_FILE_ROOTS):
        raise NotAllowed(f"{folder} is not inside REACH_FILE_ROOTS.")
    return real


def check_when_saving(command: Sequence[str] | None, folder: str | None) -> None:
    """Judges the two settings that any tool that runs a program has."""
    if command:
        with when_saving("command", 0):
            allowed_program(command[0])
    if folder:
        with when_saving("folder"):
            allowed_folder(folder)


@contextmanager
def when_saving(*place: str | int) -> Iterator[None]:
    try:
        yield
    except NotAllowed as refusal:
        raise Invalid.at(place, str(refusal)) from None


@contextmanager
def when_running() -> Iterator[None]:
    """A worker's lists may be shorter than those that the tool was saved under."""
    try:
        yield
    except NotAllowed as refusal:
        raise Misconfigured(str(refusal)) from None
