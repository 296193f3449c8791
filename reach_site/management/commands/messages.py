from subprocess import CalledProcessError
from typing import Any

from django.core.management import CommandError

from reach_core.commands import ReachCommand
from reach_site.console import catalogue


class Command(ReachCommand):
    help = "For developers: add the console's new texts to its translations, and compile those."

    def handle(self, *args: Any, **options: Any) -> None:
        if not (catalogue.CHECKOUT / "manage.py").exists():
            raise CommandError("Run this in a checkout.")
        try:
            for file in catalogue.catalogues():
                text = catalogue.refreshed(file)
                file.write_text(text)
                catalogue.compile_to(file, file.with_suffix(".mo"))
                if missing := catalogue.untranslated(text):
                    raise CommandError(f"Translate these in {file}, and run it again:\n{missing}")
        except FileNotFoundError as error:
            raise CommandError(f"{error.filename} is missing. Install GNU gettext.") from None
        except CalledProcessError as error:
            raise CommandError(error.stderr) from None
