import base64
import random

import pytest

from executor.shaping import count_tokens
from executor.shaping.cuts import Source
from executor.shaping.outlines import UNDECLARED, fitted, outline_of
from executor.shaping.results import fit
from executor.shaping.selecting import about_missing, select
from executor.shaping.summaries import from_content
from executor.shaping.times import iso_time
from registry.connectors.base import Reply

TIME = {"type": "string", "format": "date-time"}
TABLE = {"columns": ["id", "name", "id"], "rows": [[1, "Ann", 9], [2, "Bo", 8]]}


def shaped(data, schema=None, tokens=4000, fields=None, zone=None):
    outline = fitted(outline_of(schema, zone), data) if schema else UNDECLARED
    return fit("It ran.", data, outline, Source("c1", fields), tokens)


def records(**properties):
    return {"type": "array", "items": {"type": "object", "properties": properties}}


def test_a_long_list_keeps_its_first_50_rows_and_what_stands_beside_it():
    orders = [{"id": n, "status": "open"} for n in range(900)]

    result = shaped({"orders": orders, "cursor": "abc"})

    assert result.data == {"orders": orders[:50], "cursor": "abc"}
    assert result.truncated == {
        "shown": 50,
        "available": 900,
        "more": False,
        "hint": "Shown: 50 of 900 items of orders. Read on: "
        "GET /api/v1/calls/c1/result?offset=50&limit=50. Give fields to get only what you need.",
        "next_offset": 50,
        "cuts": [{"path": "orders", "unit": "items", "shown": 50, "available": 900}],
    }


def test_long_text_is_shortened_before_rows_are_given_up():
    rows = [{"id": n, "body": "word " * 2000} for n in range(20)]

    result = shaped(rows)

    assert [row["id"] for row in result.data] == list(range(20))
    [cut] = result.truncated["cuts"]
    assert (cut["path"], cut["available"], cut["same_in_other_items"]) == ("[0].body", 10_000, 19)
    assert cut["shown"] == len(result.data[19]["body"]) > 400


def test_declared_fields_stay_and_the_others_go_only_when_it_does_not_fit():
    rows = [{"debug": "x" * 900, "id": n} for n in range(30)]
    schema = records(id={"type": "integer"})

    result = shaped(rows, schema)

    assert result.data == [{"id": n} for n in range(30)]
    assert result.truncated["cuts"][0]["left_out"] == ["debug"]
    assert shaped(rows[:2], schema).data == rows[:2]
    assert "debug" in shaped(rows, schema, fields=("debug", "id")).data[0]


def test_a_reply_that_strays_from_its_schema_is_not_emptied():
    result = shaped([{"code": n} for n in range(5000)], records(id={}))

    assert result.data == [{"code": n} for n in range(50)]


def test_repeated_records_are_folded_with_their_counts():
    beat, fault = {"event": "heartbeat", "ok": True}, {"event": "heartbeat", "ok": 1}

    result = shaped([beat] * 900 + [fault] + [beat] * 99)

    assert result.data == [beat, fault]
    assert result.truncated["cuts"][0]["repeats"] == [999, 1]


def test_a_wide_table_keeps_its_cells_under_their_columns():
    columns = [f"c{n}" for n in range(400)]
    table = {"columns": columns, "rows": [[f"{name}r{n}" for name in columns] for n in range(60)]}

    data = shaped(table, tokens=1000).data

    assert 1 < len(data["columns"]) < 400
    assert data["rows"][0] == [f"{name}r0" for name in data["columns"]]


def test_an_attachment_is_whole_or_only_described():
    small, large = (Reply.attachment(b"x" * size, "image/png").data for size in (90, 90_000))

    assert shaped(small).data == small
    assert shaped(large).data == {"attachment": {"content_type": "image/png", "size": 90_000}}
    assert shaped(large).truncated["cuts"][0]["path"] == "attachment.base64"


def test_a_result_nested_hundreds_deep_is_trimmed():
    data = "x" * 50_000
    for _ in range(400):
        data = {"next": data}

    assert shaped(data).truncated["cuts"]


def test_chinese_costs_a_token_a_character_and_english_a_quarter():
    assert count_tokens("订单已发货" * 200) == pytest.approx(1000, abs=2)
    assert count_tokens("ship " * 200) == pytest.approx(250, abs=2)


def test_ids_and_base64_cost_about_what_a_real_tokenizer_makes_of_them():
    noise = random.Random(1).randbytes(3000)

    # GPT-2's tokenizer needs over half a token for each character of either.
    assert count_tokens(noise.hex()) > 6000 / 2
    assert count_tokens(base64.b64encode(noise).decode()) > 4000 / 2


@pytest.mark.parametrize(
    ("value", "zone", "expected"),
    [
        (1_700_000_000, None, "2023-11-14T22:13:20Z"),
        (1_700_000_000_123, None, "2023-11-14T22:13:20.123Z"),
        (1_700_000_000_123_456_789, None, "2023-11-14T22:13:20.123456789Z"),
        (1_700_000_000.5, "Asia/Shanghai", "2023-11-14T22:13:20.5Z"),
        (-1.5, None, "1969-12-31T23:59:58.5Z"),
        ("2024-03-01 10:00:00", "Asia/Shanghai", "2024-03-01T10:00:00+08:00"),
        ("2024/7/1 9:05", "Europe/Berlin", "2024-07-01T09:05:00+02:00"),
        ("2024年3月1日 10:00:00", "Asia/Shanghai", "2024-03-01T10:00:00+08:00"),
        ("2024-03-01T10:00:00.120", "UTC", "2024-03-01T10:00:00.120+00:00"),
        ("2024-03-01 10:00:00+02", "Asia/Shanghai", "2024-03-01T10:00:00+02:00"),
    ],
)
def test_epoch_numbers_and_local_times_become_iso_8601(value, zone, expected):
    assert iso_time(value, zone) == expected


@pytest.mark.parametrize(
    "value",
    [
        *("2024-10-27 02:30:00", "2024-03-31 02:30:00", "03/04/2024 10:00", "2024-03-01"),
        *("0000-00-00 00:00:00", "2024-03-01T10:00:00Z", "1700000000", "soon", True, None, 10**40),
    ],
)
def test_a_time_that_would_have_to_be_guessed_is_left(value):
    assert iso_time(value, "Europe/Berlin") is value


def test_only_declared_times_change_in_records_references_and_tables():
    node = {"properties": {"at": {"anyOf": [TIME, {"type": "null"}]}, "child": {"$ref": "#"}}}
    tree = {"at": 0, "n": 0, "child": {"at": "2024-03-01 10:00:00", "child": {"at": 60}}}
    table = {"columns": ["n", "at"], "rows": [[0, 0]]}

    assert shaped(tree, node).data == {
        "at": "1970-01-01T00:00:00Z",
        "n": 0,
        "child": {"at": "2024-03-01 10:00:00", "child": {"at": "1970-01-01T00:01:00Z"}},
    }
    assert shaped(table, records(at=TIME)).data["rows"] == [[0, "1970-01-01T00:00:00Z"]]
    many = shaped([{"at": n} for n in range(9000)], records(at=TIME))
    assert many.data[49] == {"at": "1970-01-01T00:00:49Z"}


def test_fields_pick_keys_that_have_dots_in_them():
    data = {"@odata.count": 2, "hits": [{"host.os": {"name": "a", "bits": 64}, "host.ip": "b"}]}
    fields = ("@odata.count", "hits.host.os.name")

    assert select(data, fields) == {"@odata.count": 2, "hits": [{"host.os": {"name": "a"}}]}
    assert about_missing(data, fields) == ""


def test_fields_pick_the_columns_of_a_table():
    assert select(TABLE, ("NAME",)) == {"columns": ["name"], "rows": [["Ann"], ["Bo"]]}
    assert select(TABLE, ("id",)) == {"columns": ["id", "id"], "rows": [[1, 9], [2, 8]]}
    assert select(TABLE, ("nope",)) == {"columns": [], "rows": [[], []]}


def test_a_field_that_is_not_there_is_told_with_those_that_are():
    data = {"items": [{"sku": "S1"}], "total": 1}

    assert about_missing(data, ("sku",)) == " It has no field sku; its fields are items.sku, total."
    assert about_missing(data, ("items.sku",)) == about_missing({"items": []}, ("items.sku",)) == ""


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (None, "t succeeded."),
        ({"status": "shipped", "items": [1, 2]}, "t succeeded: status shipped, 2 in items."),
        ([{"id": 1, "sku": "S"}], "t succeeded: 1 record with id, sku."),
        ([], "t succeeded: 0 items."),
        (TABLE, "t succeeded: 2 rows of id, name, id."),
        ({"columns": ["total"], "rows": [[42]]}, "t succeeded: 1 row, total 42."),
        ("a,b\r\n1,2\u2028", "t succeeded: “a,b 1,2 ”."),
        (
            Reply.attachment(b"abc", "image/png").data,
            "t succeeded: an attachment, image/png, of 3 bytes.",
        ),
    ],
)
def test_without_a_template_the_summary_tells_what_the_result_holds(data, line):
    assert from_content("t", data, UNDECLARED) == line
