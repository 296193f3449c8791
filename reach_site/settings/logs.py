LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Refusals are in the audit log.
        "django.request": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},
        # The MCP client quotes what a server sent, secrets and filtered fields included.
        "mcp": {"level": "CRITICAL"},
    },
}
