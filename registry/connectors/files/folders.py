"""Reaches a path inside a root, and nothing outside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from reach_core.jsontext import well_formed
from registry.connectors.errors import BadArguments, Forbidden

MOST_PATH_CHARACTERS = 1024
FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def located(root: Path, path: object) -> Path:
    """The real path. Links and `..` may be used, if they end inside the root."""
    if not isinstance(path, str) or "\0" in path or path != well_formed(path):
        raise BadArguments("path must be text, without a NUL or half of a character.")
    if len(path) > MOST_PATH_CHARACTERS:
        raise BadArguments(f"path is over the limit of {MOST_PATH_CHARACTERS} characters.")
    real = Path(os.path.realpath(root if path == "/" else root / path))
    if not is_open_to_tools(root, real):
        hint = "Give a path relative to the tool's folder, such as reports/may.csv."
        raise Forbidden("The path leads outside the tool's folder.", hint=hint)
    return real


def is_open_to_tools(root: Path, real: Path) -> bool:
    return real.is_relative_to(root) and not real.is_relative_to(settings.REACH_HOME)


@contextmanager
def opened(root: Path, folder: Path, create: bool = False) -> Iterator[int]:
    """Step by step and through no link, in case one was put there after the path was judged."""
    descriptor = os.open(root, FOLDER)
    try:
        for name in folder.relative_to(root).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(name, FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)
