"""What a backend says about a long job, by callback, status URL or event stream."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Json
from reach_core.specs import Line, Spec, cel
from registry.connectors.errors import JobFailed

SUCCESS_WORDS = ("success", "successful", "succeeded", "complete", "completed", "done", "finished")
ERROR_WORDS = ("error", "failed", "failure", "cancelled", "canceled", "aborted")


class PollSpec(Spec):
    url: Line | None = None
    """The status URL or path, with {placeholders} from the first reply and the arguments.
    By default, that reply's Location header or status_url."""
    interval_seconds: float = Field(2, gt=0, le=3600)
    status: Annotated[str, cel("reply")] | None = None
    """A CEL expression that gives running, success or error. By default reply.status."""


class Report(NamedTuple):
    status: Literal["running", "success", "error"]
    data: Json
    # As in a Reply.
    opaque: bool = False

    def failure(self) -> JobFailed:
        hint = "Part of the job may have been done. Check before starting it again."
        return JobFailed("The backend says that the job failed.", details=self.data, hint=hint)


def read_report(said: Json, otherwise: str = "running", source: str | None = None) -> Report:
    """`otherwise` is the status of something that states none."""
    fields = said if isinstance(said, dict) else {}
    word = fields.get("status", fields.get("state", otherwise))
    if source:
        try:
            word = expression(source, "reply").value({"reply": said})
        except ExpressionError:
            word = "running"
    data = fields.get("data", None if fields.keys() == {"status"} else said)
    if str(word).lower() in SUCCESS_WORDS:
        return Report("success", data)
    return Report("error" if str(word).lower() in ERROR_WORDS else "running", data)
