"""What the gateway reads of a request. Everything else goes to the model as it came."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from executor.api.rest.shapes import TraceId, Wait
from executor.pipeline import DEFAULT_WAIT_SECONDS
from reach_core.jsontext import Document
from reach_core.specs import Spec


class Options(Spec):
    """The request's `reach` object."""

    tools: Literal["auto", "named"] = "named"
    """With auto, tools are also picked by a search for the user's last message."""
    max_tools: int = Field(8, ge=1, le=64)
    """How many tools the search picks."""
    max_rounds: int = Field(6, ge=1, le=30)
    """How often the model is asked."""
    wait: Wait = DEFAULT_WAIT_SECONDS
    """How many seconds to wait for one round's tool calls."""
    max_result_tokens: int | None = Field(None, ge=1)
    """Trim each result to about this many tokens."""
    trace_id: TraceId = ""
    """Exchanges and calls with the same id form one trace."""


class ModelRequest(Spec):
    model_config = ConfigDict(extra="ignore")

    model: str
    tools: Annotated[list[Document], Field(max_length=1000)] | None = None
    tool_choice: Any = None
    stream: Annotated[bool, Field(strict=True)] | None = None
    stream_options: Document | None = None
    reach: Options | None = None


class CompletionsRequest(ModelRequest):
    messages: list[Document] = Field(min_length=1)
    n: Literal[1] | None = None


class ResponsesRequest(ModelRequest):
    input: str | list[Document] = []
    previous_response_id: str | None = None
    include: list[str] | None = None
    store: bool | None = None
