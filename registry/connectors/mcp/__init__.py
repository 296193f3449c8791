"""Calls the tools of an MCP server through the official client, over Streamable HTTP or stdio."""
