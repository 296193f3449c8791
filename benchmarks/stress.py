"""A large configuration, many calls in flight, overload, and memory over a long run."""

import argparse
import threading
import time
from functools import partial
from statistics import median

from benchmarks.rig import processes
from benchmarks.rig.load import at_rate, percentile_ms, steady
from benchmarks.rig.reach import reach, tool

CONNECTIONS = 32
TOOLS, AGENTS = 10_000, 1_000
LANES = ("worker", "inline")


def large_configuration():
    tools = [tool(f"order_{LANES[n % 2]}_{n // 2}", lane=LANES[n % 2]) for n in range(TOOLS)]
    policies = [
        {
            "name": f"team_{n}",
            "principals": [f"agent:agent_{n}", f"group:team_{n % 50}"],
            "permissions": [
                {"resource": each["tool_id"], "action": "read", "rate_limit": "100/min"}
                for each in tools[n::AGENTS]
            ],
        }
        for n in range(AGENTS)
    ]
    agents = [{"name": f"agent_{n}", "groups": [f"team_{n % 50}"]} for n in range(AGENTS)]
    return {"tools": tools, "agents": agents, "policies": policies}


def scale(url, seconds):
    with reach(url) as small, reach(url, large_configuration()) as large:
        for lane in LANES:
            targets = {
                "small": (small, small.rest(f"order_{lane}")),
                "large": (large, large.rest(f"order_{lane}_77")),
                "large, over 500 tools": (large, large.rest(f"order_{lane}_TOOL_NO", tools=500)),
            }
            rates = {name: [] for name in targets}
            for _ in range(4):
                for name, (ours, target) in targets.items():
                    rates[name].append(steady(target, CONNECTIONS, seconds / 2).rate)
                    ours.drained()
            told = ", ".join(f"{name} {median(found[1:]):.0f}" for name, found in rates.items())
            print(f"Scale, {lane} lane, calls/s: {told}")
        for name, change in changes(url).items():
            timer = threading.Timer(0.5, large.gateway.apply, [change])
            timer.start()
            tally = steady(large.rest("order_worker"), 2, 6)
            timer.join()
            print(
                f"Slowest call as {name} changes: {max(tally.right) * 1000:.0f} ms{faults(tally)}"
            )
        print(f"Memory with the large configuration: {memory(large)}")


def changes(url):
    policy = {"name": "team_7", "principals": ["agent:agent_7"], "permissions": [{"resource": "*"}]}
    return {
        "nothing": {"tools": []},
        "a tool": {"tools": [tool("order_worker_5", tags=["changed"])]},
        "a policy": {"policies": [policy]},
        "a connector": {"connectors": {"other": {"type": "http", "base_url": url}}},
    }


def in_flight(url, seconds):
    with reach(url) as ours:
        steady(ours.rest("order_worker"), 4, 1)
        for how, tally in {
            "arriving steadily": at_rate(ours.rest("order_slow"), 200, seconds + 5),
            "arriving at once": steady(ours.rest("order_slow"), 1000, 1),
        }.items():
            p99 = percentile_ms(tally.right, 0.99)
            print(f"1,000 in flight, {how}: {tally.calls} calls, p99 {p99:.0f} ms{faults(tally)}")
        print(f"Memory afterwards: {memory(ours)}")


def overload(url, seconds):
    with reach(url) as ours:
        for lane in LANES:
            target = ours.rest(f"order_{lane}")
            peak = max(steady(target, CONNECTIONS, seconds / 2).rate for _ in range(2))
            loads = {
                "twice the rate": partial(at_rate, target, 2 * peak, 2 * seconds),
                "four times the rate": partial(at_rate, target, 4 * peak, 2 * seconds),
                "four times the connections": partial(steady, target, 4 * CONNECTIONS, seconds),
            }
            for how, load in loads.items():
                ours.drained()
                tally, cores = with_cores_used(load, lambda: ours.cpu_seconds()["web"])
                print(
                    f"{lane} lane, {how}: {tally.rate:.0f} of {peak:.0f} calls/s "
                    f"({tally.rate / peak:.0%}), "
                    f"answered in {percentile_ms(tally.right, 0.5):.0f} ms, "
                    f"refused in {percentile_ms(tally.refused, 0.5):.0f} ms, {cores}{faults(tally)}"
                )
    with processes.refuser() as (target, cpu_seconds):
        _, cores = with_cores_used(partial(at_rate, target, 3.2 * peak, seconds), cpu_seconds)
        print(f"The bare web server, refusing the {3.2 * peak:.0f} a second past 80%: {cores}")


def with_cores_used(load, web_seconds):
    before = web_seconds(), time.process_time()
    tally = load()
    web = (web_seconds() - before[0]) / tally.seconds
    generator = (time.process_time() - before[1]) / tally.seconds
    return tally, f"cores used by web {web:.2f} and by the load {generator:.2f}"


def soak(url, seconds):
    with reach(url) as ours:
        targets = [ours.rest("order_worker"), ours.mcp("order_inline"), ours.keyed_write()]
        began, calls = time.monotonic(), 0
        for _ in range(10):
            calls += sum(steady(target, CONNECTIONS, seconds / 30).calls for target in targets)
            print(f"After {time.monotonic() - began:.0f} s and {calls} calls: {memory(ours)}")
        print(f"The log holds {ours.recorded()} successful calls.")


def memory(ours):
    largest = {
        service: max(process.memory_info().rss for process in found) / 2**20
        for service, found in ours.processes().items()
        if service != "postgres"
    }
    return ", ".join(f"{service} {size:.0f} MB" for service, size in largest.items())


def faults(tally):
    return f"; {len(tally.refused)} refused, {tally.wrong.total()} wrong {dict(tally.wrong) or ''}"


def main():
    parts = {"scale": scale, "in-flight": in_flight, "overload": overload, "soak": soak}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seconds", type=float, help="by default 10, and 600 for the soak")
    options = parser.parse_args()
    with processes.backend() as url:
        parts[options.part](url, options.seconds or (600 if options.part == "soak" else 10))


if __name__ == "__main__":
    main()
