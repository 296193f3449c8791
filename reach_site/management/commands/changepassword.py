import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.db import transaction

from policies.accounts import record_new_password
from reach_core.commands import AUTHOR, ReachCommand


class Command(ReachCommand, changepassword.Command):
    help = "Set the password of a member of staff."

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> Any:
        told = super().handle(*args, **options)
        record_new_password(AUTHOR, options["username"] or getpass.getuser())
        return told
