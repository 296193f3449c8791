from typing import Any

from django.core.management.base import CommandError, CommandParser

from executor import pipeline
from executor.calls import Ask
from policies.callers import Caller
from policies.models import Agent
from reach_core.commands import ReachCommand, named
from reach_core.jsontext import indented


class Command(ReachCommand):
    help = "Make one call through the pipeline, as an agent, and print its envelope."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tool")
        parser.add_argument("arguments", metavar="JSON")
        parser.add_argument("--as", dest="agent", required=True)
        parser.add_argument("--user", help="the user that the agent acts for")
        parser.add_argument("--idempotency-key")
        parser.add_argument("--wait", type=float, default=pipeline.DEFAULT_WAIT_SECONDS)

    def handle(self, *args: Any, **options: Any) -> None:
        agent = named(Agent, options["agent"])
        ask = Ask(
            tool_id=options["tool"],
            arguments=options["arguments"],
            idempotency_key=options["idempotency_key"],
            source="cli",
        )
        envelope = pipeline.call(
            Caller(agent.name, agent.pk, options["user"]), ask, options["wait"]
        )
        self.stdout.write(indented(envelope.document()))
        if envelope.error:
            raise CommandError(envelope.error.message)
