"""MCP over Streamable HTTP, with no sessions: any process can answer any request."""
