import secrets
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction

from executor.config.resealing import reseal_secrets
from policies.accounts import record_new_superuser
from reach_core.commands import AUTHOR, ReachCommand
from reach_core.words import shorten
from reach_site.launcher.checks import require_servers


class Command(ReachCommand):
    help = "Bring the database up to date, and make the first admin. `up` does this itself."

    def handle(self, *args: Any, **options: Any) -> None:
        require_servers()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if unreadable := reseal_secrets():
            entries = shorten(", ".join(unreadable), 200)
            self.stderr.write(
                f"Warning: REACH_SECRET_KEY cannot open the secrets of {entries}. Add the key "
                "that they were saved under to REACH_OLD_SECRET_KEYS, or enter them again."
            )
        if not User.objects.exists():
            password = secrets.token_urlsafe(15).replace("-", "x").replace("_", "y")
            with transaction.atomic():
                admin = User.objects.create_superuser("admin", password=password)
                record_new_superuser(AUTHOR, admin)
            self.stdout.write(f"The first admin is admin, with the password: {password}")
            self.stdout.flush()
