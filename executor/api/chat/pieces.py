"""Puts together what a model streams in pieces."""

from collections.abc import Collection

from executor.scrubbing import scrub
from reach_core.jsontext import Document, Json

# Some servers repeat these in every piece.
SAID_ONCE = ("role", "id", "type", "name")


class StreamScrubber:
    """Holds back the end of a text while it may be the start of a secret."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = [secret for secret in secrets if secret]
        self._held = ""

    def let_through(self, piece: str) -> str:
        text: str = scrub(self._held + piece, self._secrets) if self._held else piece
        safe = min((_start_of(secret, text) for secret in self._secrets), default=len(text))
        self._held = text[safe:]
        return text[:safe]

    def rest(self) -> str:
        held, self._held = self._held, ""
        return held


class StreamedMessage:
    """A Chat Completions message, from its deltas."""

    def __init__(self) -> None:
        self._message: Document = {}
        self._calls: list[Document] = []
        self._at_index: dict[str, Document] = {}
        self._with_id: dict[tuple[str, str], Document] = {}

    def add(self, delta: Document) -> None:
        _merge(self._message, {key: part for key, part in delta.items() if key != "tool_calls"})
        for piece in delta.get("tool_calls") or ():
            stated = {key: part for key, part in piece.items() if key != "index"}
            _merge(self._call_of(piece), stated)

    def message(self) -> Document:
        message: Document = {"content": None, **_joined(self._message), "role": "assistant"}
        return message | ({"tool_calls": [*map(_joined, self._calls)]} if self._calls else {})

    def _call_of(self, piece: Document) -> Document:
        """Some servers give every call index 0, some no index, and some leave out the ids."""
        index, call_id = str(piece.get("index")), piece.get("id")
        call = self._at_index.get(index)
        if piece.get("index") is None and self._calls:
            named = (each for each in self._calls if call_id and each.get("id") == call_id)
            call = next(named, self._calls[-1])
        if call_id and call and call.get("id", call_id) != call_id:
            call = self._with_id.get((index, call_id))
        if call is None:
            self._calls.append(call := {})
        self._at_index[index] = self._with_id[index, call_id or ""] = call
        return call


class _Text(list[str]):
    """Joined once, at the end: adding to a long string for every token is quadratic."""


def _merge(whole: Document, piece: Document) -> None:
    for key, part in piece.items():
        known = whole.get(key)
        if key in SAID_ONCE:
            if part and part != known:
                whole[key] = (known or "") + part if key == "name" else part
        elif isinstance(part, str):
            whole[key] = known if isinstance(known, _Text) else _Text()
            whole[key].append(part)
        elif isinstance(part, dict) and isinstance(known, dict | None):
            whole[key] = known or {}
            _merge(whole[key], part)
        elif isinstance(part, list) and isinstance(known, list):
            known.extend(part)
        elif part is not None:
            whole[key] = part


def _joined(part: Json) -> Json:
    if isinstance(part, dict):
        return {key: _joined(inner) for key, inner in part.items()}
    return "".join(part) if isinstance(part, _Text) else part


def _start_of(secret: str, text: str) -> int:
    """Where the longest end of the text that begins the secret starts."""
    start = text.find(secret[0], max(len(text) - len(secret), 0))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[0], start + 1)
    return len(text) if start < 0 else start
