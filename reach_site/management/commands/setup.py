import secrets
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command

from reach_core.commands import ReachCommand
from reach_site.launcher.checks import require_servers


class Command(ReachCommand):
    help = "Bring the database up to date, and make the first admin. `up` does this itself."

    def handle(self, *args: Any, **options: Any) -> None:
        require_servers()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if not User.objects.exists():
            password = secrets.token_urlsafe(15).replace("-", "x").replace("_", "y")
            User.objects.create_superuser("admin", password=password)
            self.stdout.write(f"The first admin is admin, with the password: {password}")
            self.stdout.flush()
