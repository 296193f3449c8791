from datetime import timedelta
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from policies.keys import issue_key
from policies.models import Agent
from reach_core.commands import AUTHOR, ReachCommand, named

MOST_DAYS = 36500


class Command(ReachCommand):
    help = "Print a new key for an agent. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent")
        parser.add_argument("--days", type=float, help="when it expires; by default never")

    def handle(self, *args: Any, **options: Any) -> None:
        days = options["days"]
        if days is not None and not 0 < days <= MOST_DAYS:
            raise CommandError(f"--days must be more than 0 and at most {MOST_DAYS}.")
        expires_at = timezone.now() + timedelta(days) if days else None
        self.stdout.write(issue_key(named(Agent, options["agent"]), AUTHOR, expires_at))
