"""A backend's HTTP response, read within a limit."""

import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from reach_core.jsontext import Json, parse
from registry.connectors.errors import ConnectorError, Failed, Rejected, Throttled, Unreadable

INFLATED_BYTES = 2**18
ERROR_BYTES = 2**16
CHARSET = re.compile(r'charset="?([\w-]+)', re.I)


@dataclass(slots=True)
class Response:
    status: int
    # Names in lower case.
    headers: dict[str, str]
    raw: Iterable[bytes]
    max_bytes: int

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives, decompressed."""
        compressed = self.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
        size = 0
        for chunk in _inflate(self.raw) if compressed else self.raw:
            size += len(chunk)
            if size > self.max_bytes:
                raise Unreadable(
                    f"The backend's reply is over the limit of {self.max_bytes} bytes.",
                    hint="Ask for less, with a narrower filter or a smaller page.",
                )
            yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def decode(self, content: bytes) -> str:
        declared = CHARSET.search(self.headers.get("content-type", ""))
        try:
            text = content.decode(declared[1] if declared else "utf-8", "replace")
        except (LookupError, UnicodeError):
            raise Unreadable("The backend's reply names an unknown character set.") from None
        return text.removeprefix("\ufeff")

    def events(self) -> Iterator[tuple[str, str]]:
        """The name and data of each server-sent event."""
        name, data, unfinished = "", [], bytearray()
        for chunk in self.chunks():
            unfinished += chunk
            if b"\n" not in chunk:
                continue
            *lines, unfinished = unfinished.split(b"\n")
            for line in lines:
                text = line.decode("utf-8-sig", "replace").removesuffix("\r")
                key, _, value = text.partition(":")
                if key == "data":
                    data.append(value.removeprefix(" "))
                elif key == "event":
                    name = value.strip()
                elif not text:
                    if data:
                        yield name or "message", "\n".join(data)
                    name, data = "", []

    def raise_for_status(self) -> None:
        if 200 <= self.status < 300:
            return
        kind = Throttled if self.status == 429 else Rejected if self.status // 100 == 4 else Failed
        message = f"The backend answered {self.status}."
        raise kind(message, status=self.status, details=self._reason(), retry_after=self._pause())

    def _reason(self) -> Json:
        self.max_bytes, text = ERROR_BYTES, None
        with suppress(ConnectorError, ValueError):
            text = self.decode(self.read())
            return parse(text)
        return text or None

    def _pause(self) -> float | None:
        asked = self.headers.get("retry-after", "")
        if re.fullmatch(r"\d{1,9}(\.\d+)?", asked):
            return float(asked)
        with suppress(ValueError):
            return max(parsedate_to_datetime(asked).timestamp() - time.time(), 0)
        return None


def _inflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """In bounded steps, since a few bytes can inflate to gigabytes."""
    inflater, started = zlib.decompressobj(zlib.MAX_WBITS | 32), False
    try:
        for chunk in chunks:
            while chunk:
                if inflater.eof:
                    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
                started = True
                yield inflater.decompress(chunk, INFLATED_BYTES)
                chunk = inflater.unconsumed_tail or inflater.unused_data
        yield inflater.flush()
    except zlib.error:
        raise Unreadable("The backend's compressed reply is damaged.") from None
    if started and not inflater.eof:
        raise Unreadable("The backend's compressed reply was cut off.")
