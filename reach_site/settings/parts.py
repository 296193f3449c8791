"""The gateway's own parts that are found by name."""

REACH_CONNECTORS = {
    "http": "registry.connectors.http.connector:HttpConnector",
    "graphql": "registry.connectors.graphql:GraphqlConnector",
    "sql": "registry.connectors.sql.connector:SqlConnector",
    "queue": "registry.connectors.queue.connector:QueueConnector",
    "command": "registry.connectors.command.connector:CommandConnector",
    "files": "registry.connectors.files.connector:FilesConnector",
    "agent": "executor.delegation.connector:AgentConnector",
    "grpc": "registry.connectors.grpc.connector:GrpcConnector",
    "mcp": "registry.connectors.mcp.connector:McpConnector",
}

# What beat runs, and every how many seconds. Each must be safe to run twice at once.
REACH_CHORES = {
    "audit.journal.drain": 0.5,
    "audit.integrity.requests.answer": 1,
    "audit.integrity.pruning.keep_retention": 60,
    "executor.plain.sweep": 1,
    "executor.durable.sweeping.sweep": 0.5,
    "executor.results.shelve": 1,
    "executor.breakers.half_open": 0.5,
    "executor.switches.suspend_runaways": 0.5,
    "executor.notices.post_webhooks": 1,
    "executor.notices.send_emails": 1,
    "executor.config.server_changes.reread_due": 1,
    "executor.model_rounds.sweep": 1,
    "executor.baselines.watching.watch": 60,
    "executor.cleanup.clean_up": 60,
}
