from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from policies.keys import issue_staff_token
from reach_core.commands import AUTHOR, ReachCommand, named


class Command(ReachCommand):
    help = "Print a new management API token for a member of staff. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def handle(self, *args: Any, **options: Any) -> None:
        user = named(User, options["user"], field="username")
        if not user.is_staff or not user.is_active:
            raise CommandError(f"{user} is not an active member of staff.")
        self.stdout.write(issue_staff_token(user, AUTHOR))
