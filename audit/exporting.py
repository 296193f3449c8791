"""The log as JSON Lines or CSV, in the order of the chain, a batch at a time."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator

from django.db.models import Max, QuerySet

from audit.models import Record
from reach_core.jsontext import Document, Json, as_text, dumps
from reach_core.stores import release_database
from reach_core.words import storable

BATCH = 1000
COLUMNS = (
    *("seq", "record_id", "kind", "at", "call_id", "trace_id", "parent_id", "agent", "user"),
    *("tool_id", "tool_ref", "status", "error_code", "duration_ms"),
)
# These details have a column of their own in CSV. The others share the last.
CSV_DETAILS = ("decision", "rules", "arguments", "arguments_hash", "result", "removed_fields")
CSV_COLUMNS = (*COLUMNS, *CSV_DETAILS, "attempts", "timings", "key_name", "hash")
CONTENT_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}


def document(record: Record) -> Document:
    """A record with its details at the top level, where none can stand in for a column."""
    columns = {column: getattr(record, column) for column in COLUMNS}
    columns |= {"record_id": record.record_id.hex, "at": record.at.isoformat("T", "microseconds")}
    columns |= {column: columns[column] or None for column in ("parent_id", "user")}
    seal = {"key_name": record.key_name, "hash": bytes(record.hash).hex()}
    return columns | record.details | columns | seal


def export(records: QuerySet[Record], file_format: str) -> Iterator[bytes]:
    if file_format == "csv":
        # Without the mark, spreadsheets misread UTF-8.
        yield codecs.BOM_UTF8 + _csv([[*CSV_COLUMNS, "details"]])
    for batch in _batches(records):
        documents = map(document, batch)
        if file_format == "csv":
            yield _csv(map(_row, documents))
        else:
            yield b"".join(dumps(each) + b"\n" for each in documents)


def cell(value: Json) -> str:
    """A leading apostrophe keeps a spreadsheet from making a formula or a number of text."""
    text = "" if value is None else storable(as_text(value))
    start = text.lstrip()[:1]
    is_formula = start in tuple("=+-@＝＋－＠") or text.startswith(("\t", "\r", "'"))
    is_number = text.replace(".", "").replace("e", "").isdecimal() and start != "e"
    loses_digits = is_number and (isinstance(value, str) or len(text) > 15)
    return f"'{text}" if is_formula or loses_digits else text


def _batches(records: QuerySet[Record]) -> Iterator[list[Record]]:
    # It ends where the log ended when it began, however fast the log grows.
    last = Record.objects.aggregate(last=Max("seq"))["last"] or 0
    rest = records = records.filter(seq__lte=last).order_by("seq")
    while batch := list(rest[:BATCH]):
        release_database()
        yield batch
        rest = records.filter(seq__gt=batch[-1].seq)


def _row(fields: Document) -> list[str]:
    own = [fields.pop(column, None) for column in CSV_COLUMNS]
    return [cell(value) for value in (*own, fields or None)]


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
