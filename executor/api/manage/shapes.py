"""The bodies and queries of the management API."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from executor.durable.approvals import MOST_REASON_CHARACTERS
from executor.switches import MOST_AUDIT_ONLY_SECONDS
from reach_core.specs import Line, Spec, lower_case

Words = Annotated[str, Field(max_length=MOST_REASON_CHARACTERS)]


class PageQuery(Spec):
    limit: int = Field(100, ge=1, le=1000)
    after: Line | None = None
    """Where the page starts. Take it from the page before's `next`."""


class EntriesQuery(PageQuery):
    q: Line | None = None
    """Only entries whose name contains this."""


class SaveQuery(Spec):
    dry_run: bool = False
    """Save nothing, and answer with what would change, for recent calls too."""


class CallerQuery(PageQuery):
    agent: Line | None = None
    user: Line | None = None
    tool: Line | None = None
    """A tool_id."""
    tool_id: Line | None = None
    """The same as tool."""

    def columns(self) -> dict[str, str]:
        wanted = {"agent": self.agent, "user": self.user, "tool_id": self.tool or self.tool_id}
        return {column: value for column, value in wanted.items() if value}


class CallsQuery(CallerQuery):
    status: (
        Annotated[
            Literal[
                "success",
                "error",
                "denied",
                "timeout",
                "cancelled",
                "unknown",
                "pending",
                "awaiting_approval",
                "unresolved",
            ],
            lower_case,
        ]
        | None
    ) = None
    """unresolved: the unknown writes of which nobody has yet recorded what happened."""
    trace_id: Line | None = None

    def columns(self) -> dict[str, str]:
        return super().columns() | ({"trace_id": self.trace_id} if self.trace_id else {})


class KeyRequest(Spec):
    expires_at: AwareDatetime | None = None


class AuditOnlyRequest(Spec):
    seconds: float = Field(ge=0, le=MOST_AUDIT_ONLY_SECONDS)
    """For how long the agent's rules are only recorded. 0 enforces them again."""


class VerdictRequest(Spec):
    reason: Words = ""
    """The agent is told the reason for a rejection."""


class ResolutionRequest(Spec):
    happened: bool
    """Whether the write took effect."""
    note: Words = ""


class ManagedItem(Spec):
    """An entry as `reach apply` takes it, or a record as the audit log has it."""

    model_config = ConfigDict(extra="allow")


class ManagedPage(Spec):
    results: list[dict[str, Any]]
    next: str | None


class EntriesPage(ManagedPage):
    count: int
    """How many entries match, on all pages."""


class Place(Spec):
    place: str
    message: str


class FailureReason(Spec):
    code: str
    message: str
    details: list[Place] | None


class Failure(Spec):
    error: FailureReason
