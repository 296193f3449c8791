"""The settings that operators give as environment variables, but for notices and monitoring."""

import os
from typing import Any
from urllib.parse import quote, urlsplit

from django.core.exceptions import ImproperlyConfigured
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from reach_site.launcher.home import Home

LEAST_SECRET_CHARACTERS = 32


def _count(name: str, default: int, least: int = 1) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or int(text) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least}, not {text!r}.")
    return int(text)


def _names(name: str, separators: str = ",") -> list[str]:
    text = os.environ.get(name, "").translate(str.maketrans(separators, "," * len(separators)))
    return [part.strip() for part in text.split(",") if part.strip()]


def _url(name: str, *schemes: str) -> str:
    url = os.environ.get(name, "").strip()
    if url and not url.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(schemes)}, then ://.")
    try:
        # Only libpq takes several hosts, and it reads its URL itself.
        _ = "postgres" in schemes or urlsplit(url).port
    except ValueError:
        # Python's own message may quote the start of a password.
        advice = "In a password, percent-encode / ? # [ and ]."
        raise ImproperlyConfigured(f"{name} has no valid host and port. {advice}") from None
    return url


_home = Home.from_environment()
REACH_HOME = _home.path

_database_url = _url("DATABASE_URL", "postgres", "postgresql")
_redis_url = _url("REDIS_URL", "redis", "rediss", "unix")
PRIVATE_POSTGRES, PRIVATE_REDIS = not _database_url, not _redis_url

SECRET_KEY = os.environ.get("REACH_SECRET_KEY", "").strip()
if (SECRET_KEY or _database_url or _redis_url) and len(SECRET_KEY) < LEAST_SECRET_CHARACTERS:
    raise ImproperlyConfigured(
        f"Set REACH_SECRET_KEY to at least {LEAST_SECRET_CHARACTERS} random characters, the same "
        "for every process. To make one: openssl rand -base64 48"
    )
SECRET_KEY = SECRET_KEY or _home.secret()
# The whole value is tried too, since a key may itself hold a comma.
_retired = [*_names("REACH_OLD_SECRET_KEYS"), os.environ.get("REACH_OLD_SECRET_KEYS", "").strip()]
SECRET_KEY_FALLBACKS = [key for key in _retired if len(key) >= LEAST_SECRET_CHARACTERS]


def _postgres() -> dict[str, Any]:
    """libpq reads the URL, so everything that psql accepts works here."""
    if not _database_url:
        folder = _home.short_path() / "postgres"
        return {"host": str(folder), "port": 5432, "user": "reach", "dbname": "postgres"}
    try:
        return conninfo_to_dict(_database_url)
    except ProgrammingError:
        raise ImproperlyConfigured("DATABASE_URL is not a valid Postgres URL.") from None


_server = _postgres()
_pool = {"min_size": 1, "max_size": _count("REACH_DATABASE_CONNECTIONS", 12), "timeout": 3}
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _server.pop("dbname", "") or _server.get("user", "postgres"),
        "HOST": _server.pop("host", ""),
        "PORT": _server.pop("port", ""),
        "USER": _server.pop("user", ""),
        "PASSWORD": _server.pop("password", ""),
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {
            "connect_timeout": 3,
            "tcp_user_timeout": 10_000,
            # The pool's own retries back off for minutes. Given up early, it reconnects on demand.
            "pool": _pool | {"reconnect_timeout": 1},
            **_server,
        },
    }
}
REDIS_URL = _redis_url or f"unix://{quote(str(_home.short_path() / 'valkey/socket'))}"
REACH_REDIS_PREFIX = os.environ.get("REACH_REDIS_PREFIX", "")

REACH_PUBLIC_URL = _url("REACH_PUBLIC_URL", "http", "https").rstrip("/") or "http://127.0.0.1:8080"
ALLOWED_HOSTS = _names("REACH_ALLOWED_HOSTS") or ["*"]
CSRF_TRUSTED_ORIGINS = ["://".join(urlsplit(REACH_PUBLIC_URL)[:2])]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = REACH_PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
REACH_PROXIES = _count("REACH_PROXIES", int(SESSION_COOKIE_SECURE), least=0)

REACH_WEB_PROCESSES = _count("REACH_WEB_PROCESSES", min(os.cpu_count() or 1, 4))
REACH_WEB_THREADS = _count("REACH_WEB_THREADS", 1536, least=8)
REACH_WORKER_THREADS = _count("REACH_WORKER_THREADS", 2048)
REACH_JOURNAL_LIMIT = _count("REACH_JOURNAL_LIMIT", 500_000)
REACH_AUDIT_RETENTION_DAYS = _count("REACH_AUDIT_RETENTION_DAYS", 0, least=0)
REACH_AUDIT_MASKING = os.environ.get("REACH_AUDIT_MASKING", "").lower() not in ("0", "off", "false")

REACH_RESULT_TOKENS = _count("REACH_RESULT_TOKENS", 4000)
REACH_SUMMARY_MODEL = os.environ.get("REACH_SUMMARY_MODEL", "").strip()
REACH_SEARCH_MODEL = os.environ.get("REACH_SEARCH_MODEL", "").strip()

REACH_DEBUG_CONNECTOR = _names("REACH_DEBUG_CONNECTOR")
REACH_COMMANDS = _names("REACH_COMMANDS", ",:")
REACH_FILE_ROOTS = _names("REACH_FILE_ROOTS", ",:")
