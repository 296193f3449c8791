"""Lists an agent's tools and calls one, with the official MCP client.

./reach up --demo
REACH_KEY=$(./reach key support_bot) .venv/bin/python examples/mcp_client.py
"""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL = os.environ.get("REACH_URL", "http://127.0.0.1:8080")
AUTHORIZATION = {"Authorization": f"Bearer {os.environ['REACH_KEY']}"}


async def main():
    async with (
        httpx2.AsyncClient(headers=AUTHORIZATION, timeout=60) as http,
        Client(streamable_http_client(f"{URL}/mcp", http_client=http)) as client,
    ):
        for tool in (await client.list_tools()).tools:
            print(tool.name, "reads" if tool.annotations.read_only_hint else "writes")

        result = await client.call_tool("order_query", {"order_no": "A1001"})
        print(result.structured_content["summary"])


asyncio.run(main())
