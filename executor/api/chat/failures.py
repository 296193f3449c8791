"""Errors in OpenAI's form."""

from dataclasses import dataclass

from django.http import HttpResponse

from executor.api.base import json_response
from executor.envelopes import failed
from executor.errors import Error
from reach_core.jsontext import Document

TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
FAILED_DEPENDENCY = 424


@dataclass(frozen=True)
class Failure:
    error: Error
    # The writes that the request had made before it failed.
    writes: list[Document]

    @property
    def status(self) -> int:
        # What the model refuses is the client's request, which it was sent almost as it came.
        return 400 if self.error.code == "backend_rejected" else self.error.kind.http_status

    def document(self) -> Document:
        error = self.error
        details = error.details if isinstance(error.details, dict) else {}
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        document: Document = {
            "message": error.message,
            "type": TYPES.get(self.status, usual),
            "param": details.get("param"),
            "code": details.get("code") or error.code,
        }
        # The usual hints are advice to a model about a tool.
        if error.hint != error.kind.hint and error.hint not in error.message:
            document["message"] += f" {error.hint}"
        if self.writes:
            made = ", ".join("{tool_id} ({status}, {call_id})".format(**w) for w in self.writes)
            document["message"] += f" These writes had already been made: {made}."
            document["writes"] = self.writes
        return document

    def response(self, marks_its_retries: bool) -> HttpResponse:
        """After a write, only a client whose retries can be told from new requests should retry."""
        status, headers = self.status, failed(self.error).http_headers
        if self.writes and (status == 429 or status >= 500):
            status = FAILED_DEPENDENCY
            should_retry = marks_its_retries and self.error.retryable
            headers["x-should-retry"] = "true" if should_retry else "false"
        return json_response({"error": self.document()}, status, headers)
