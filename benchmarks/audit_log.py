"""How fast the log is written, browsed and verified, at a given size. It starts its own gateway.

    ./reach bench audit_log [RECORDS]

The records are synthetic and seeded: 30 days of calls by 40 agents of 200 tools, a few of them busy
and most rare. They go through the drainer's own code. Five million need about 5 GB of disk.
"""

import argparse
import os
import random
import shutil
import statistics
import time
from datetime import UTC, datetime
from importlib import import_module
from itertools import islice

import django
import psutil

DAYS, AGENTS, TOOLS, TRACE_CALLS = 30, 40, 200, 2000
STATUSES = ["success"] * 94 + ["error"] * 4 + ["denied"] * 2
LOG = "/admin/audit/record/"
REPEATS = 5
# The last records come at once, as under load, and the cost of storing is measured on them.
BURST = 20_000


def entries(count, seconds, tools):
    from audit.entries import Entry

    chance, end = random.Random(seconds), time.time()
    for number in range(count):
        at = end - seconds * (1 - number / count)
        call_id, ms = f"{chance.getrandbits(128):032x}", chance.lognormvariate(3.5, 0.8)
        agent = int(AGENTS * chance.random() ** 3)
        # Each agent has tools of its own, and the last tool is given up after three days.
        is_early = at < end - (DAYS - 3) * 86400 and chance.random() < 0.8
        is_history = seconds == DAYS * 86400
        tool = tools[-1 if is_early else (agent * 5 + int(20 * chance.random() ** 2)) % (TOOLS - 1)]
        arguments = {"order_no": f"A{number:09}"}
        details = {
            "source": "rest",
            "action": "read",
            "arguments": arguments,
            "arguments_masked": False,
            "arguments_hash": call_id[::-1],
            "decision": "allow",
            "rules": ["orders#1"],
            "result": arguments | {"status": "shipped", "items": [{"sku": "SKU-3", "qty": 2}] * 3},
            "result_bytes": 130,
            "removed_fields": ["phone"],
            "attempts": [{"at": at + 0.002, "ms": round(ms, 1)}],
            "timings": {"queue_ms": 2, "backend_ms": round(ms, 1)},
        }
        yield Entry(
            kind="config" if number % 50_000 == 7 else "call",
            record_id=call_id,
            call_id=call_id,
            at=at,
            trace_id="long"
            if is_history and 0 <= number - count // 2 < TRACE_CALLS
            else call_id[::-1],
            agent="rare_agent" if is_history and number == 11 else f"agent_{agent}",
            user=f"user_{chance.randrange(5000)}" if number % 5 == 0 else "",
            tool_id=tool.name,
            tool_ref=tool.pk,
            status="unknown" if number == 13 else chance.choice(STATUSES),
            duration_ms=round(ms + 3),
            details=details,
        )


def store(source):
    """Returns the CPU seconds that it took in Python and in Postgres."""
    from django.db import connection, transaction

    from audit import chain, journal, tallies

    server = psutil.Process(connection.cursor().connection.info.backend_pid)
    python_seconds, postgres_before = 0, sum(server.cpu_times()[:2])
    while batch := list(islice(source, journal.BATCH)):
        before = time.process_time()
        with transaction.atomic():
            tallies.add(chain.extend(chain.locked_head(), batch))
        python_seconds += time.process_time() - before
    return python_seconds, sum(server.cpu_times()[:2]) - postgres_before


def fill(gateway, count, tools):
    from executor.cleanup import clean_up

    store(entries(count, DAYS * 86400, tools))
    # A real gateway would have dropped its old rollups as it went.
    clean_up()
    gateway.sql("VACUUM FULL audit_rollup")
    python, postgres = (s / BURST * 1e6 for s in store(entries(BURST, 20, tools)))
    gateway.sql("VACUUM ANALYZE")
    size = gateway.sql("SELECT pg_total_relation_size('audit_record') AS size")[0]["size"]
    print(f"{count + BURST:,} records, {size / (count + BURST):.0f} bytes each with indexes")
    print(f"CPU to store one more: {python:.0f} µs in Python, {postgres:.0f} µs in Postgres\n")


def pages(tools):
    from audit.models import Record

    old = Record.objects.filter(seq__gt=1000, kind="call").order_by("seq").first()
    day = datetime.fromtimestamp(time.time() - 20 * 86400, UTC).date()
    return {
        "newest": LOG,
        "a page near the start": f"{LOG}?before={int(old.at.timestamp() * 1e6)}-1",
        "busy agent": f"{LOG}?agent=agent_0",
        "agent with one old call": f"{LOG}?agent=rare_agent",
        "tool given up long ago": f"{LOG}?tool_id={tools[-1].name}",
        "user": f"{LOG}?user=user_77",
        "rare status": f"{LOG}?status=unknown",
        "rare kind": f"{LOG}?kind=config",
        "one day": f"{LOG}?since={day}&until={day}",
        "agent, status and day": f"{LOG}?agent=agent_9&status=denied&until={day}",
        "agent and tool that never meet": f"{LOG}?agent=agent_30&tool_id={tools[0].name}",
        "call id": f"{LOG}?q={old.call_id}",
        "common text": f"{LOG}?q=shipped",
        "text that is nowhere": f"{LOG}?q=nowhere",
        "one record": f"{LOG}{old.seq}/change/",
        "recent traces": f"{LOG}traces/",
        f"trace of {TRACE_CALLS:,} calls": f"{LOG}traces/id/long/",
        "dashboard, day": "/admin/?period=day",
        "dashboard, 30 days": "/admin/?period=month",
    }


def time_pages(gateway, user, paths):
    from tests.support.browser import session_cookie

    headers = {"Cookie": f"sessionid={session_cookie(user)}"}
    for name, path in paths.items():
        responses = [gateway.http.get(path, headers=headers) for _ in range(REPEATS)]
        times = [each.raise_for_status().elapsed.total_seconds() * 1000 for each in responses]
        goes_on = "the search goes on" if "Searched back to" in responses[-1].text else ""
        print(f"{name:<42}{statistics.median(times):>8.0f}{max(times):>8.0f}  {goes_on}")


def time_in_browser(gateway, user):
    from playwright.sync_api import sync_playwright

    from tests.support.browser import NAMES, QUIET, session_cookie

    if not (program := next(filter(None, map(shutil.which, NAMES)), None)):
        return
    cookie = {"name": "sessionid", "value": session_cookie(user), "url": gateway.url}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.context.add_cookies([cookie])
        times = []
        for _ in range(REPEATS):
            page.goto(f"{gateway.url}{LOG}")
            before = time.perf_counter()
            page.goto(f"{gateway.url}{LOG}traces/id/long/")
            page.wait_for_selector("#panel h2")
            times.append((time.perf_counter() - before) * 1000)
    print(f"{'the trace, drawn in Chromium':<42}{statistics.median(times):>8.0f}{max(times):>8.0f}")


def measure(gateway, count):
    from audit.integrity.verifying import verify
    from registry.models import Tool
    from tests.support.browser import staff_member
    from tests.support.ops import Ops

    transport = {"type": "http", "url": gateway.url + "/healthz"}
    tool = {"description": "Never called.", "transport": transport}
    Ops(gateway).apply(tools=[tool | {"tool_id": f"tool_{n:03}"} for n in range(TOOLS)])
    tools = list(Tool.objects.all())
    fill(gateway, count, tools)
    auditor = staff_member("Auditor")
    team = staff_member(on_objects=[("audit_tool", each) for each in tools[-2:]])
    print(f"{'Milliseconds':<42}{'median':>8}{'worst':>8}")
    time_pages(gateway, auditor, pages(tools))
    for_team = {"newest": LOG, "errors": f"{LOG}?status=error", "traces": f"{LOG}traces/"}
    time_pages(gateway, team, {f"auditor of two tools: {k}": v for k, v in for_team.items()})
    time_in_browser(gateway, auditor)
    before = time.perf_counter()
    report = verify()
    assert not report.problems, report.problems
    print(f"\nVerified {report.checked:,} records in {time.perf_counter() - before:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", nargs="?", type=int, default=300_000)
    count = max(parser.parse_args().records, 2 * TRACE_CALLS)
    # It points the settings at a scratch home, so it comes before them.
    import_module("tests.support.environment")
    os.environ["DJANGO_SETTINGS_MODULE"] = "reach_site.settings"
    django.setup()
    gateway = import_module("tests.support.gateway").Gateway()
    try:
        measure(gateway.start(), count)
    finally:
        gateway.stop()


if __name__ == "__main__":
    main()
