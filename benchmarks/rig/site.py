"""A gateway that this process can also configure, with a catalogue and a log that grow."""

import random
from functools import cached_property
from itertools import islice, product

from django.db import connection

from benchmarks import audit_log
from benchmarks.rig import processes
from benchmarks.rig.reach import tool
from registry.models import Tool
from tests.support.backend import Backend
from tests.support.gateway import Gateway
from tests.support.ops import Ops

# At scale 1. Each agent has a policy, with a rule for each of its tools.
TOOLS, AGENTS, RECORDS = 1000, 100, 5000
VERBS = "find list create update cancel approve export archive merge count".split()  # noqa: SIM905
THINGS = "order invoice ticket parcel contract refund quote lead asset shift".split()  # noqa: SIM905
SYSTEMS = [f"{a}{b}" for a, b in product(THINGS, VERBS)]


def catalogue_tool(number):
    system, thing, verb = SYSTEMS[number // 100], THINGS[number // 10 % 10], VERBS[number % 10]
    others = " and ".join(random.Random(number).sample(THINGS, 3))
    description = f"{verb.title()} one {thing} in {system}, with its {others}, by number {number}."
    return tool(f"shop.{system}.{verb}_{thing}", description=description, tags=[system, thing])


def catalogue(scale):
    tools = [catalogue_tool(number) for number in range(TOOLS * scale)]
    names, share = [f"agent_{number}" for number in range(AGENTS * scale)], TOOLS // AGENTS
    policies = [
        {
            "name": name,
            "principals": [f"agent:{name}"],
            "permissions": [
                {"resource": each["tool_id"], "rate_limit": "100/min"}
                for each in tools[number * share : (number + 1) * share]
            ],
        }
        for number, name in enumerate(names)
    ]
    return {"tools": tools, "agents": [{"name": name} for name in names], "policies": policies}


class Site:
    def __init__(self, stack):
        self.stack, self.gateway = stack, Gateway(REACH_WEB_PROCESSES="1")
        self.own(self.gateway).start()
        stack.callback(connection.close_pool)
        self.ops, self.backend = Ops(self.gateway), self.own(Backend())
        self.orders_url = stack.enter_context(processes.backend())
        self.ops.apply(connectors={"orders": {"type": "http", "base_url": self.orders_url}})
        self.tools = self.records = 0

    def own(self, server):
        self.stack.callback(server.stop)
        return server

    def caller(self, transport, **settings):
        """Adds a tool. Returns a function that calls it, and leaves the response unread."""
        tool_id = self.ops.tool(transport, **settings)
        return self.calling(self.ops.agent(tool_id), tool_id)

    def calling(self, agent, tool_id):
        def call(arguments=None, **options):
            path, body = f"/api/v1/tools/{tool_id}/call", {"arguments": arguments, **options}
            return self.gateway.http.post(path, json=body, headers=agent.headers)

        call.agent = agent
        return call

    @cached_property
    def shopper(self):
        """An agent that may use the whole catalogue."""
        return self.ops.agent("shop.*")

    def grow_catalogue(self, scale):
        if self.tools < TOOLS * scale:
            self.ops.apply(**catalogue(scale))
            self.tools = TOOLS * scale
        return f"{self.tools:,} tools"

    def grow_log(self, scale):
        self.grow_catalogue(scale)
        if missing := RECORDS * scale - self.records:
            tools = list(islice(Tool.objects.filter(connector="orders"), audit_log.TOOLS))
            audit_log.store(audit_log.entries(missing, 3600 * scale, tools))
            self.gateway.sql("ANALYZE")
            self.records += missing
        return f"{self.records:,} records"
