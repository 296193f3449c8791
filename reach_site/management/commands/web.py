from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from executor import telemetry
from reach_core.commands import ReachCommand
from reach_site.launcher import checks

FINISH_SECONDS = 35


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8080)


class Command(ReachCommand):
    help = "Serve the API and the admin."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from granian import Granian
        from granian.constants import Interfaces
        from granian.log import LogLevels

        checks.require_free_port(options["host"], options["port"])
        checks.allow_many_sockets()
        telemetry.begin("web", handles_calls=False)
        Granian(
            "reach_site.wsgi:application",
            address=options["host"],
            port=options["port"],
            interface=Interfaces.WSGI,
            websockets=False,
            workers=settings.REACH_WEB_PROCESSES,
            blocking_threads=settings.REACH_WEB_THREADS,
            backlog=8192,
            backpressure=16384,
            respawn_failed_workers=True,
            respawn_interval=0.5,
            workers_kill_timeout=FINISH_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig={"loggers": {"_granian": {"propagate": True}}},
        ).serve()
