"""Removes the oldest records once they are past the retention, and says so on the chain."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Min
from django.utils import timezone

from audit import chain, journal
from audit.entries import Entry
from audit.integrity import checkpoints, verifying
from audit.integrity.checkpoints import Checkpoint
from audit.models import Record
from reach_core import keys
from reach_core.jsontext import digest

logger = logging.getLogger(__name__)

BATCH = 20_000
# Each pruning leaves a record, so beat lets an hour's worth gather.
GATHERED = timedelta(hours=1)


class Broken(Exception):
    """What was to be pruned does not verify. It stays, as the evidence."""


def keep_retention() -> None:
    if not settings.REACH_AUDIT_RETENTION_DAYS:
        return
    cutoff = timezone.now() - timedelta(days=settings.REACH_AUDIT_RETENTION_DAYS)
    oldest = Record.objects.order_by("seq").values_list("at", flat=True).first()
    if oldest and oldest < cutoff - GATHERED:
        try:
            prune(cutoff)
        except Broken as broken:
            message = f"The log is not pruned, because it does not verify. {broken}"
            logger.error(message)
            # The same finding has the same id, and so makes one alert.
            alert = Entry(kind="alert", record_id=digest(message), details={"message": message})
            journal.append(alert)


def prune(before: datetime) -> int:
    """Remove the records up to the first that is not older than `before`. Returns how many."""
    removed = 0
    while batch := _prune_batch(before):
        removed += batch
    return removed


def _prune_batch(before: datetime) -> int:
    anchors = [*filter(None, [checkpoints.kept()])]
    with transaction.atomic(), connection.cursor() as cursor:
        # Pruners take turns. The drainer is held up only by the last few lines.
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('reach.pruning'))")
        start = verifying.beginning()
        batch = Record.objects.filter(seq__lte=start.seq + BATCH)
        if first_kept := batch.filter(at__gte=before).aggregate(seq=Min("seq"))["seq"]:
            batch = batch.filter(seq__lt=first_kept)
        if (last := batch.order_by("seq").last()) is None:
            return 0
        report = verifying.check(anchors, Checkpoint.of(last), whole=False)
        if report.problems:
            raise Broken(report.problems[0])
        cursor.execute("SET LOCAL reach.pruning = 'on'")
        cursor.execute(f"DELETE FROM {Record._meta.db_table} WHERE seq <= %s", [last.seq])
        head = chain.locked_head()
        previous = Checkpoint.of(head)
        seal = keys.seal(verifying.PRUNED, report.end.encode())
        details = {"through": last.seq, "removed": report.checked, "before": before, "seal": seal}
        chain.extend(head, [Entry(kind="prune", status="success", details=details)])
    checkpoints.advance(previous, Checkpoint.of(head))
    return report.checked
