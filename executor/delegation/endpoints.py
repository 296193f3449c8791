"""What the protocols for reaching an agent have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from policies.specs import EndpointSpec
from reach_core.jsontext import Document, Json, dumps, parse
from registry.auth import strategy_for
from registry.connectors.base import Reply, Request
from registry.connectors.errors import Failed
from registry.outbound import HttpClient


@dataclass(frozen=True)
class Errand:
    """One request to an agent."""

    request: Request
    headers: Mapping[str, str]
    message: str
    # The arguments besides the message.
    data: Document
    # The ids of the paused task that this answers.
    resumes: Document

    @property
    def text(self) -> str:
        """Everything, since many agents read only text."""
        data = dumps(self.data).decode() if self.data or not self.message else ""
        return "\n\n".join(filter(None, [self.message, data]))


class NeedsInput(Exception):
    """The agent has paused its task, to ask something."""

    def __init__(self, question: Json, task: Document) -> None:
        self.question, self.task = question, task


class Endpoint(ABC):
    def __init__(self, agent: str, spec: EndpointSpec, max_bytes: int) -> None:
        self.agent, self.spec = agent, spec
        self.auth = strategy_for(spec.auth, spec.tls)
        self.client = HttpClient(self.auth, spec.tls, max_bytes)

    @abstractmethod
    def ask(self, errand: Errand) -> Reply: ...

    @abstractmethod
    def probe(self, deadline: float) -> str: ...

    def exchange(
        self, url: str, headers: Mapping[str, str], body: Document | None, deadline: float
    ) -> Document:
        sent = {**headers, "Accept": "application/json"}
        if body is not None:
            sent["Content-Type"] = "application/json"
        method, content = ("GET", None) if body is None else ("POST", dumps(body))
        with self.client.request(
            method, url, headers=sent, body=content, deadline=deadline
        ) as response:
            response.raise_for_status()
            with suppress(ValueError):
                if isinstance(answer := parse(response.decode(response.read())), dict):
                    return answer
        raise self.not_understood()

    def not_understood(self) -> Failed:
        # Not Unreadable, which would count as a success: nothing says that the agent succeeded.
        return Failed(f"The agent's answer does not follow the {self.spec.protocol} protocol.")
