"""What the command line's commands share."""

from typing import Any, TypeVar

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import ProgrammingError, models
from psycopg.errors import UndefinedTable
from redis import RedisError

from reach_core.stores import POSTGRES_DOWN, why_postgres_is_unreachable
from reach_core.words import did_you_mean, storable

M = TypeVar("M", bound=models.Model)

# The author, in the audit log, of what a command changes.
AUTHOR = "command line"
DJANGO_OPTIONS = {"--version", "--settings", "--pythonpath", "--force-color", "--no-color", "-v"}


class ReachCommand(BaseCommand):
    """Starts quickly, and says in one line when the gateway's servers are not there."""

    requires_system_checks = ()
    suppressed_base_arguments = DJANGO_OPTIONS

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except POSTGRES_DOWN as error:
            if settings.PRIVATE_POSTGRES:
                message = f"No gateway is running in {settings.REACH_HOME}. Start it with: reach up"
                raise CommandError(message) from None
            raise CommandError(why_postgres_is_unreachable() or error) from None
        except RedisError as error:
            raise CommandError(f"Redis cannot be reached: {error}") from None
        except ProgrammingError as error:
            if isinstance(error.__cause__, UndefinedTable):
                raise CommandError("The database is not set up. Run: reach setup") from None
            raise


def named(model: type[M], name: str, field: str = "name") -> M:
    rows = model._default_manager
    if row := rows.filter(**{field: storable(name)}).first():
        return row
    advice = did_you_mean(name, rows.values_list(field, flat=True))
    raise CommandError(f"There is no {model._meta.verbose_name} {name!r}.{advice}")
