"""JSON Schema: checking a schema when it is saved, and arguments against it."""
