"""An envelope as a model reads it: the summary first, and nothing that it has no use for."""

from executor.envelopes import Envelope
from reach_core.jsontext import Document, Json

FOLLOW = "Tell the user its call_id. To learn how it ends, use reach_follow_call."
READ_ON = "To get what was cut, use reach_read_result."


def told(envelope: Envelope) -> Document:
    telling: Document = {"summary": envelope.summary, "status": envelope.status}
    if envelope.data is not None:
        telling["data"] = without_bytes(envelope.data)
    if error := envelope.error:
        telling["error"] = {"code": error.code, "hint": error.hint, "retryable": error.retryable}
        if error.details is not None:
            telling["error"]["details"] = error.details
    if envelope.truncated:
        telling |= {"truncated": envelope.truncated, "next": READ_ON}
    if is_open(envelope):
        telling["next"] = FOLLOW
    if envelope.call_id:
        telling["call_id"] = envelope.call_id
    return telling


def is_open(envelope: Envelope) -> bool:
    return envelope.status in ("pending", "awaiting_approval")


def attachments_in(data: Json) -> list[Document]:
    """A result is one attachment, or from an MCP server `parts` with several among them."""
    return [part["attachment"] for part in _parts(data) or [data] if _is_attachment(part)]


def without_bytes(data: Json) -> Json:
    """As text, an attachment's bytes would cost a model many tokens and tell it nothing."""
    if parts := _parts(data):
        return {"parts": [*map(without_bytes, parts)]}
    if not _is_attachment(data):
        return data
    return {"attachment": {k: v for k, v in data["attachment"].items() if k != "base64"}}


def _is_attachment(data: Json) -> bool:
    described = _only("attachment", data)
    return isinstance(described, dict) and described.keys() >= {"content_type", "size"}


def _parts(data: Json) -> list[Json]:
    parts = _only("parts", data)
    return parts if isinstance(parts, list) else []


def _only(key: str, data: Json) -> Json:
    return data.get(key) if isinstance(data, dict) and len(data) == 1 else None
