"""Walks the chain, and says where it is not as it was written."""

import hmac
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from cryptography.fernet import InvalidToken
from django.db import connection, transaction
from django.db.models.functions import Greatest, Least
from django.utils.translation import gettext as _

from audit import chain
from audit.integrity import checkpoints
from audit.integrity.checkpoints import Checkpoint
from audit.models import Record
from reach_core import keys

BATCH = 2000
MOST_PROBLEMS = 100
ORIGIN = Checkpoint(0, b"")
PRUNED = "end of the pruned records"
# A time that was edited to one that Python cannot hold must be reported, not stop the reading.
READABLE_TIME = Least(
    Greatest("at", datetime(2, 1, 1, tzinfo=UTC)), datetime(9999, 1, 1, tzinfo=UTC)
)


class Report(msgspec.Struct):
    checked: int = 0
    # Records up to this number were removed by retention.
    pruned_through: int = 0
    problems: list[str] = []
    # The checkpoints that the log was held against, and those from before what is left of it.
    compared: list[int] = []
    too_old: list[int] = []
    # The last record that was checked, as a checkpoint.
    end: str = ""


def verify(*given: Checkpoint) -> Report:
    # Read before the snapshot is taken, so that it cannot be ahead of it.
    anchors = [*given, *filter(None, [checkpoints.kept()])]
    with _snapshot():
        return check(anchors, checkpoints.head() or ORIGIN)


def check(anchors: list[Checkpoint], end: Checkpoint, *, whole: bool = True) -> Report:
    """From the first record to `end`. If that is the `whole` log, nothing may lie beyond it."""
    last = beginning()
    report = Report(pruned_through=last.seq)
    due = {anchor for anchor in anchors if anchor.seq >= last.seq}
    report.too_old = sorted(anchor.seq for anchor in set(anchors) - due)
    report.compared = sorted({anchor.seq for anchor in due})
    unmet = {*due, end} - {last}
    for *content, stored in _rows(None if whole else end.seq):
        this = Checkpoint(content[0], bytes(stored))
        report.checked += 1
        if problem := _fault(last, this, content):
            report.problems.append(problem)
            if len(report.problems) >= MOST_PROBLEMS:
                return report
        unmet.discard(this)
        last = max(last, this)
    report.end = str(last) if last.seq else ""
    report.problems += _unmet(sorted(unmet), last, whole)
    if last.seq > end.seq:
        report.problems.append(_("Records after %d were inserted.") % end.seq)
    return report


def beginning() -> Checkpoint:
    """What the first record follows. Only the gateway's own seal can say that it was pruned."""
    found = [ORIGIN]
    # More than the newest, in case a clock was set back.
    for pruning in Record.objects.filter(kind="prune").defer("at").order_by("-at")[:50]:
        with suppress(InvalidToken, ValueError, LookupError, TypeError, AttributeError):
            found.append(Checkpoint.read(keys.unseal(PRUNED, pruning.details["seal"]).decode()))
    return max(found)


def _fault(last: Checkpoint, this: Checkpoint, content: list[Any]) -> str | None:
    if this.seq <= last.seq:
        return _("Record %d was inserted.") % this.seq
    if this.seq == last.seq + 2:
        return _("Record %d was removed.") % (this.seq - 1)
    if this.seq > last.seq + 2:
        gap = {"first": last.seq + 1, "last": this.seq - 1}
        return _("Records %(first)d to %(last)d were removed.") % gap
    key = keys.derived(chain.KEY_PURPOSE).get(content[-1])
    if key is None:
        return _(
            "Record %(seq)d names an unknown key, %(key)r. If the secret has changed, "
            "put the old one in REACH_OLD_SECRET_KEYS."
        ) % {"seq": this.seq, "key": content[-1][:16]}
    if not hmac.compare_digest(chain.link(key, last.hash, content), this.hash):
        return _("Record %d was edited or inserted.") % this.seq
    return None


def _unmet(anchors: Iterable[Checkpoint], last: Checkpoint, whole: bool) -> list[str]:
    problems = {}
    for anchor in anchors:
        numbers = {"seq": anchor.seq, "last": last.seq}
        if anchor.seq <= last.seq:
            problems[anchor.seq] = _("Record %(seq)d is not the one that was written.") % numbers
        elif whole:
            cut = _("The log was cut off: it ends at record %(last)d, and had reached %(seq)d.")
            problems[last.seq + 1] = cut % numbers
    return list(problems.values())


def _rows(through: int | None) -> Iterator[tuple[Any, ...]]:
    records = Record.objects.all() if through is None else Record.objects.filter(seq__lte=through)
    columns = (READABLE_TIME if column == "at" else column for column in chain.CONTENT)
    return records.order_by("seq").values_list(*columns, "hash").iterator(BATCH)


@contextmanager
def _snapshot() -> Iterator[None]:
    """Records that are added or pruned meanwhile must not look like tampering."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield
