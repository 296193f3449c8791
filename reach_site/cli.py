"""The `reach` program: Django's command line, with the gateway's commands first."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from reach_core import collector
from reach_site.launcher.home import Home

OWN_APPS = ("reach_site", "executor", "policies", "registry", "audit")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "reach_site.settings"
    # For the processes that this one starts. Both glibc and granian's jemalloc would set memory
    # aside for each of many threads.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,tcache:false")
    command, *arguments = sys.argv[1:] or ["help"]
    try:
        # Settings read the generated secret, so it has to exist first.
        if command == "up":
            Home.from_environment().create()
        django.setup()
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(str(error))
    if command in ("help", "-h", "--help") and not arguments:
        sys.stdout.write(_usage())
        return
    collector.settle_in()
    name = command if command.startswith("-") else command.replace("-", "_")
    execute_from_command_line(["reach", name, *arguments])


def _usage() -> str:
    commands = sorted(get_commands().items())
    lines = [
        f"  {name.replace('_', '-'):<16}{load_command_class(app, name).help}\n"
        for app in OWN_APPS
        for name, owner in commands
        if owner == app
    ]
    others = "Django's own commands work too, such as shell.\n"
    return f"Usage: reach COMMAND [--help]\n\n{''.join(lines)}\n{others}"
