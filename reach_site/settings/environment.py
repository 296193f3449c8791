"""Everything that is read from environment variables."""

import os
from typing import Any
from urllib.parse import quote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from reach_site.launcher.home import Home

LEAST_SECRET_CHARACTERS = 32

env = environ.Env()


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
    if url and urlsplit(url).scheme not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(schemes)}, then ://.")
    return url


_home = Home.from_environment()
REACH_HOME = _home.path

_database_url = _url("DATABASE_URL", "postgres", "postgresql")
_redis_url = _url("REDIS_URL", "redis", "rediss", "unix")
PRIVATE_POSTGRES, PRIVATE_REDIS = not _database_url, not _redis_url

SECRET_KEY = os.environ.get("REACH_SECRET_KEY", "")
if (SECRET_KEY or _database_url or _redis_url) and len(SECRET_KEY) < LEAST_SECRET_CHARACTERS:
    raise ImproperlyConfigured(
        f"Set REACH_SECRET_KEY to at least {LEAST_SECRET_CHARACTERS} random characters, the same "
        "for every process. To make one: openssl rand -base64 48"
    )
SECRET_KEY = SECRET_KEY or _home.secret()
SECRET_KEY_FALLBACKS = _names("REACH_OLD_SECRET_KEYS")

_database: dict[str, Any] = (
    env.db_url_config(_database_url)
    if _database_url
    else {
        "HOST": str(_home.short_path() / "postgres"),
        "PORT": 5432,
        "USER": "reach",
        "NAME": "postgres",
    }
)
_pool = {"min_size": 1, "max_size": _count("REACH_DATABASE_CONNECTIONS", 12), "timeout": 3}
DATABASES = {
    "default": _database
    | {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {
            "connect_timeout": 3,
            "tcp_user_timeout": 10_000,
            # The pool's own retries back off for minutes. Given up early, it reconnects on demand.
            "pool": _pool | {"reconnect_timeout": 1},
            **_database.get("OPTIONS", {}),
        },
    }
}
REDIS_URL = _redis_url or f"unix://{quote(str(_home.short_path() / 'valkey/socket'))}"
REACH_REDIS_PREFIX = os.environ.get("REACH_REDIS_PREFIX", "")

REACH_PUBLIC_URL = (_url("REACH_PUBLIC_URL", "http", "https") or "http://127.0.0.1:8080").rstrip(
    "/"
)
ALLOWED_HOSTS = _names("REACH_ALLOWED_HOSTS") or ["*"]
CSRF_TRUSTED_ORIGINS = ["://".join(urlsplit(REACH_PUBLIC_URL)[:2])]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = REACH_PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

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
