import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from django.conf import settings
from django.core.management import CommandParser, call_command

import reach_site
from reach_core import stores
from reach_core.commands import ReachCommand
from reach_site.demo import tour
from reach_site.launcher import checks, servers
from reach_site.launcher.home import Home
from reach_site.launcher.supervisor import Service, Supervisor
from reach_site.management.commands.web import add_address_arguments

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Or glibc would keep the buffers of beat's largest batch for good.
FRUGAL_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**18)}


class Command(ReachCommand):
    help = "Run the whole gateway, with its own Postgres and Valkey unless others are named."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument("--demo", action="store_true", help="with sample backends and calls")

    def handle(self, *args: Any, **options: Any) -> None:
        home = Home(settings.REACH_HOME)
        supervisor = Supervisor(home)
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                supervisor.end_orphans()
                checks.require_free_port(options["host"], options["port"])
                checks.allow_many_sockets()
                self._start_servers(supervisor, home)
                self._start_gateway(supervisor, options["host"], options["port"], options["demo"])
                supervisor.keep_alive()
        finally:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            supervisor.stop()

    def _start_servers(self, supervisor: Supervisor, home: Home) -> None:
        if settings.PRIVATE_POSTGRES:
            supervisor.start(servers.postgres(home))
            supervisor.wait_until(lambda: not stores.why_postgres_is_unreachable(), "Postgres")
        if settings.PRIVATE_REDIS:
            supervisor.start(servers.valkey(home))
            supervisor.wait_until(lambda: not stores.why_redis_is_unreachable(), "Valkey")
        call_command("setup", stdout=self.stdout)

    def _start_gateway(self, supervisor: Supervisor, host: str, port: int, with_demo: bool) -> None:
        local_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = str(httpx.URL(scheme="http", host=local_host, port=port))
        if with_demo:
            demo_port = tour.load()
            supervisor.start(_python("demo", url, "reach_site.demo.backends", str(demo_port)))
        supervisor.start(_python("beat", url, "reach_site", "beat", **FRUGAL_MALLOC))
        supervisor.start(_python("worker", url, "reach_site", "worker"))
        supervisor.start(
            _python("web", url, "reach_site", "web", f"--host={host}", f"--port={port}")
        )
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            supervisor.wait_until(lambda: _is_ready(client), "The gateway")
            advice = tour.visit(client) if with_demo else ""
        stores.release_database()
        self.stdout.write(f"Agent-Reach is running. Admin: {url}/admin/")
        self.stdout.write(
            f"Its data and logs are in {settings.REACH_HOME}. Ctrl-C stops it.\n{advice}"
        )
        self.stdout.flush()


def _python(name: str, url: str, module: str, *arguments: str, **environment: str) -> Service:
    environment["REACH_PUBLIC_URL"] = os.environ.get("REACH_PUBLIC_URL") or url
    environment["REACH_HOME"] = str(settings.REACH_HOME)
    # From the folder that holds the packages, so that no stray folder can shadow one of them.
    folder = Path(reach_site.__file__).parent.parent
    command = [sys.executable, "-m", module, *arguments]
    return Service(name, command, folder=folder, environment=environment)


def _is_ready(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/readyz").is_success
    return False
