"""The yardstick in its fastest mode, stateless with JSON replies. It has its own environment."""

import json
import os

from fastmcp import FastMCP

server = FastMCP.from_openapi(json.loads(os.environ["DESCRIPTION"]))
app = server.http_app(stateless_http=True, json_response=True)
