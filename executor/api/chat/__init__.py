"""The OpenAI-compatible endpoints, in which the gateway runs the tools that a model calls."""
