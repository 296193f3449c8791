"""These tamper with a log of their own: temporary tables that hide the shared gateway's."""

import time
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from audit import journal
from audit.integrity import checkpoints, pruning, requests
from audit.integrity.verifying import verify
from audit.models import Record
from reach_core import keys
from tests.audit.support import call_entry, write
from tests.support.ops import unique

TABLES = ("audit_record", "audit_chainhead", "audit_unchained", "audit_rollup")
REWIND = """UPDATE audit_chainhead SET (seq, hash) =
    (SELECT seq, hash FROM audit_record ORDER BY seq DESC LIMIT 1)"""
COPY = """INSERT INTO audit_record SELECT (jsonb_populate_record(r, jsonb_build_object(
    'seq', {seq}, 'record_id', gen_random_uuid()))).* FROM audit_record r WHERE seq = 10"""


def sql(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def days_ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.fixture(autouse=True)
def log(gateway, settings):
    """Ten records, one for each of the last ten days."""
    settings.REACH_REDIS_PREFIX += unique() + ":"
    sql(*(f"CREATE TEMP TABLE {table} (LIKE {table} INCLUDING ALL)" for table in TABLES))
    write(call_entry(at=time.time() - (9.5 - day) * 86400) for day in range(10))
    yield
    sql("DISCARD TEMP")
    keys.derived.cache_clear()


def test_an_untouched_log_verifies_against_the_drainers_checkpoint():
    report = verify()
    assert (report.problems, report.checked, report.compared) == ([], 10, [10])


@pytest.mark.parametrize(
    "change",
    [
        *(f"\"{column}\" = 'x'" for column in ("kind", "agent", "user", "tool_id", "status")),
        *(f"{column} = 'x'" for column in ("call_id", "trace_id", "parent_id", "error_code")),
        *("tool_ref = 9", "duration_ms = 9", "body = '{ }'", "record_id = gen_random_uuid()"),
        *("at = at + interval '1 microsecond'", "hash = sha256('')"),
        *("at = 'infinity'", "at = '-infinity'", "at = '12000-01-01'"),
    ],
)
def test_an_edit_of_any_column_is_found(change):
    sql(f"UPDATE audit_record SET {change} WHERE seq = 4")
    assert verify().problems[0] == "Record 4 was edited or inserted."


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        ("DELETE FROM audit_record WHERE seq = 4", "Record 4 was removed."),
        ("DELETE FROM audit_record WHERE seq < 4", "Records 1 to 3 were removed."),
        ("DELETE FROM audit_record WHERE seq > 7", "it ends at record 7, and had reached 10"),
        (f"DELETE FROM audit_record WHERE seq > 7; {REWIND}", "it ends at record 7"),
        ("TRUNCATE audit_record, audit_chainhead", "it ends at record 0"),
        (COPY.format(seq=11), "Record 11 was edited or inserted."),
        (COPY.format(seq=99), "Records after 10 were inserted."),
        (COPY.format(seq=0), "Record 0 was inserted."),
    ],
)
def test_an_insertion_a_removal_or_a_cut_is_found(tampering, problem):
    sql(tampering)
    assert problem in " ".join(verify().problems)


def test_new_records_do_not_hide_a_cut():
    sql("DELETE FROM audit_record WHERE seq > 7", REWIND)
    for _ in range(6):
        write([call_entry()])
    assert verify().problems == ["Record 10 is not the one that was written."]


def test_a_kept_checkpoint_finds_a_cut_when_redis_has_lost_its_own():
    kept = checkpoints.head()
    assert not verify(kept).problems
    sql("DELETE FROM audit_record WHERE seq > 7", REWIND)
    checkpoints.forget()
    assert (verify().problems, verify().compared) == ([], [])
    assert "cut off" in verify(kept).problems[0]


@pytest.mark.parametrize("interruption", [SystemExit, OperationalError])
def test_a_verification_that_beat_did_not_finish_is_taken_up_again(monkeypatch, interruption):
    requests.ask("auditor", checkpoints.head())
    with monkeypatch.context() as patch, pytest.raises(interruption):
        patch.setattr(requests, "verify", Mock(side_effect=interruption))
        requests.answer()

    requests.answer()
    write([call_entry()])
    requests.answer()

    report = requests.latest().report
    assert (report.problems, report.checked) == ([], 10)


def test_records_under_a_retired_key_verify_while_it_is_listed(settings):
    retired, settings.SECRET_KEY = settings.SECRET_KEY, "n" * 40
    settings.SECRET_KEY_FALLBACKS = [retired]
    keys.derived.cache_clear()
    write([call_entry()])
    assert Record.objects.values("key_name").distinct().count() == 2
    assert not verify().problems
    settings.SECRET_KEY_FALLBACKS = []
    keys.derived.cache_clear()
    assert "REACH_OLD_SECRET_KEYS" in verify().problems[0]


@pytest.mark.parametrize(("days", "left"), [(0, 10), (30, 10), (4, 4)])
def test_records_are_kept_for_ever_unless_a_retention_is_set(settings, days, left):
    settings.REACH_AUDIT_RETENTION_DAYS = days
    pruning.keep_retention()
    assert Record.objects.filter(kind="call").count() == left
    assert not verify().problems


def test_the_chain_verifies_after_each_pruning_down_to_the_last_record(monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 4)
    early = checkpoints.Checkpoint.of(Record.objects.get(seq=2))
    assert pruning.prune(days_ago(4)) == 6
    report = verify(early)
    assert (report.problems, report.pruned_through, report.too_old) == ([], 6, [2])
    pruning.prune(timezone.now())
    write([call_entry()])
    report = verify()
    assert (report.problems, report.compared) == ([], [checkpoints.head().seq])
    assert Record.objects.filter(kind="call").count() == 1


def test_a_removal_just_after_what_was_pruned_is_found():
    pruning.prune(days_ago(4))
    sql("DELETE FROM audit_record WHERE seq = 7")
    assert verify().problems == ["Record 7 was removed."]


@pytest.mark.parametrize("removed", [1, 3, 6])
def test_pruning_does_not_hide_a_removal(settings, removed):
    settings.REACH_AUDIT_RETENTION_DAYS = 2
    sql(f"DELETE FROM audit_record WHERE seq = {removed}")
    for _ in range(2):
        pruning.keep_retention()
        journal.drain()
    assert verify().problems == [f"Record {removed} was removed."]
    assert f"{removed} was removed" in Record.objects.get(kind="alert").details["message"]


def test_a_forged_record_of_pruning_excuses_nothing():
    third = checkpoints.Checkpoint.of(Record.objects.get(seq=3))
    sql("DELETE FROM audit_record WHERE seq <= 3", COPY.format(seq=99))
    Record.objects.filter(seq=99).update(kind="prune", body=f'{{"through":3,"seal":"{third}"}}')
    with pytest.raises(pruning.Broken, match="Records 1 to 3 were removed"):
        pruning.prune(days_ago(2))
