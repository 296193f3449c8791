"""Tools and language models, as they are written."""

from typing import Annotated, Any, Literal

from pydantic import Field

from reach_core.jsontext import Document
from reach_core.specs import Cel, Line, Lines, Name, Spec, lower_case, one_or_many
from registry.addresses import HttpUrl
from registry.connectors.base import Action
from registry.credentials import CredentialSpec, HeaderName, TlsSpec


class IdempotencySpec(Spec):
    type: Annotated[Literal["header"], lower_case] = "header"
    key: HeaderName = "Idempotency-Key"
    """The header that is read from the caller and sent on to the backend."""
    source: Annotated[Literal["header", "request_id"], lower_case] = "header"
    """With request_id, the caller's X-Request-ID serves when the header is absent."""
    required: bool = False
    """Refuse a call that has no key."""
    backend_honours: bool = False
    """The backend runs each key once, so a write that may have happened can be sent again."""


class CallableSpec(Spec):
    """What tools and workflows have in common."""

    tool_id: Name
    name: Line | None = None
    """A title for people."""
    description: str = Field("", max_length=20_000)
    """Tells a model what the tool does and when to use it."""
    resource: Line | None = None
    """What policies match, besides the tool_id, such as crm://order/detail."""
    action: Annotated[Action, lower_case] | None = None
    """By default read for GET and for SQL that only reads, else write."""
    tags: Lines = []
    visibility: Annotated[Literal["public", "private"], lower_case] = "public"
    """A private tool is left out of lists and search, and can be called by name."""
    input_schema: Document | None = None
    """The JSON Schema of the arguments."""
    output_schema: Document | None = None
    """The JSON Schema of the result. It guides trimming, and is not enforced."""
    examples: list[Document] = []
    """Arguments that work, shown to the model."""
    inject: dict[str, Cel] = {}
    """Arguments that the gateway sets, in CEL. A model can neither see nor give them."""
    summary: str | None = Field(None, max_length=1000)
    """One line, with {placeholders} from the arguments and the filtered result."""
    summary_model: Line | None = None
    """A small model that summarises a result too large for the budget. Otherwise it is trimmed."""
    hints: dict[str, str] = {}
    """What the model should do next, by the backend's status or by error code."""
    expected_latency_ms: int | None = Field(None, gt=0)
    """The deadline derives from it, unless timeout_seconds is set."""
    timeout_seconds: float | None = Field(None, gt=0, le=90 * 86400)
    """The deadline of a whole call. It takes the place of the transport's."""
    idempotency: IdempotencySpec | None = None
    lock: Cel | None = None
    """Writes whose CEL lock is equal take turns. By default the resource; false for none."""
    approval_seconds: float = Field(86400, gt=0, le=90 * 86400)
    """How long a call may wait for approval."""


class ToolSpec(CallableSpec):
    lane: Annotated[Literal["worker", "inline"], lower_case] = "worker"
    """An inline read runs in the web process, which is faster."""
    worker_queue: Name = "calls"
    """The Celery queue, for workers in one network zone."""
    safe_to_retry: Annotated[list[Annotated[int, Field(ge=100, le=599)]], one_or_many] = []
    """Statuses by which this backend means that nothing happened."""
    transport: dict[str, Any]
    """A connector's name and the tool's own settings, or a type and all of them."""


class LanguageModelSpec(Spec):
    base_url: HttpUrl
    """An OpenAI-compatible API, such as https://llm.internal/v1."""
    model: Line | None = None
    """The model's name at that API, if it differs from its name here."""
    auth: CredentialSpec | None = None
    """A credential's name, or the credential itself."""
    tls: TlsSpec | None = None
    """A private certificate authority, and a client certificate."""
    timeout_seconds: float = Field(300, gt=0, le=3600)
    """The deadline of one round."""
    shared_ids: Lines = []
    """The files, vector stores and prompts at the provider that every agent may name, by id."""
