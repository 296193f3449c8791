"""Reaches an agent by A2A 1.0, over its JSON-RPC or HTTP+JSON binding."""

import time
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urljoin, urlsplit

from executor.delegation.endpoints import Endpoint, Errand, NeedsInput
from reach_core.jsontext import Document, Json, digest
from reach_core.keys import new_id
from registry.connectors import errors
from registry.connectors.base import Reply
from registry.connectors.http.settings import join_url

VERSION = {"A2A-Version": "1.0"}
CARD_PATH = ".well-known/agent-card.json"
CARD_SECONDS = 60
FIRST_POLL_SECONDS = 0.02
MOST_POLL_SECONDS = 1.0
# Kept back from the deadline, to tell the agent to stop.
CANCEL_SECONDS = 0.25
UNDER_WAY = ("SUBMITTED", "WORKING", "UNSPECIFIED")
TASK_IDS = ("taskId", "contextId")
REST_PATHS = {"SendMessage": "message:send", "GetTask": "tasks/{}", "CancelTask": "tasks/{}:cancel"}
# The errors of JSON-RPC and A2A by which an agent turns a request down before starting on it.
REFUSALS = {-32700, -32600, -32601, -32602, -32001, -32002, -32003, -32004, -32005}
REFUSALS |= {-32007, -32008, -32009}


@dataclass(frozen=True)
class Interface:
    url: str
    binding: str = "JSONRPC"
    tenant: str = ""


class A2aEndpoint(Endpoint):
    _known: Interface | None = None
    _known_until = 0.0

    def ask(self, errand: Errand) -> Reply:
        interface = self._interface(errand.request.deadline)
        parts: list[Document] = [{"text": errand.text}]
        if errand.data:
            parts.append({"data": errand.data})
        message = {"messageId": errand.request.call_id, "role": "ROLE_USER", "parts": parts}
        message |= {key: errand.resumes[key] for key in TASK_IDS if errand.resumes.get(key)}
        # Having the task's id at once is what lets it be cancelled at the deadline.
        configuration = {"returnImmediately": True, "historyLength": 0}
        sent = {"message": message, "configuration": configuration}
        try:
            answer = self._rpc(
                interface, "SendMessage", sent, errand.headers, errand.request.deadline
            )
        except errors.ConnectorError:
            self._known = None
            raise
        match answer:
            case {"message": {"parts": list(said)}}:
                return reply_from(said)
            case {"task": {"id": str(), "status": dict()} as task}:
                return self._conclude(self._follow(interface, task, errand))
        raise self.not_understood()

    def probe(self, deadline: float) -> str:
        card = self._card(deadline)
        if card is None:
            return "The endpoint answers, but has no agent card. JSON-RPC will be sent to its URL."
        return f"The agent's card offers A2A 1.0 over {self._chosen(card).binding}."

    def _follow(self, interface: Interface, task: Document, errand: Errand) -> Document:
        """The agent has the message by now, so no failure here may pass for one that is unsent."""
        request, pause, told = errand.request, FIRST_POLL_SECONDS, None
        about, give_up_at = {"id": task["id"]}, request.deadline - CANCEL_SECONDS
        # A task that was just answered may still show its old question.
        while _state(task) in UNDER_WAY or _paused(task) == errand.resumes:
            is_news, told = task["status"] != told, task["status"]
            if is_news and not request.progress({"state": _state(task).lower()}):
                self._cancel(interface, about, errand)
                raise errors.Lost("The call was cancelled, and the agent was told to stop.")
            time.sleep(max(min(pause, give_up_at - time.time()), 0))
            pause = min(pause * 1.5, MOST_POLL_SECONDS)
            if time.time() >= give_up_at:
                self._cancel(interface, about, errand)
                raise errors.TimedOut("The agent did not finish in time, and was told to stop.")
            try:
                read = about | {"historyLength": 0}
                polled = self._rpc(interface, "GetTask", read, errand.headers, give_up_at)
            except (errors.Failed, errors.Unreachable, errors.Throttled):
                continue
            except errors.ConnectorError as failure:
                message = (
                    f"The agent took the task, which then could not be read. {failure.message}"
                )
                raise errors.Lost(message, details=failure.details) from None
            if not isinstance(polled.get("status"), dict):
                raise self.not_understood()
            task = task | polled
        return task

    def _conclude(self, task: Document) -> Reply:
        said = (task["status"].get("message") or {}).get("parts") or []
        words = reply_from(said).data
        match _state(task):
            case "COMPLETED":
                artifacts = task.get("artifacts") or []
                return reply_from([p for a in artifacts for p in a.get("parts") or []] or said)
            case "INPUT_REQUIRED":
                raise NeedsInput(words, _paused(task))
            case "AUTH_REQUIRED":
                message = "The agent has stopped for an authorisation that the gateway cannot give."
                raise errors.Rejected(message, details=words, hint="Tell the user what it needs.")
            case "REJECTED":
                raise errors.Rejected("The agent rejected the task.", details=words)
            case "FAILED":
                raise errors.Failed("The agent's task failed.", details=words)
            case "CANCELED":
                raise errors.Failed("The agent's task was cancelled.", details=words)
        raise self.not_understood()

    def _cancel(self, interface: Interface, about: Document, errand: Errand) -> None:
        # Even if this thread got its turn late, as the agent would otherwise work on for nobody.
        deadline = max(errand.request.deadline, time.time() + CANCEL_SECONDS)
        with suppress(errors.ConnectorError):
            self._rpc(interface, "CancelTask", about, errand.headers, deadline)

    def _rpc(
        self,
        interface: Interface,
        method: str,
        parameters: Document,
        headers: Mapping[str, str],
        deadline: float,
    ) -> Document:
        headers = {**headers, **VERSION}
        if interface.binding == "HTTP+JSON":
            path = REST_PATHS[method].format(quote(parameters.get("id", ""), safe=""))
            url = join_url(interface.url, f"{quote(interface.tenant, safe='')}/{path}")
            return self.exchange(
                url, headers, None if method == "GetTask" else parameters, deadline
            )
        parameters = parameters | ({"tenant": interface.tenant} if interface.tenant else {})
        body = {"jsonrpc": "2.0", "id": new_id(), "method": method, "params": parameters}
        match self.exchange(interface.url, headers, body, deadline):
            case {"result": dict(result)}:
                return result
            case {"error": {"code": int(code)} as reason}:
                kind = errors.Rejected if code in REFUSALS else errors.Failed
                raise kind(f"The agent answered with error {code}.", details=reason)
        raise self.not_understood()

    def _interface(self, deadline: float) -> Interface:
        known = self._known
        if known is None or time.time() > self._known_until:
            card = self._card(deadline)
            known = Interface(self.spec.url) if card is None else self._chosen(card)
            self._known, self._known_until = known, time.time() + CARD_SECONDS
        return known

    def _card(self, deadline: float) -> Document | None:
        url = self.spec.url
        url = url if urlsplit(url).path.endswith(".json") else join_url(url, CARD_PATH)
        try:
            return self.exchange(url, VERSION, None, deadline)
        except errors.ConnectorError as failure:
            if failure.status in (404, 405, 501):
                return None
            # Whatever went wrong, the message itself has not been sent.
            kind = errors.Unreachable if failure.backend_at_fault else errors.Misconfigured
            raise kind(f"The agent's card cannot be read. {failure.message}") from None

    def _chosen(self, card: Document) -> Interface:
        offers = card.get("supportedInterfaces")
        for offer in offers if isinstance(offers, list) else ():
            match offer:
                case {"url": str(url), "protocolBinding": "JSONRPC" | "HTTP+JSON" as binding}:
                    if str(offer.get("protocolVersion", "1")).startswith("1"):
                        tenant = str(offer.get("tenant") or "")
                        return Interface(_on_own_origin(self.spec.url, url), binding, tenant)
        raise errors.Misconfigured("The agent's card offers no A2A 1.0 over JSON-RPC or HTTP+JSON.")


def reply_from(parts: list[Document]) -> Reply:
    """Text alone is text, and one piece of data is that data. Anything else is listed."""
    if all("text" in part for part in parts):
        return Reply("\n".join(part["text"] for part in parts) or None)
    if len(parts) == 1 and "data" in parts[0]:
        return Reply(parts[0]["data"])
    return Reply({"parts": [_part(part) for part in parts]}, opaque=True)


def _part(part: Document) -> Json:
    if "raw" in part:
        return Reply.attachment(b64decode(part["raw"]), part.get("mediaType", "")).data
    return {key: value for key, value in part.items() if key != "metadata"}


def _on_own_origin(endpoint_url: str, offered_url: str) -> str:
    """A card chooses the path. Where the token and the credential go is for ops to say."""
    own, offered = urlsplit(endpoint_url), urlsplit(urljoin(endpoint_url, offered_url))
    return offered._replace(scheme=own.scheme, netloc=own.netloc).geturl()


def _state(task: Document) -> str:
    return str(task["status"].get("state", "UNSPECIFIED")).removeprefix("TASK_STATE_")


def _paused(task: Document) -> Document:
    return {"taskId": task["id"], "contextId": task.get("contextId"), "at": digest(task["status"])}
