"""The entry points for agents. Each parses, calls the pipeline, and formats."""
