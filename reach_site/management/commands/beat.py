from typing import Any

from reach_core.commands import ReachCommand
from reach_site.celery import start_beat, work
from registry.tools import UPKEEP_QUEUE


class Command(ReachCommand):
    help = "Run the gateway's own chores, on a queue and a worker that calls cannot crowd."

    def handle(self, *args: Any, **options: Any) -> None:
        start_beat()
        work("beat", (UPKEEP_QUEUE,))
