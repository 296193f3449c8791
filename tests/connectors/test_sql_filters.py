# One query to a line reads best.
# ruff: noqa: E501
import pytest

from tests.connectors.shop import FILTER, PHONE, asker, on, rows, stored, transport
from tests.support.waiting import eventually

BOTH = "postgres mysql"
USES_PHONE = [
    *on(
        BOTH,
        "SELECT phone AS name FROM customers",
        "SELECT c.PHONE FROM customers c",
        "SELECT name FROM customers WHERE phone LIKE '138%'",
        "SELECT name FROM customers ORDER BY phone",
        "SELECT count(*) FROM customers GROUP BY phone",
        "SELECT name AS phone FROM customers WHERE phone > '139'",
        "SELECT name FROM customers UNION SELECT phone FROM customers",
        "SELECT phone FROM (SELECT * FROM customers) t",
        "WITH c AS (SELECT * FROM customers) SELECT c.phone FROM c",
        "SELECT (SELECT phone FROM customers LIMIT 1) FROM suppliers",
        "SELECT name FROM customers JOIN suppliers USING (phone)",
        "SELECT name FROM customers NATURAL JOIN suppliers",
        "SELECT name FROM (SELECT * FROM customers) t (id, x, name, city)",
        "WITH t (id, x, name, city) AS (SELECT * FROM customers) SELECT name FROM t",
        "SELECT no_such_column FROM customers",
    ),
    *on(
        "postgres",
        "SELECT c FROM customers c",
        "SELECT public.customers.phone FROM public.customers",
        "SELECT customers::text FROM customers",
        "SELECT to_jsonb(c.*) FROM customers c",
        "SELECT c.to_json FROM customers c",
        "SELECT name FROM customers c (id, x, name)",
        "SELECT phone::int FROM customers",
    ),
]


@pytest.mark.parametrize(("database", "sql"), USES_PHONE, indirect=["database"])
def test_a_filtered_column_is_refused_by_naming_those_that_may_be_used(ops, database, sql):
    reply = asker(ops, database, FILTER)(sql)

    assert reply.outcome == (403, "permission_denied"), reply
    assert "customers (id, name, city)" in reply["error"]["message"]
    assert PHONE not in reply.response.text


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM customers WHERE id = 1", [[1, "alice", "Oslo"]]),
        ("SELECT name AS phone FROM customers ORDER BY phone LIMIT 1", [["alice"]]),
        ("SELECT s.phone FROM suppliers s JOIN customers c ON c.id = s.id", [["555"]]),
        ("SELECT count(*), max(total) FROM orders, customers", [[9, 200]]),
        ("SELECT upper(customers.name) FROM customers WHERE id = 2", [["BOB"]]),
        ("WITH t (a) AS (SELECT name FROM customers WHERE id = 2) SELECT * FROM t", [["bob"]]),
    ],
)
def test_the_columns_that_stay_can_be_used_under_any_name(ops, database, sql, expected):
    assert rows(asker(ops, database, FILTER)(sql)) == expected


def test_a_filter_hides_other_tables_and_stops_trusted_functions(ops, database):
    ask = asker(ops, database, FILTER, functions=("phone_of",))

    assert ask("SELECT phone_of(1)").outcome == (403, "permission_denied")
    assert ask("SELECT count(*) FROM salaries").outcome == (403, "permission_denied")
    assert [row[0] for row in rows(ask("SHOW TABLES"))] == ["customers", "orders", "suppliers"]
    assert [row[0] for row in rows(ask("DESC customers"))] == ["id", "name", "city"]


def test_a_name_that_is_also_a_column_does_not_open_its_table(ops, database):
    database.run("CREATE TABLE city (secret int)")
    ask = asker(ops, database, ("city",))

    assert rows(ask("SELECT max(city) FROM customers WHERE city LIKE 'O%'")) == [["Oslo"]]
    assert ask("SELECT * FROM city").outcome == (403, "permission_denied")


def test_an_error_that_quotes_a_row_is_withheld_under_a_filter(ops, postgres):
    query = "SELECT name FROM customers WHERE phone::int = 1"

    plain = stored(ops, postgres, query)()
    filtered = stored(ops, postgres, query, {"field_filter": ["name"]})()

    assert PHONE in plain["error"]["details"]
    assert filtered.outcome == (424, "backend_rejected")
    assert PHONE not in filtered.response.text


@pytest.mark.parametrize(
    ("query", "data"),
    [
        (
            "SELECT name AS who, phone AS name, concat(city, phone) AS city FROM customers WHERE id = 1",
            {"who": "alice"},
        ),
        (
            "SELECT * FROM customers WHERE phone LIKE '138%'",
            {"id": 1, "name": "alice", "city": "Oslo"},
        ),
        (
            "WITH t (a, b) AS (SELECT phone, name FROM customers WHERE id = 1) "
            "SELECT a, b, (SELECT max(amount) FROM salaries) c, phone_of(1) d, 7 e FROM t",
            {"b": "alice", "e": 7},
        ),
        (
            "SELECT id, name FROM customers WHERE id = 0 UNION SELECT id, phone FROM customers WHERE id = 1",
            {"id": 1},
        ),
        (
            "SELECT count(*) AS n, sum(o.total) AS spent FROM orders o WHERE id = 2",
            {"n": 1, "spent": 200},
        ),
        ("SELECT * FROM suppliers JOIN salaries USING (id)", {}),
        ("SELECT * FROM suppliers JOIN suppliers s USING (id, phone)", {"id": 1, "phone": "555"}),
        ("SELECT s.*, a.amount FROM suppliers s, salaries a", {"id": 1, "phone": "555"}),
    ],
)
def test_a_stored_statement_loses_the_columns_that_come_from_filtered_ones(
    ops, database, query, data
):
    reply = stored(ops, database, query, {"field_filter": FILTER}, action="read")()

    assert reply["data"] == {"columns": list(data), "rows": [list(data.values())] if data else []}


def test_returning_is_filtered_and_the_log_names_what_was_removed(gateway, ops, postgres):
    query = "UPDATE customers SET city = city WHERE id = 1 RETURNING name, phone"

    reply = stored(ops, postgres, query, {"field_filter": FILTER})()

    assert reply["data"] == {"columns": ["name"], "rows": [["alice"]]}
    assert gateway.record(reply)["removed_fields"] == ["phone"]


def test_a_kept_result_is_withheld_once_a_filter_takes_its_columns(ops, postgres):
    tool = ops.tool(transport(postgres))
    agent = ops.agent(tool)
    reply = agent.call(tool, {"sql": "SELECT phone AS name FROM customers ORDER BY id"})
    assert rows(agent.follow(reply))[0] == [PHONE]

    ops.permit(agent, {"resource": tool, "field_filter": ["name", "rows", "columns"]})

    eventually(lambda: PHONE not in agent.follow(reply).response.text)
