"""A record's number and hash, kept outside Postgres. The log must go on holding that record."""

import re
from typing import NamedTuple, Self

from audit.models import ChainHead, Record
from reach_core.stores import redis_client, redis_key

KEY = "audit:checkpoint"


class Checkpoint(NamedTuple):
    seq: int
    hash: bytes

    @classmethod
    def read(cls, text: str) -> Self:
        if found := re.fullmatch(r"([0-9]{1,18}):([0-9a-fA-F]{64})", text.strip()):
            return cls(int(found[1]), bytes.fromhex(found[2]))
        raise ValueError("A checkpoint is a record's number, a colon, and its hash of 64 digits.")

    @classmethod
    def of(cls, link: ChainHead | Record) -> Self:
        return cls(link.seq, bytes(link.hash))

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash.hex()}"


def head() -> Checkpoint | None:
    end = ChainHead.objects.filter(seq__gt=0).first()
    return Checkpoint.of(end) if end else None


def kept() -> Checkpoint | None:
    """The one that the drainer keeps in Redis."""
    text = redis_client().get(redis_key(KEY))
    return Checkpoint.read(text.decode()) if text else None


def advance(before: Checkpoint, after: Checkpoint) -> None:
    """It stays where it is once the log no longer holds it, or new records would hide a cut."""
    last = kept()
    if last in (None, before) or (last and last.seq < after.seq and _is_in_log(last)):
        redis_client().set(redis_key(KEY), str(after))


def forget() -> None:
    redis_client().delete(redis_key(KEY))


def _is_in_log(checkpoint: Checkpoint) -> bool:
    """Or has been pruned from it, which compares it first."""
    nearest = Record.objects.filter(seq__lte=checkpoint.seq).order_by("seq").last()
    return nearest is None or Checkpoint.of(nearest) == checkpoint
