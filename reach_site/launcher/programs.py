"""Fetches programs from conda-forge, once, into the cache."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from django.core.management import CommandError

from reach_site.launcher.home import cache_folder


def fetch(name: str, *packages: str) -> Path:
    """The folder that holds these packages' programs."""
    prefix = cache_folder() / name
    complete = prefix / ".complete"
    if not complete.exists():
        # Under root, the user that Postgres runs as must be able to read them.
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / f"{name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not complete.exists():
                    _download(prefix, packages)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _download(prefix: Path, packages: tuple[str, ...]) -> None:
    from rattler import VirtualPackage, install, solve

    async def solve_and_install() -> None:
        found = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
        await install(found, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

    sys.stderr.write(f"Fetching {' and '.join(packages)} from conda-forge, once.\n")
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        advice = "To use your own servers, set DATABASE_URL and REDIS_URL."
        raise CommandError(f"conda-forge cannot be reached ({reason}). {advice}") from None
