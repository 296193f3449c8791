"""Sends a stored GraphQL operation, with the arguments as its variables."""

from graphql import GraphQLSyntaxError, language

from reach_core.jsontext import Document, Json, dumps, parse
from reach_core.specs import Invalid, Line
from registry.addresses import HttpUrl
from registry.connectors.base import Connection, Connector, Operation, Reply, Request, Traits
from registry.connectors.errors import ConnectorError, Failed, Rejected, Throttled, Unreadable
from registry.connectors.http.settings import PlainHeaderName, Text
from registry.outbound import HttpClient

SCALARS = {
    "Int": ["integer"],
    "Float": ["number"],
    "String": ["string"],
    "Boolean": ["boolean"],
    "ID": ["string", "integer"],
}
# Some servers send `data: null` with these, although they ran nothing.
NOT_RUN = ("GRAPHQL_PARSE_FAILED", "GRAPHQL_VALIDATION_FAILED")
# And some send no `data` with these, although they broke down half way.
BROKE_DOWN = ("INTERNAL_SERVER_ERROR", "INTERNAL_ERROR", "unexpected")
THROTTLED = ("THROTTLED", "RATE_LIMITED")
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/graphql-response+json, application/json",
}


class GraphqlConnection(Connection):
    url: HttpUrl
    """The endpoint, such as https://shop.internal/graphql."""
    headers: dict[PlainHeaderName, Text] = {}
    """Sent with every request. Secrets belong in auth."""


class GraphqlOperation(GraphqlConnection, Operation):
    query: str
    """A query or a mutation, with its fragments. Its $variables are the tool's arguments."""
    operation_name: Line | None = None
    """Which operation to run, if the text holds several."""


class GraphqlConnector(Connector[GraphqlConnection, GraphqlOperation]):
    connection_spec = GraphqlConnection
    operation_spec = GraphqlOperation

    @classmethod
    def validate(cls, operation: GraphqlOperation) -> Traits:
        chosen = _chosen(operation)
        if chosen.operation is language.OperationType.SUBSCRIPTION:
            raise Invalid.at(("query",), "A subscription cannot be a tool.")
        mutates = chosen.operation is language.OperationType.MUTATION
        variables = {node.variable.name.value: node for node in chosen.variable_definitions or ()}
        required = [
            name
            for name, node in variables.items()
            if isinstance(node.type, language.NonNullTypeNode) and node.default_value is None
        ]
        properties = {name: _schema(node.type) for name, node in variables.items()}
        return Traits(
            action="write" if mutates else "read",
            never_read="a mutation changes things" if mutates else "",
            input_schema={"type": "object", "properties": properties, "required": required},
            needs=tuple(required),
        )

    def connect(self) -> None:
        self.client = HttpClient(self.auth, self.connection.tls, self.connection.max_reply_bytes)

    def execute(self, operation: GraphqlOperation, request: Request) -> Reply:
        body = {"query": operation.query, "variables": request.arguments}
        if operation.operation_name:
            body["operationName"] = operation.operation_name
        return Reply(self._send(body, request))

    def close(self) -> None:
        self.client.close()

    def probe(self, deadline: float) -> str:
        request = Request(arguments={}, deadline=deadline, read_only=True)
        self._send({"query": "{ __typename }"}, request)
        return "The backend answered a GraphQL query."

    def _send(self, body: Document, request: Request) -> Json:
        with self.client.request(
            "POST",
            self.connection.url,
            headers={**HEADERS, **self.connection.headers, **request.headers},
            body=dumps(body),
            deadline=request.deadline,
        ) as response:
            response.raise_for_status()
            # Unlike other HTTP, a 200 says nothing: only the body tells whether a write happened.
            unreadable = Unreadable if request.read_only else Failed
            try:
                answer = parse(response.decode(response.read()))
            except Unreadable as error:
                raise unreadable(error.message, hint=error.hint) from None
            except ValueError:
                answer = None
        if isinstance(answer, dict) and answer.get("errors"):
            raise _failure(answer, request.read_only)
        if not isinstance(answer, dict) or not isinstance(answer.get("data"), dict):
            raise unreadable("The backend's reply is not a GraphQL response.")
        return answer["data"]


def _chosen(operation: GraphqlOperation) -> language.OperationDefinitionNode:
    try:
        definitions = language.parse(operation.query).definitions
    except GraphQLSyntaxError as error:
        line = error.locations[0].line if error.locations else 1
        raise Invalid.at(("query",), f"Line {line}: {error.message}") from None
    except RecursionError:
        raise Invalid.at(("query",), "This is nested too deeply.") from None
    found = [
        node
        for node in definitions
        if isinstance(node, language.OperationDefinitionNode)
        and operation.operation_name in (None, node.name and node.name.value)
    ]
    if len(found) != 1:
        message = "Give one query or mutation, or name one of several in operation_name."
        raise Invalid.at(("query",), message)
    return found[0]


def _schema(node: language.TypeNode, nullable: bool = True) -> Document:
    null = ["null"] if nullable else []
    if isinstance(node, language.NonNullTypeNode):
        return _schema(node.type, nullable=False)
    if isinstance(node, language.ListTypeNode):
        return {"type": ["array", *null] if nullable else "array", "items": _schema(node.type)}
    name = language.print_ast(node)
    if name not in SCALARS:
        return {"description": f"A GraphQL {name}."}
    types = [*SCALARS[name], *null]
    return {"type": types if len(types) > 1 else types[0]}


def _failure(answer: Document, read_only: bool) -> ConnectorError:
    listed = answer["errors"] if isinstance(answer["errors"], list) else [answer["errors"]]
    errors = [error if isinstance(error, dict) else {"message": error} for error in listed]
    codes = [_code(error) for error in errors]
    # Not the extensions, where servers put stack traces.
    told = [
        {"message": error.get("message"), "path": error.get("path"), "code": code}
        for error, code in zip(errors, codes, strict=True)
    ]
    details: Document = {
        "errors": [{key: value for key, value in e.items() if value} for e in told]
    }
    has_begun = "data" in answer or any("path" in error for error in errors)
    has_begun |= any(code in BROKE_DOWN for code in codes)
    if has_begun and not read_only and not all(code in NOT_RUN for code in codes):
        details["data"] = answer.get("data")
        return Failed("The mutation ran and reported errors.", details=details)
    kind = Throttled if all(code in THROTTLED for code in codes) else Rejected
    return kind("The backend answered with errors.", details=details)


def _code(error: Document) -> Json:
    extensions = error.get("extensions")
    return extensions.get("code") if isinstance(extensions, dict) else error.get("type")
