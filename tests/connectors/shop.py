"""The same small shop in each database, and agents that query it."""

from functools import cache

PHONE = "13800138000"
SHARED = f"""
CREATE TABLE customers (id int PRIMARY KEY, name varchar(50), phone varchar(20), city varchar(20));
INSERT INTO customers VALUES
    (1, 'alice', '{PHONE}', 'Oslo'), (2, 'bob', '13900139000', 'Oslo'), (3, '张伟', NULL, '上海');
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, total decimal(10, 2), note varchar(50));
INSERT INTO orders VALUES (1, 1, 10.50, 'please delete; thanks'), (2, 1, 200, NULL), (3, 2, 7, '');
CREATE TABLE suppliers (id int PRIMARY KEY, phone varchar(20));
INSERT INTO suppliers VALUES (1, '555');
CREATE TABLE salaries (id int PRIMARY KEY, amount int);
INSERT INTO salaries VALUES (1, 90000);
CREATE TABLE digits (n int);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE notes (code varchar(50) PRIMARY KEY, body text);
CREATE SCHEMA archive;
CREATE TABLE archive.customers (id int, name varchar(50));
INSERT INTO archive.customers VALUES (9, 'zed');
"""
OWN = {
    "postgres": """
        CREATE FUNCTION phone_of(int) RETURNS text LANGUAGE sql
            AS 'SELECT phone FROM public.customers WHERE id = $1';
        CREATE FUNCTION jot() RETURNS int LANGUAGE sql
            AS $$INSERT INTO notes VALUES ('jotted', '') RETURNING 1$$;
        COMMENT ON COLUMN customers.name IS 'As on the invoice';
    """,
    "mysql": """
        CREATE FUNCTION phone_of(wanted int) RETURNS text
            RETURN (SELECT phone FROM customers WHERE id = wanted);
        CREATE FUNCTION jot() RETURNS int
            BEGIN INSERT INTO notes VALUES ('jotted', ''); RETURN 1; END;
        ALTER TABLE customers MODIFY name varchar(50) COMMENT 'As on the invoice';
    """,
}
FILTER = ("customers.id", "customers.name", "city", "orders", "suppliers")


def digits(count):
    """A FROM clause with ten to the power of `count` rows."""
    return ", ".join(f"digits d{number}" for number in range(count))


def fill(server):
    server.run(SHARED + OWN[server.dialect])
    return server


def transport(server, **settings):
    return {"type": "sql", "dsn": server.dsn, **settings}


@cache
def asker(ops, server, fields=None, **settings):
    """A function from a query to its reply, through a free-form tool of its own."""
    tool = ops.tool(transport(server, **settings))
    agent = ops.agent({"resource": tool, "field_filter": fields})
    return lambda sql, **options: agent.call(tool, {"sql": sql}, **options)


def stored(ops, server, query, rule=None, settings=None, **tool_settings):
    """A function from arguments to their reply."""
    tool = ops.tool(transport(server, query=query, **settings or {}), **tool_settings)
    agent = ops.agent({"resource": tool, "action": "*", **(rule or {})})

    def call(**arguments):
        return agent.call(tool, arguments)

    call.described = lambda: agent.get(f"/api/v1/tools/{tool}")
    return call


def rows(reply):
    assert reply["status"] == "success", reply
    return reply["data"]["rows"]


def on(dialects, *cases):
    """Cases for `parametrize("database, ...", indirect=["database"])`."""
    return [
        (dialect, *(case if isinstance(case, tuple) else [case]))
        for dialect in dialects.split()
        for case in cases
    ]
