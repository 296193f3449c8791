"""Nothing but the audit log grows for good."""

import re

import httpx
from django.apps import apps

from executor import cleanup
from reach_core.stores import redis_client, redis_key
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import eventually

# Tables whose rows clean-up removes, with the column that says when.
EXPIRING = {
    "executor_durablecall": "ended_at",
    "executor_shelvedresult": "shelved_at",
}
GO_WITH_THEIR_CALL = {"executor_callevent", "executor_workflowrun", "executor_lock"}
EMPTIED_BY_OTHER_CHORES = {"audit_unchained", "audit_rollup", "executor_notice"}
ONE_ROW_FOR_EACH_NAME = {"audit_total", "audit_baseline"}
THE_LOG = {"audit_record", "audit_chainhead"}
# These hold only what is under way, or one entry for each backend, agent, queue or process.
LASTING_KEYS = re.compile(
    r"intents|due|results|results:bytes|journal|processes|runaways|breakers"
    r"|(unclaimed|seats|breaker):.*|.*(checkpoint|verification).*"
)


def test_every_table_of_calls_and_records_is_accounted_for():
    tables = {
        model._meta.db_table
        for app in ("executor", "audit")
        for model in apps.get_app_config(app).get_models()
        if not model._meta.proxy
    }

    assert tables - ONE_ROW_FOR_EACH_NAME == {
        *EXPIRING,
        *GO_WITH_THEIR_CALL,
        *EMPTIED_BY_OTHER_CHORES,
        *THE_LOG,
    }


def make_calls_of_every_kind(ops, backend):
    def finish_first(request):
        for status in ("running", "success"):
            url = request.headers["Reach-Callback-Url"]
            httpx.post(url, json={"status": status, "data": 1}, trust_env=False)

    read, failing = (
        ops.tool(backend.transport(f"/{status}", Answer({}, status), max_retries=0))
        for status in (200, 500)
    )
    job = backend.transport("/job", finish_first, method="POST", **{"async": "callback"})
    job, flow = ops.tool(job, resource=unique()), unique()
    ops.apply(workflows=[{"tool_id": flow, "steps": [{"id": "a", "tool": job}]}])
    limited = {"resource": read, "action": "read", "rate_limit": "100/min"}
    agent = ops.agent(limited, failing, job, flow).session(token_budget=10**6)
    ops.gateway.http.patch("/api/v1/sessions/current/notes", json={"a": 1}, headers=agent.headers)
    started = [agent.call(tool) for tool in (read, failing, job, flow)]
    ended = [agent.follow(each) for each in [*started, agent.call(read, idempotency_key="k")]]
    assert [each.http_status for each in ended] == [200, 502, 200, 200, 200]
    agent.call("no_such_tool")
    return [each["call_id"] for each in ended]


def lasting_contents():
    redis, prefix = redis_client(), redis_key("")
    readers = {
        b"hash": redis.hkeys,
        b"set": redis.smembers,
        b"zset": lambda key: redis.zrange(key, 0, -1),
    }
    return {
        key.decode().removeprefix(prefix): str(readers.get(redis.type(key), str)(key))
        for key in redis.scan_iter(f"{prefix}*", count=1000)
        if redis.ttl(key) == -1
    }


def test_calls_leave_nothing_in_redis_that_does_not_expire(ops, backend):
    ids = make_calls_of_every_kind(ops, backend)

    assert [key for key in lasting_contents() if not LASTING_KEYS.fullmatch(key)] == []
    eventually(lambda: not re.search("|".join(ids), str(lasting_contents())))


def test_clean_up_removes_old_calls_with_all_that_is_theirs_but_no_unknown_write(
    gateway, ops, backend
):
    def kept():
        columns = dict.fromkeys(EXPIRING, "id") | dict.fromkeys(GO_WITH_THEIR_CALL, "call_id")
        return {
            table
            for table, column in (columns | {"executor_lock": "holder"}).items()
            if gateway.sql(f"SELECT 1 FROM {table} WHERE {is_ours(column)}", ids)
        }

    def is_ours(column):
        return f"replace({column}::text, '-', '') = ANY(%s)"

    ids = make_calls_of_every_kind(ops, backend)
    gateway.sql("INSERT INTO executor_lock VALUES (%s, %s, 'Infinity')", unique(), ids[2])
    broken = ops.tool(backend.transport("/500", method="POST"))
    unknown = ops.agent(broken).call(broken)["call_id"]
    eventually(lambda: not any(redis_client().hmget(redis_key("results"), ids)))
    cleanup.clean_up()
    assert kept() == {*EXPIRING, *GO_WITH_THEIR_CALL}

    for table, column in EXPIRING.items():
        aged = f"UPDATE {table} SET {column} = now() - interval '25 hours' WHERE {is_ours('id')}"
        gateway.sql(aged, [*ids, unknown])
    gateway.sql("UPDATE executor_lock SET expires_at = 0 WHERE holder = %s", ids[2])
    cleanup.clean_up()

    assert kept() == set()
    assert gateway.sql("SELECT 1 FROM executor_durablecall WHERE id = %s", unknown)


def test_nudges_do_not_pile_up_in_a_queue_that_nobody_serves(ops, backend):
    queue = unique("zone")
    tool = ops.tool(backend.transport(timeout_seconds=1), worker_queue=queue)
    ops.agent(tool).call(tool, wait=0)
    nudges = redis_key("").removesuffix("reach:") + queue
    eventually(lambda: redis_client().llen(nudges))

    cleanup.clean_up()

    assert not redis_client().exists(nudges)
