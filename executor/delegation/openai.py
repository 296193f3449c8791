"""Reaches an agent that answers chat completions."""

from executor.delegation.endpoints import Endpoint, Errand
from registry.connectors.base import Reply
from registry.connectors.errors import Failed
from registry.connectors.http.settings import join_url


class OpenAiEndpoint(Endpoint):
    def ask(self, errand: Errand) -> Reply:
        body = {
            "model": self.spec.model or self.agent,
            "messages": [{"role": "user", "content": errand.text}],
        }
        url = self._url("chat/completions")
        match self.exchange(url, errand.headers, body, errand.request.deadline):
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                pass
            case {"error": reason}:
                raise Failed("The agent failed.", details=reason)
            case _:
                raise self.not_understood()
        if message.get("tool_calls"):
            raise Failed("The agent asked for tools to be run. It must call them itself.")
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            raise Failed("The agent declined to answer.", details=message.get("refusal"))
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        return Reply(content, more=choice.get("finish_reason") == "length")

    def probe(self, deadline: float) -> str:
        with self.client.request("GET", self._url("models"), deadline=deadline) as response:
            # An agent need not list models, and asking it a question could change something.
            if response.status not in (404, 405, 501):
                response.raise_for_status()
            return f"The agent's endpoint answered {response.status}."

    def _url(self, path: str) -> str:
        base, mark, query = self.spec.url.partition("?")
        return join_url(base.rstrip("/").removesuffix("/chat/completions") + mark + query, path)
