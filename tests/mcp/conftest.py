import asyncio
import json
from functools import partial

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

MODERN = "2026-07-28"


class Official:
    """The official client, with a fresh connection for each request."""

    def __init__(self, mode, agent, query=""):
        self.mode, self.agent, self.url = mode, agent, f"{agent.gateway.url}/mcp{query}"

    def tools(self):
        return {tool.name: tool for tool in self.do(lambda client: client.list_tools()).tools}

    def call(self, name, arguments=None, **options):
        return self.do(lambda client: client.call_tool(name, arguments, **options))

    def do(self, action):
        async def connected():
            settings = {"headers": self.agent.headers, "trust_env": False}
            async with (
                httpx2.AsyncClient(**settings, timeout=60) as http,
                Client(
                    streamable_http_client(self.url, http_client=http), mode=self.mode
                ) as client,
            ):
                # Raised inside the client's task groups, it would come out wrapped.
                return (await asyncio.gather(action(client), return_exceptions=True))[0]

        if isinstance(result := asyncio.run(connected()), Exception):
            raise result
        return result


@pytest.fixture(params=["auto", "legacy"])
def connect(request):
    return partial(Official, request.param)


def told(result):
    return json.loads(result.content[0].text)
