import re
from urllib.parse import urljoin

from reach_core.specs import Invalid
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.errors import Lost, Misconfigured, Unreadable
from registry.connectors.http import jobs, requests
from registry.connectors.http.replies import read_reply
from registry.connectors.http.settings import (
    HttpConnection,
    HttpOperation,
    join_url,
)
from registry.credentials import HEADER_NAME
from registry.outbound import HttpClient
from registry.outbound.client import FRAMING_HEADERS

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class HttpConnector(Connector[HttpConnection, HttpOperation]):
    connection_spec = HttpConnection
    operation_spec = HttpOperation

    @classmethod
    def validate(cls, operation: HttpOperation) -> Traits:
        if operation.url and operation.path:
            raise Invalid.at(("path",), "Give a url or a path, not both.")
        if not operation.url and not operation.base_url:
            raise Invalid.at(("url",), "Give a url, or a path and a connector with a base_url.")
        _check_placing(operation)
        method = operation.method
        changes = method not in (*SAFE_METHODS, "POST")
        note = "A POST tool is a write. Set action: read if it changes nothing."
        return Traits(
            action="read" if method in SAFE_METHODS else "write",
            never_read=f"{method} changes things" if changes else "",
            action_note=note if method == "POST" else "",
            needs=operation.placeholders,
            async_modes=("callback", "poll", "sse"),
        )

    def connect(self) -> None:
        self.client = HttpClient(self.auth, self.connection.tls, self.connection.max_reply_bytes)

    def execute(self, operation: HttpOperation, request: Request) -> Reply:
        if request.job:
            url, headers = jobs.trusted(operation, request.job), operation.headers
            return self._send("GET", requests.HttpRequest(url, headers, None), request)
        built = requests.build(operation, request)
        if operation.async_ == "sse":
            built.headers.setdefault("Accept", "text/event-stream")
        reply = self._send(operation.method, built, request, streams=operation.async_ == "sse")
        if operation.async_:
            reply.location = jobs.status_url(operation, request, built.url, reply)
        return reply

    def _send(
        self, method: str, built: requests.HttpRequest, request: Request, streams: bool = False
    ) -> Reply:
        with self.client.request(
            method,
            built.url,
            headers=built.headers,
            body=built.body,
            deadline=request.deadline,
            is_write=not (request.read_only or request.job),
        ) as response:
            # See Other is how a backend says that a write is done, and where its result is.
            if response.status == 303:
                return Reply(location=response.headers.get("location"))
            response.raise_for_status()
            if streams and response.media_type == "text/event-stream":
                return jobs.follow_stream(response, request)
            try:
                reply = read_reply(response)
            except Lost:
                if request.read_only:
                    raise
                raise Unreadable("The backend's reply was cut off.") from None
            reply.unfinished = response.status == 202
            return reply

    def close(self) -> None:
        self.client.close()

    def probe(self, deadline: float) -> str:
        base_url, path = self.connection.base_url, self.connection.health_path
        # A tool's own URL could change something even with GET, so only its origin is asked.
        if own_url := getattr(self.connection, "url", None):
            base_url = base_url or urljoin(own_url, "/")
        if not base_url:
            raise Misconfigured("The connector has no base_url to probe.")
        url, headers = join_url(base_url, path) if path else base_url, self.connection.headers
        with self.client.request("GET", url, headers=headers, deadline=deadline) as response:
            # Many APIs have nothing at their base URL, which says nothing about their health.
            if path or response.status == 401 or response.status >= 500:
                response.raise_for_status()
            return f"The backend answered {response.status}."


def _check_placing(operation: HttpOperation) -> None:
    if operation.body and operation.body_argument:
        raise Invalid.at(("body_argument",), "Give a body or a body_argument, not both.")
    for argument, parameter in operation.parameters.items():
        name, location, fault = parameter.name or argument, parameter.location, ""
        if location == "path" and (parameter.name or argument not in operation.placeholders):
            fault = f"A path parameter has no other name, and needs {{{argument}}} in the path."
        elif location in ("header", "cookie") and not re.fullmatch(HEADER_NAME, name):
            fault = f"{name!r} is not a {location} name."
        elif location == "header" and name.lower() in FRAMING_HEADERS:
            fault = "The gateway sets this header itself."
        elif location == "body" and (operation.body or operation.body_argument):
            fault = "The whole body is already given."
        if fault:
            raise Invalid.at(("parameters", argument), fault)
