"""What MCP and chat share: the built-in tools, and a result in the form that a model reads."""
