from reach_core.jsontext import Document
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.mcp.results import read_result
from registry.connectors.mcp.settings import McpConnection, McpOperation
from registry.host import check_when_saving


class McpConnector(Connector[McpConnection, McpOperation]):
    connection_spec = McpConnection
    operation_spec = McpOperation

    @classmethod
    def validate(cls, operation: McpOperation) -> Traits:
        return Traits()

    @classmethod
    def check_host(cls, operation: McpOperation) -> None:
        check_when_saving(operation.command, operation.folder)

    def connect(self) -> None:
        # The official client is large, and only a process that talks to a server needs it.
        from registry.connectors.mcp.sessions import Server

        self._server = Server(self.connection, self.auth)

    def execute(self, operation: McpOperation, request: Request) -> Reply:
        result = self._server.call(
            operation.tool, request.arguments, request.headers, request.deadline
        )
        return read_result(result, operation)

    def close(self) -> None:
        self._server.close()

    def probe(self, deadline: float) -> str:
        count = len(self.list_tools(deadline))
        return f"The server offers {count} {'tool' if count == 1 else 'tools'}."

    def list_tools(self, deadline: float) -> list[Document]:
        return self._server.tools(deadline)
