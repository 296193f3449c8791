from typing import Any

from executor import snapshot
from executor.config.documents import export
from reach_core import yamltext
from reach_core.commands import ReachCommand


class Command(ReachCommand):
    help = "Print the whole configuration as YAML, without its secrets."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(yamltext.write(export(snapshot.refresh())))
