"""A real MCP server, made with the official SDK. Run as a program, it serves stdio."""

import json
import os
import socket
import sys
import threading
import time

import anyio
import mcp_types as types
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

PAGE = 2
SEARCH = {
    "name": "search",
    "description": "Search the wiki.",
    "inputSchema": {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]},
    "annotations": {"readOnlyHint": True},
}
OTHERS = ("echo", "give", "hang", "die", "whoami")


class Wiki:
    def __init__(self):
        self.tools = [SEARCH, *({"name": n, "inputSchema": {"type": "object"}} for n in OTHERS)]
        self.calls = []
        self.server = Server("wiki", on_list_tools=self.list_tools, on_call_tool=self.call_tool)

    async def list_tools(self, context, parameters):
        start = int((parameters and parameters.cursor) or 0)
        more = start + PAGE < len(self.tools)
        page = [types.Tool.model_validate(tool) for tool in self.tools[start : start + PAGE]]
        return types.ListToolsResult(tools=page, next_cursor=str(start + PAGE) if more else None)

    async def call_tool(self, context, parameters):
        self.calls.append(parameters)
        data = parameters.arguments
        match parameters.name:
            case "give" if "size" in data:
                data = {"text": "x" * data["size"]}
            case "give":
                return types.CallToolResult.model_validate(data)
            case "hang":
                await anyio.sleep(60)
            case "freeze":
                time.sleep(60)
            case "die":
                os._exit(1)
            case "whoami":
                data = {"pid": os.getpid(), "environment": dict(os.environ)}
        return types.CallToolResult(content=[], structured_content=data)


class HttpWiki(Wiki):
    """`legacy` makes it a server of the revisions that begin with `initialize`."""

    def __init__(self, port=0, legacy=False, json_response=False):
        super().__init__()
        self.legacy, self.requests = legacy, []
        self.admits = lambda authorization: True
        self._app = self.server.streamable_http_app(json_response=json_response)
        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        config = uvicorn.Config(
            self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=0.1
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._uvicorn.started:
            time.sleep(0.01)

    def transport(self, tool, **settings):
        return {"type": "mcp", "url": self.url, "tool": tool, **settings}

    def stop(self):
        self._uvicorn.should_exit = True
        self._thread.join()

    async def _serve(self, scope, receive, send):
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            self.requests.append(headers | {"port": scope["client"][1]})
            is_too_new = self.legacy and headers.get("mcp-protocol-version", "") > "2026"
            if is_too_new or not self.admits(headers.get("authorization")):
                await send({"type": "http.response.start", "status": 400 if is_too_new else 401})
                return await send({"type": "http.response.body", "body": json.dumps({}).encode()})
        return await self._app(scope, receive, send)


async def serve_stdio():
    print("The wiki is starting, which is no JSON.", flush=True)
    server = Wiki().server
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    sys.exit(anyio.run(serve_stdio))
