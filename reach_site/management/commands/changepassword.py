import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.db import transaction

from executor.config.plans import COMMAND_LINE
from policies.logins import record_new_password


class Command(changepassword.Command):
    help = "Set the password of a member of staff."

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> Any:
        told = super().handle(*args, **options)
        record_new_password(COMMAND_LINE.name, options["username"] or getpass.getuser())
        return told
