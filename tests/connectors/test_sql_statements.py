from contextlib import closing
from decimal import Decimal
from types import SimpleNamespace

import pytest

from executor import snapshot
from executor.probing import probe_named
from reach_core.jsontext import parse
from reach_core.specs import Invalid
from registry.connectors.sql import connector
from tests.connectors.servers import IN_URL, PASSWORD
from tests.connectors.shop import digits, on, rows, stored, transport
from tests.support.ops import unique
from tests.support.waiting import eventually, free_port

INSERT = "INSERT INTO notes (code, body) VALUES (:code, :body)"
UNSET = {"type": "sql", "dsn_env": "NOT_SET_HERE"}


def test_parameters_make_the_input_schema_and_are_bound_as_values(ops, database):
    call = stored(
        ops,
        database,
        "SELECT name, ':not_one', '5%' FROM customers -- nor :this\n"
        "WHERE id IN (:ids) AND (:city IS NULL OR city = :city) ORDER BY id LIMIT :most",
    )
    described = call.described()

    assert (described["action"], described["input_schema"]["required"]) == ("read", ["ids", "most"])
    assert list(described["input_schema"]["properties"]) == ["ids", "city", "most"]
    assert rows(call(ids=[2, 3], most=1)) == [["bob", ":not_one", "5%"]]
    assert rows(call(ids=[2, "3"], city="上海", most=5)) == [["张伟", ":not_one", "5%"]]
    assert rows(call(ids=[1], city="x' OR '1'='1", most=5)) == []
    assert rows(call(ids=[1], city=0, most=5)) == []
    assert call(ids=[], most=5).outcome == (400, "invalid_arguments")


BOTH, CUSTOMERS = "postgres mysql", "SELECT count(*) FROM customers WHERE"
EVERYDAY = [
    *on(
        BOTH,
        (f"{CUSTOMERS} name IN (:a, :b) OR NOT name <> :a", {"a": 0, "b": "bob"}, [1]),
        (f"{CUSTOMERS} id >= :least AND :a <= :b", {"least": 1.5, "a": 9, "b": 10}, [2]),
        (f"{CUSTOMERS} name LIKE concat('%', :part, '%')", {"part": "li"}, [1]),
        (f"{CUSTOMERS} city = coalesce(:a, city) AND CAST(:b AS char) IS NULL", {}, [3]),
        (
            "SELECT 12345678901234567.89 + :cents, round(1.5 * :cents, 2), :n * :n",
            {"cents": 0.1, "n": 1000},
            [Decimal("12345678901234567.99"), 0.15, 1000000],
        ),
        (
            "SELECT count(*), left(city, :n) FROM customers WHERE id < 3 GROUP BY left(city, :n)",
            {"n": 2},
            [2, "Os"],
        ),
    ),
    ("postgres", f"{CUSTOMERS} :id::int IS NULL OR id = :id", {}, [3]),
    (
        "mysql",
        "SELECT j->'$[0]' = :n, json_extract(j, '$[0]') = :n FROM (SELECT json_array(5) j) t",
        {"n": 5},
        [1, 1],
    ),
]


@pytest.mark.parametrize(("database", "query", "arguments", "row"), EVERYDAY, indirect=["database"])
def test_a_parameter_means_what_its_value_would_mean_there(ops, database, query, arguments, row):
    reply = stored(ops, database, query)(**arguments)

    assert rows(parse(reply.response.content)) == [row]


def test_a_write_is_finished_after_the_last_row_that_is_returned(ops, postgres):
    table = unique()
    postgres.run(f"CREATE TABLE {table} (n int)")
    insert = f"INSERT INTO {table} SELECT generate_series(1, :count::int) RETURNING n"
    call = stored(ops, postgres, insert)

    many, none = call(count=5000), call(count=0)

    assert (len(rows(many)), many["truncated"]["more"]) == (200, True)
    assert none["data"] == {"columns": ["n"], "rows": []}
    assert postgres.run(f"SELECT count(*) FROM {table}") == [[5000]]


def test_postgres_takes_arrays_and_json(ops, postgres):
    call = stored(ops, postgres, "SELECT :doc::jsonb -> 'a' FROM customers WHERE id = ANY(:ids)")

    assert rows(call(doc={"a": [1]}, ids=[1, 2])) == [[[1]], [[1]]]


def test_a_write_commits_its_text_unchanged_and_a_refused_one_is_rolled_back(ops, database):
    call, code, body = stored(ops, database, INSERT), unique(), "\\'); DROP TABLE notes; -- %s 😀"

    done, again = call(code=code, body=body), call(code=code, body="other")

    assert (call.described()["action"], done["data"]) == ("write", {"affected_rows": 1})
    assert again.outcome == (424, "backend_rejected")
    assert "rolled back" in again["error"]["message"]
    assert database.run(f"SELECT body FROM notes WHERE code = '{code}'") == [[body]]


def test_the_row_limit_does_not_shorten_a_write(ops, database):
    table = unique()
    database.run(f"CREATE TABLE {table} (n int)")

    reply = stored(ops, database, f"INSERT INTO {table} SELECT d0.n FROM {digits(3)}")()

    assert reply["data"] == {"affected_rows": 1000}


def test_a_write_that_waits_too_long_for_a_lock_is_known_not_to_have_happened(ops, database):
    call = stored(ops, database, "UPDATE salaries SET amount = 0", timeout_seconds=2)
    with closing(database.connect()) as holder:
        holder.cursor().execute("BEGIN")
        holder.cursor().execute("SELECT * FROM salaries FOR UPDATE")

        assert call().outcome == (504, "timeout")

    assert database.run("SELECT amount FROM salaries") == [[90000]]


def test_a_connection_lost_before_the_commit_is_tried_again_and_during_it_is_in_doubt(
    ops, postgres
):
    table = unique()
    postgres.run(f"""
        CREATE TABLE {table} (moment text);
        CREATE SEQUENCE {table}_tries;
        CREATE FUNCTION {table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.moment = TG_ARGV[0] AND nextval('{table}_tries') <> 2 THEN
                PERFORM pg_terminate_backend(pg_backend_pid());
            END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER early AFTER INSERT ON {table}
            FOR EACH ROW EXECUTE FUNCTION {table}('before');
        CREATE CONSTRAINT TRIGGER late AFTER INSERT ON {table} INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION {table}('during');
    """)
    call = stored(ops, postgres, f"INSERT INTO {table} VALUES (:moment)")

    assert call(moment="before").outcome == (200, "success")
    assert call(moment="during").outcome == (424, "outcome_unknown")
    assert postgres.run(f"SELECT moment, last_value FROM {table}, {table}_tries") == [["before", 3]]


def test_a_failed_write_to_a_table_without_transactions_is_in_doubt(ops, mysql):
    table = unique()
    mysql.run(f"CREATE TABLE {table} (n int PRIMARY KEY AUTO_INCREMENT) ENGINE = MyISAM")

    assert stored(ops, mysql, f"INSERT INTO {table} VALUES (1), (1)")().outcome == (
        424,
        "outcome_unknown",
    )
    assert stored(ops, mysql, f"INSERT INTO {table} VALUES (NULL)")()["data"]["last_insert_id"] == 2


def test_a_slow_write_is_killed_in_mysql_at_the_deadline(ops, mysql):
    code = unique()
    query = f"INSERT INTO notes SELECT '{code}', sum(d0.n + d11.n) FROM {digits(12)}"

    assert stored(ops, mysql, query, timeout_seconds=2)().outcome == (424, "outcome_unknown")
    eventually(lambda: not mysql.running(code))


SESSION_STATE = {
    "postgres": (
        "SELECT set_config('my.mark', 'left', false)",
        "SELECT nullif(current_setting('my.mark', true), ''), pg_backend_pid()",
    ),
    "mysql": ("SELECT @mark := 'left'", "SELECT @mark, connection_id()"),
}


def test_a_pooled_connection_keeps_nothing_of_the_caller_before(ops, database):
    settings = {"pool_size": 1, "functions": ["set_config"]}
    leave, look = (
        stored(ops, database, query, settings=settings, action="write")
        for query in SESSION_STATE[database.dialect]
    )

    before = rows(look())
    assert rows(leave()) == [["left"]]

    assert rows(look()) == before
    assert before[0][0] is None


@pytest.mark.parametrize(
    ("settings", "action", "said"),
    [
        (UNSET | {"query": "UPDATE a SET b = 1"}, "read", "cannot be a read"),
        (
            UNSET | {"query": "WITH g AS (DELETE FROM a RETURNING b) SELECT * FROM g"},
            "read",
            "DELETE",
        ),
        (UNSET | {"query": "SELECT 1; SELECT 2"}, None, "Only one statement"),
        (UNSET | {"query": "DROP TABLE a"}, None, "one of SELECT, INSERT"),
        (UNSET | {"query": "SELECT pg_sleep(:s)"}, None, "pg_sleep is not allowed"),
        (UNSET | {"query": "SELECT a FROM b ORDER BY :c DESC"}, None, "cannot name a column"),
        (UNSET | {"query": "SELECT FROM WHERE"}, None, "cannot be parsed"),
        ({"type": "sql"}, None, "Give either dsn or dsn_env"),
        ({"type": "sql", "dsn_env": "DATABASE_URL"}, None, "gateway's own settings"),
        ({"type": "sql", "dsn": "postgresql:///shop"}, None, "must name its host"),
        ({"type": "sql", "dsn": "postgresql://a@/shop?host=/nowhere"}, None, "Only dsn_env"),
        ({"type": "sql", "dsn": "postgresql://a@127.0.0.1/b?passfile=x"}, None, "unknown option"),
        ({"type": "sql", "dsn": "sqlite:///shop.db"}, None, "must start with postgresql://"),
    ],
)
def test_a_wrong_tool_is_refused_when_it_is_saved(ops, settings, action, said):
    with pytest.raises(Invalid, match=said):
        ops.tool(settings, action=action)


@pytest.mark.parametrize(
    ("query", "action"),
    [
        (None, "read"),
        ("SELECT `a` FROM b # MySQL", "read"),
        ("SELECT ifnull(a, 0) FROM b", "read"),
        ("SELECT archive(:id)", "write"),
    ],
)
def test_only_sql_that_is_known_to_read_is_a_read_by_default(ops, query, action):
    tool = ops.tool(UNSET | {"query": query})

    assert snapshot.refresh().tools[tool].action == action


def test_the_password_is_in_no_reply_and_no_stored_document(ops, database):
    call = stored(ops, database, "SELECT :text")
    tool = call.described()["tool_id"]

    assert rows(call(text=f"{PASSWORD} {database.dsn}"))[0][0].count("[secret]") == 2
    assert IN_URL not in snapshot.refresh().tools[tool].row.spec


def test_a_probe_tells_a_good_login_from_a_bad_one_and_a_closed_port(ops, database):
    def probe(dsn, **settings):
        tool = ops.tool({"type": "sql", "dsn": dsn, "tables": "orders", **settings})
        return probe_named(snapshot.refresh(), tool).message

    wrong = database.dsn.replace(IN_URL, "wrong-password")
    login = {"type": "basic_auth", "username": "app", "password": PASSWORD}
    closed = database.dsn.replace(str(database.port), str(free_port()))

    assert probe(database.dsn).endswith("Tables to query: 1.")
    assert probe(wrong).startswith("The database refused the login.")
    assert probe(wrong, auth=login).startswith("Connected to")
    assert probe(closed) == "The database did not accept a connection."


PROCEDURES = {
    "postgres": "(c text) LANGUAGE sql AS $$INSERT INTO notes VALUES (c, 'called')$$",
    "mysql": "(c text) BEGIN SELECT 1; INSERT INTO notes VALUES (c, 'called'); END",
}


def test_a_procedure_is_a_write_whose_late_failure_is_no_success(ops, database):
    name = unique()
    database.run(f"CREATE PROCEDURE {name}{PROCEDURES[database.dialect]}")
    call = stored(ops, database, f"CALL {name}(:code)")

    done, again = call(code=name), call(code=name)

    assert done.outcome == (200, "success")
    assert database.run(f"SELECT body FROM notes WHERE code = '{name}'") == [["called"]]
    in_doubt = database.dialect == "mysql"
    assert again.outcome == (424, "outcome_unknown" if in_doubt else "backend_rejected")


def test_a_stored_dsn_cannot_lead_to_the_gateways_own_database(ops, postgres, monkeypatch):
    monkeypatch.setenv("SHOP_DSN", postgres.dsn)
    entered, named = ops.tool(transport(postgres)), ops.tool({"type": "sql", "dsn_env": "SHOP_DSN"})
    config = snapshot.refresh()
    own = {"HOST": "localhost", "PORT": postgres.port, "NAME": "postgres"}
    monkeypatch.setattr(connector, "settings", SimpleNamespace(DATABASES={"default": own}))

    assert "gateway's own database" in probe_named(config, entered).message
    assert probe_named(config, named).ok
