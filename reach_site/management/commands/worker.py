from typing import Any

from django.core.management import CommandParser

from reach_core.commands import ReachCommand
from reach_site.celery import work


class Command(ReachCommand):
    help = "Run calls."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", default="calls", help="the queues to serve, such as a,b")

    def handle(self, *args: Any, **options: Any) -> None:
        work("worker", tuple(queue.strip() for queue in options["queues"].split(",")))
