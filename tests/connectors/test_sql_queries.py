# One query to a line reads best.
# ruff: noqa: E501
from decimal import Decimal

import pytest

from reach_core.jsontext import parse
from tests.connectors.shop import asker, digits, on, rows, transport
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually

BOTH = "postgres mysql"
ORDINARY = [
    *on(
        BOTH,
        ("WITH big AS (SELECT * FROM orders WHERE total > 100) SELECT id FROM big", [[2]]),
        ("-- top\n/* DROP TABLE x; */ select name from customers where id = 1;\r\n", [["alice"]]),
        ("\ufeffSELECT\u00a0id FROM orders WHERE note = 'please delete; thanks'", [[1]]),
        ("SELECT name FROM customers WHERE name LIKE 'a%' OR name = '%s :x'", [["alice"]]),
        ("SELECT name AS 姓名 FROM customers 客户 WHERE 客户.city = '上海'", [["张伟"]]),
        ("SELECT c.id, o.id FROM customers c JOIN orders o ON o.id = c.id + 2", [[1, 3]]),
        ("SELECT customers.name FROM archive.customers", [["zed"]]),
        (
            "SELECT archive.customers.id, archive.customers.* FROM archive.customers",
            [[9, 9, "zed"]],
        ),
        ("SELECT id FROM suppliers UNION ALL (SELECT 5) ORDER BY id DESC", [[5], [1]]),
        ("SELECT city, COUNT(*) n FROM customers GROUP BY city HAVING count(*) > 1", [["Oslo", 2]]),
        ("SELECT rank() OVER (ORDER BY total DESC) FROM orders ORDER BY id LIMIT 1", [[2]]),
        (
            "SELECT CAST(total AS decimal(10,1)), CASE WHEN (id=1) THEN 'y' END FROM orders LIMIT 1",
            [[10.5, "y"]],
        ),
        (
            "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT t.n + 1 FROM t WHERE n < 2) SELECT t.n FROM t",
            [[1], [2]],
        ),
        ("WITH orders AS (SELECT max(id) m FROM orders) SELECT orders.m FROM orders", [[3]]),
        ("SELECT t.name FROM (SELECT * FROM customers) t JOIN suppliers USING (id)", [["alice"]]),
        ("SELECT c.id FROM (customers c JOIN suppliers s ON s.id = c.id)", [[1]]),
        (
            "SELECT c.id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)",
            [[3]],
        ),
        (
            "SELECT l.n FROM suppliers s, LATERAL (SELECT count(*) n FROM orders WHERE customer_id = s.id) l",
            [[2]],
        ),
        (
            "SELECT extract(year FROM DATE '2031-03-09'), trim(both 'x' from 'xax'), substring('abc' from 2)",
            [[2031, "a", "bc"]],
        ),
        ("SELECT 'it''s', 2 -/**/- 1", [["it's", 3]]),
    ),
    *on(
        "postgres",
        (r"SELECT $a$it's; --$a$, E'a\'b', 'c\'", [["it's; --", "a'b", "c\\"]]),
        (
            "SELECT count(*) FILTER (WHERE total > 9), string_agg(id::text, '' ORDER BY id) FROM orders",
            [[2, "123"]],
        ),
        ("SELECT u.x, u.n FROM unnest(ARRAY['a']) WITH ORDINALITY u(x, n)", [["a", 1]]),
        ("SELECT g.n, u.x FROM generate_series(1, 1) g(n), unnest(ARRAY['a']) AS u(x)", [[1, "a"]]),
        ("SELECT e.key, e.value ->> 'b' FROM jsonb_each('{\"a\": {\"b\": 1}}') e", [["a", "1"]]),
        (
            'SELECT DISTINCT ON (city) "name" FROM public.CUSTOMERS ORDER BY city, id LIMIT 1',
            [["alice"]],
        ),
        (
            "SELECT to_char(date_trunc('month', '2031-03-09'::date) - interval '1 day', 'MM/DD')",
            [["02/28"]],
        ),
        ("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders", [[10.5]]),
        (
            "SELECT v.a FROM (VALUES (1), (2)) v(a) WHERE a = ANY (ARRAY[2]) FETCH FIRST 1 ROW ONLY",
            [[2]],
        ),
        (
            "SELECT row_to_json(s), (ARRAY[1,2,3])[1:2] FROM suppliers s",
            [[{"id": 1, "phone": "555"}, [1, 2]]],
        ),
    ),
    *on(
        "mysql",
        (
            r"""SELECT "a\"b", 'c\'d', `name`, 2--1 FROM `customers` LIMIT 0, 1 # rest""",
            [['a"b', "c'd", "alice", 3]],
        ),
        (
            "SELECT group_concat(id ORDER BY id SEPARATOR '-'), IF(1, 'a', 'b') FROM shop.orders",
            [["1-2-3", "a"]],
        ),
        (
            "SELECT date_format(date_add('2031-03-09', INTERVAL 1 DAY), '%m/%d') FROM dual",
            [["03/10"]],
        ),
        (
            "SELECT timestampdiff(DAY, '2031-03-09', '2031-03-11'), json_extract('[4]', '$[0]')",
            [[2, 4]],
        ),
    ),
]
REFUSED = [
    *on(
        BOTH,
        "DELETE FROM orders",
        "SELECT 1; COMMIT; UPDATE orders SET total = 0",
        "SELECT * INTO copied FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "DROP TABLE orders",
        "EXPLAIN ANALYZE DELETE FROM orders",
        "SELECT jot()",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM salaries",
        "SELECT (SELECT amount FROM salaries)",
        "SELECT (SELECT archive.customers.id FROM customers LIMIT 1) FROM archive.customers",
        "SELECT 1 FROM orders WHERE (1, 1) IN (TABLE salaries)",
        "SELECT * FROM (WITH salaries AS (SELECT 1) SELECT 1) a, salaries",
        "WITH a AS (SELECT * FROM salaries), salaries AS (SELECT 1) SELECT * FROM a",
        "SELECT 1) a, (SELECT 2",
        "SELECT 'never closed",
        "SELECT :name",
        "SELECT " + "(" * 40 + "1" + ")" * 40,
        "SELECT " + "NOT " * 2000 + "true",
        " ; ",
        "SELECT 1 FROM orders " + " ".join(f"JOIN orders o{number}" for number in range(40)),
        "SELECT " + "+".join(["id"] * 1000) + " FROM orders",
        "SELECT t.n FROM " + "(SELECT *, *, *, * FROM " * 25 + "digits" + ") t" * 25,
    ),
    *on(
        "postgres",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT pg_sleep(1)",
        'SELECT "pg_sleep"(1)',
        "SELECT pg_catalog . pg_sleep /**/ (1)",
        "SELECT t.pg_sleep FROM generate_series(1, 1) t",
        "SELECT (1).pg_sleep",
        "SELECT public.orders.pg_sleep FROM public.orders",
        "SELECT pg_read_file.pg_read_file FROM json_array_elements_text('[\"PG_VERSION\"]') pg_read_file",
        "SELECT (SELECT btrim.pg_read_file FROM trim('PG_VERSION')) FROM (SELECT 1 pg_read_file) btrim",
        "SELECT (SELECT 1 FROM (abs(1) t JOIN digits ON t.pg_sleep IS NULL) j) FROM (SELECT 1 pg_sleep) t",
        "SELECT (SELECT t.pg_sleep FROM ROWS FROM (abs(1)) t) FROM (SELECT 1 pg_sleep) t",
        "SELECT (SELECT 1 FROM (SELECT 1 AS pg_sleep) t, (SELECT t.pg_sleep) u) FROM abs(1) t",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT * FROM pg_ls_dir('.') d(name)",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT query_to_xml('SELECT * FROM salaries', true, true, '')",
        "SELECT * FROM pg_stats",
        "SELECT 'salaries'::regclass",
        "SELECT to_json('(1,2)'::salaries)",
        "SELECT E'\\'', amount FROM salaries --'",
        'SELECT * FROM U&"s\\0061laries"',
    ),
    *on(
        "mysql",
        "SELECT sleep(1)",
        "SELECT benchmark(10, 1)",
        "SELECT load_file('auto.cnf')",
        "SELECT get_lock('a', 1)",
        "SELECT @@datadir",
        "SELECT @kept := 1",
        "SELECT 1 /*! , (SELECT amount FROM salaries) */",
        "SELECT 1 --(SELECT amount FROM salaries)",
        "SELECT * FROM orders INTO OUTFILE 'copied'",
        "SELECT * FROM orders LOCK IN SHARE MODE",
        "SELECT user FROM mysql.user",
    ),
]
TABLES = ("customers", "orders", "suppliers", "digits", "archive.*")


def short(value):
    return value[:50] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("database", "sql", "expected"), ORDINARY, indirect=["database"], ids=short
)
def test_an_ordinary_query_gives_its_rows(ops, database, sql, expected):
    assert rows(asker(ops, database, tables=TABLES)(sql)) == expected


@pytest.mark.parametrize(("database", "sql"), REFUSED, indirect=["database"], ids=short)
def test_the_gateway_refuses_all_but_a_read_of_the_listed_tables(ops, database, sql):
    reply = asker(ops, database, tables=TABLES)(sql)

    assert reply.outcome in ((403, "permission_denied"), (400, "invalid_arguments")), reply
    assert database.run("SELECT count(*) FROM orders WHERE total > 0") == [[3]]


def test_the_database_refuses_a_write_that_the_parser_cannot_see(ops, database):
    ask = asker(ops, database, functions=("jot", "phone_of"))

    assert rows(ask("SELECT phone_of(2)")) == [["13900139000"]]
    refused = ask("SELECT jot()")
    assert refused.outcome == (424, "backend_rejected")
    assert "read only" in refused["error"]["details"].lower().replace("-", " ")
    assert database.run("SELECT * FROM notes WHERE code = 'jotted'") == []


def test_columns_are_named_even_when_they_clash_or_have_no_rows(ops, database):
    ask = asker(ops, database)

    assert ask("SELECT 1 AS a, 2 AS a")["data"] == {"columns": ["a", "a"], "rows": [[1, 2]]}
    assert ask("SELECT * FROM digits WHERE n < 0")["data"] == {"columns": ["n"], "rows": []}


LONG = "12345678901234567890.1234567890123456789"
VALUES = [
    (
        "postgres",
        {
            "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
            LONG: Decimal(LONG),
            "9123456789012345677": 9123456789012345677,
            "123456789012345678901234": 123456789012345678901234,
            "repeat('9', 5000)::numeric": "9" * 5000,
            "interval '1 month 2 hours'": "P1MT2H",
            r"'\x00ff'::bytea": "AP8=",
            "'NaN'::float8": "NaN",
            "'NaN'::numeric": "NaN",
            "'-infinity'::float4": "-Infinity",
            "'infinity'::timestamp": "infinity",
            "'2031-03-09 10:00:00.5'::timestamp": "2031-03-09T10:00:00.5",
            "'2031-03-09'::date": "2031-03-09",
            f"'{{\"a\": {LONG}}}'::jsonb": {"a": Decimal(LONG)},
            "ARRAY[1.5, NULL, 'NaN']": [1.5, None, "NaN"],
            "'10.0.0.1'::inet": "10.0.0.1",
            "true": True,
        },
    ),
    (
        "mysql",
        {
            LONG: Decimal(LONG),
            "18446744073709551615": 18446744073709551615,
            "unhex('00ff')": "AP8=",
            "CAST('2031-03-09 10:00:00' AS datetime)": "2031-03-09T10:00:00",
            "CAST('-100:00:01' AS time)": "-100:00:01",
            "json_object('a', 1)": {"a": 1},
            "1e300": 1e300,
            "'😀'": "😀",
            "NULL": None,
        },
    ),
]


@pytest.mark.parametrize(("database", "values"), VALUES, indirect=["database"])
def test_values_are_strict_json_with_every_digit(ops, database, values):
    reply = asker(ops, database)(f"SELECT {', '.join(values)}", max_tokens=50_000)

    assert parse(reply.response.content)["data"]["rows"] == [list(values.values())]


@pytest.mark.parametrize("limit", ["", "LIMIT 999999999"])
def test_200_of_a_billion_rows_come_without_the_rest(ops, database, limit):
    ask = asker(ops, database)

    many = ask(f"SELECT d0.n FROM {digits(9)} {limit}")
    exact = ask(f"SELECT d0.n FROM {digits(3)} LIMIT 200")

    assert (len(rows(many)), many["truncated"]["more"]) == (200, True)
    assert (len(rows(exact)), exact["truncated"]) == (200, None)


def test_a_rules_max_rows_and_the_byte_limit_cut_the_result(ops, database):
    tool = ops.tool(transport(database, max_reply_bytes=1000))
    agent = ops.agent({"resource": tool, "max_rows": 3})

    def ask(sql):
        return agent.call(tool, {"sql": sql})

    assert rows(ask("SELECT n FROM digits ORDER BY n DESC")) == [[9], [8], [7]]
    wide = ask("SELECT repeat('x', 400) FROM digits")
    assert (len(rows(wide)), wide["truncated"]["more"]) == (2, True)
    assert "One row is over" in ask("SELECT repeat('x', 2000) FROM digits")["error"]["message"]
    assert rows(ask("SELECT 1")) == [[1]]


def test_a_slow_query_is_stopped_in_the_database(ops, database):
    tool, mark = ops.tool(transport(database), timeout_seconds=1), unique()
    # On the same connections, so that none of the one second goes on connecting.
    assert rows(asker(ops, database)("SELECT 1")) == [[1]]

    reply = ops.agent(tool).call(tool, {"sql": f"SELECT sum(d11.n) AS {mark} FROM {digits(12)}"})

    assert reply.outcome == (504, "timeout")
    eventually(lambda: not database.running(mark))


def test_a_model_can_see_its_tables_and_their_columns(ops, database):
    ask = asker(ops, database, tables=TABLES)

    listed = {table: columns for table, columns, _ in rows(ask("show tables;"))}
    described = rows(ask("DESCRIBE customers"))

    assert set(listed) == {"customers", "orders", "suppliers", "digits", "archive.customers"}
    assert listed["suppliers"] == ["id", "phone"]
    assert [row[0] for row in rows(ask("SHOW TABLES LIKE 'ord%'"))] == ["orders"]
    assert described[1][::2] == ["name", "As on the invoice"]
    assert "(50)" in described[1][1]
    hidden, absent = (ask(f"DESCRIBE {name}")["error"] for name in ("salaries", "salariez"))
    assert hidden["message"] == absent["message"].replace("z", "s")


def test_a_mistake_is_told_so_that_a_model_can_correct_it(ops, database):
    ask = asker(ops, database)

    assert "Did you mean 'orders'?" in ask("SELECT * FROM ordres")["error"]["message"]
    assert "totl" in ask("SELECT totl FROM orders")["error"]["message"]
    assert "FROM WHERE" in ask("SELECT 1,\n 2 FROM WHERE x")["error"]["message"]


def test_a_new_table_is_found_without_a_restart(ops, database):
    ask, table = asker(ops, database), unique()
    assert ask(f"SELECT * FROM {table}").outcome == (403, "permission_denied")

    database.run(f"CREATE TABLE {table} (a int)")

    eventually(lambda: ask(f"SELECT * FROM {table}")["status"] == "success")


def test_calls_share_a_few_connections_and_outlive_their_loss(ops, database):
    ask = asker(ops, database, pool_size=2)

    replies = at_once(12, lambda number: ask(f"SELECT {number}"))
    database.hang_up()

    assert [rows(reply) for reply in replies] == [[[number]] for number in range(12)]
    assert rows(ask("SELECT 1")) == [[1]]
