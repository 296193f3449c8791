"""The connector of type `agent`. It lives in the executor, since it needs the whole call."""

from django.conf import settings

from executor import snapshot, threads
from executor.attempts import running_call
from executor.calls import Call
from executor.delegation.a2a import A2aEndpoint
from executor.delegation.endpoints import Endpoint, Errand, NeedsInput
from executor.delegation.openai import OpenAiEndpoint
from executor.delegation.tokens import delegate
from executor.scrubbing import attachment_holds, scrub
from executor.snapshot import Snapshot
from policies.callers import token_for
from policies.models import Agent
from policies.specs import EndpointSpec
from reach_core.jsontext import Document, digest, dumps, loads
from reach_core.specs import Invalid, Name
from reach_core.stores import redis_client, redis_key
from registry.connectors import errors
from registry.connectors.base import Connection, Connector, Operation, Reply, Request, Traits
from registry.connectors.pool import needing_secrets

PROTOCOLS: dict[str, type[Endpoint]] = {"a2a": A2aEndpoint, "openai": OpenAiEndpoint}
DEFAULT_SECONDS = 300
PAUSED_TASK_SECONDS = 24 * 3600
MESSAGE_SCHEMA = {
    "type": "object",
    "properties": {
        "message": {
            "type": "string",
            "minLength": 1,
            "description": "What the agent is to do or answer, with all that it needs to know.",
        },
        "continues_call": {
            "type": "string",
            "description": "Only when the agent asked for more input: the id of that call.",
        },
    },
    "required": ["message"],
}


class AgentConnection(Connection):
    agent: Name
    """A registered agent that has an endpoint."""


class AgentOperation(AgentConnection, Operation):
    pass


class AgentConnector(Connector[AgentConnection, AgentOperation]):
    connection_spec = AgentConnection
    operation_spec = AgentOperation

    _current: Endpoint | None = None

    @classmethod
    def validate(cls, operation: AgentOperation) -> Traits:
        for key in ("auth", "tls"):
            if getattr(operation, key):
                raise Invalid.at((key,), f"Set {key} in the endpoint of {operation.agent}.")
        return Traits(input_schema=MESSAGE_SCHEMA, seconds=DEFAULT_SECONDS, async_modes=("sse",))

    def execute(self, operation: AgentOperation, request: Request) -> Reply:
        call, config = running_call.get(), snapshot.current()
        agent = self._agent(config)
        token = token_for(delegate(config, call, agent))
        endpoint = self._endpoint(config, agent)
        # An echoed token would let the caller act as the agent that it called.
        try:
            reply = self._ask(endpoint, self._errand(call, request, token), config, call)
        except errors.ConnectorError as failure:
            failure.details = scrub(failure.details, [token])
            raise
        if attachment_holds(reply.data, [token]):
            raise errors.Unreadable("The agent's attachment holds its own token.")
        reply.data = scrub(reply.data, [token])
        return reply

    def close(self) -> None:
        if self._current:
            self._current.client.close()

    def probe(self, deadline: float) -> str:
        config = snapshot.current()
        return self._endpoint(config, self._agent(config)).probe(deadline)

    def secrets(self) -> tuple[str, ...]:
        return self._current.auth.secrets() if self._current else ()

    def _ask(self, endpoint: Endpoint, errand: Errand, config: Snapshot, call: Call) -> Reply:
        try:
            with threads.standing_aside():
                return endpoint.ask(errand)
        except NeedsInput as paused:
            hint = "Call again, with what it asks for added to the arguments."
            tool = config.tools.get(call.tool_id)
            if tool and "continues_call" in tool.input_schema.get("properties", ()):
                key = self._task_key(call, call.id)
                redis_client().set(key, dumps(paused.task), ex=PAUSED_TASK_SECONDS)
                hint = f'Call again with your answer, and with continues_call: "{call.id}".'
            message = "The agent needs more input before it can go on."
            raise errors.Rejected(message, details=paused.question, hint=hint) from None

    def _errand(self, call: Call, request: Request, token: str) -> Errand:
        data = dict(request.arguments)
        message = data.pop("message") if isinstance(data.get("message"), str) else ""
        resumes: Document = {}
        if earlier := data.pop("continues_call", None):
            if not (found := redis_client().get(self._task_key(call, earlier))):
                hint = "Leave continues_call out, to start a new task."
                raise errors.BadArguments("No call of yours with this id awaits input.", hint=hint)
            resumes = loads(found)
        own = {"Reach-Delegation": token, "Reach-Gateway": settings.REACH_PUBLIC_URL}
        return Errand(request, {**request.headers, **own}, message, data, resumes)

    def _task_key(self, call: Call, call_id: str) -> str:
        """Only the agent and user that were asked a question can answer it."""
        about = (call.caller.agent_ref, call.caller.user, self.connection.agent, call_id)
        return redis_key(f"paused_task:{digest(*about)}")

    def _agent(self, config: Snapshot) -> Agent:
        agent = config.directory.agents.get(self.connection.agent)
        if agent is None or agent.profile.endpoint is None:
            raise errors.Misconfigured(f"There is no agent {self.connection.agent} to call.")
        return agent

    def _endpoint(self, config: Snapshot, agent: Agent) -> Endpoint:
        """Kept, with its connections, until the agent's endpoint or its credential changes."""
        written = agent.document_with_secrets()["endpoint"]
        spec, endpoint = EndpointSpec.read(config.backends.with_credential(written)), self._current
        if endpoint is None or endpoint.spec != spec:
            self.close()
            with needing_secrets():
                endpoint = PROTOCOLS[spec.protocol](
                    agent.name, spec, self.connection.max_reply_bytes
                )
            self._current = endpoint
        return endpoint
