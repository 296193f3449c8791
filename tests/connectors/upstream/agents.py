"""Agents for the tests: each is a real HTTP server, with a function for a mind."""

from tests.support.backend import Backend
from tests.support.gateway import Agent
from tests.support.ops import unique

CARD = "/.well-known/agent-card.json"


def card(url, binding="JSONRPC", **more):
    offer = {"url": url, "protocolBinding": binding, "protocolVersion": "1.0", **more}
    return {"name": "An agent", "supportedInterfaces": [offer]}


def said(*parts):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"messageId": unique("m"), "role": "ROLE_AGENT", "parts": parts}


def task(state, words=None, artifact=None):
    status = {"state": f"TASK_STATE_{state}"} | ({"message": said(words)} if words else {})
    artifacts = [{"artifactId": "a", "parts": said(*artifact)["parts"]}] if artifact else []
    return {"id": "task/1", "contextId": "talk-1", "status": status, "artifacts": artifacts}


def result(value):
    return lambda request: {"jsonrpc": "2.0", "id": request.json["id"], "result": value}


def completion(content, **choice):
    return {"choices": [{"message": {"role": "assistant", "content": content}, **choice}]}


class Callee:
    """A registered agent with an endpoint, and the tool that calls it."""

    def __init__(self, ops, protocol="a2a", endpoint=None, tool=None, **settings):
        self.ops, self.server, self.name = ops, Backend(), unique("callee")
        self.path = "/rpc" if protocol == "a2a" else "/v1/chat/completions"
        self.server.on(CARD, card(self.server.url + self.path))
        url = self.server.url + ("" if protocol == "a2a" else "/v1")
        self.endpoint = {"protocol": protocol, "url": url, **(endpoint or {})}
        ops.apply(agents=[{"name": self.name, "endpoint": self.endpoint, **settings}])
        self.tool = ops.tool({"type": "agent", "agent": self.name}, **(tool or {}))

    @property
    def asked(self):
        return [request for request in self.server.received if request.path == self.path]

    def answers(self, *answers):
        self.server.on(self.path, *answers)

    def thinks(self, mind, *permissions):
        """`mind` gets the agent as it calls back with its token, and returns the answer's data."""

        def answer(request):
            me = Agent(self.ops.gateway, self.name, request.headers["Reach-Delegation"])
            return result({"message": said({"data": mind(me)})})(request)

        self.ops.permit(self, *permissions)
        self.answers(answer)
        return self
