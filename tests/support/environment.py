"""Loaded before Django's settings: points this process and its gateway at a scratch home.

With DATABASE_URL or REDIS_URL set, tests use those servers, in a database and under a key prefix
of their own.
"""

import atexit
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import redis

from reach_site.launcher.home import Home

CHECKOUT = Path(__file__).parents[2]
SHARED = CHECKOUT.parent / "shared"
SCRATCH = Path(tempfile.mkdtemp(prefix="reach-test-")).resolve()
FILE_ROOT = SCRATCH / "files"
NAME = f"reach_test_{secrets.token_hex(4)}"


def _use_scratch_database(url):
    def run(statement):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    run(f"CREATE DATABASE {NAME}")
    atexit.register(run, f"DROP DATABASE {NAME} WITH (FORCE)")
    parts = urlsplit(url)
    os.environ["DATABASE_URL"] = f"{parts.scheme}://{parts.netloc}/{NAME}?{parts.query}"


def _use_key_prefix(url):
    client = redis.Redis.from_url(url)
    atexit.register(lambda: [client.delete(key) for key in client.scan_iter(f"{NAME}:*")])
    os.environ["REACH_REDIS_PREFIX"] = f"{NAME}:"


atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
FILE_ROOT.mkdir()
for _name in [name for name in os.environ if name.startswith(("REACH_", "OTEL_"))]:
    del os.environ[_name]
# Tests start many processes, and each would compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ |= {
    "REACH_HOME": str(SCRATCH / "home"),
    "REACH_COMMANDS": sys.executable,
    "REACH_FILE_ROOTS": str(FILE_ROOT),
    "TEST_BACKEND_TOKEN": "token-from-the-environment",
}
if os.environ.get("DATABASE_URL") or os.environ.get("REDIS_URL"):
    os.environ["REACH_SECRET_KEY"] = secrets.token_urlsafe(48)
if _url := os.environ.get("DATABASE_URL"):
    _use_scratch_database(_url)
if _url := os.environ.get("REDIS_URL"):
    _use_key_prefix(_url)
Home.from_environment().create()
