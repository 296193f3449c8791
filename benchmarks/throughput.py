"""Calls a second and latency, beside FastMCP on the same backend, in alternating rounds."""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks.rig import gateways, processes
from benchmarks.rig.load import percentile_ms, steady
from benchmarks.rig.reach import reach

CONNECTIONS = 32
YARDSTICK = "FastMCP"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="only our measures whose name has this")
    parser.add_argument("--all-peers", action="store_true", help="also ContextForge and LiteLLM")
    options = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(processes.backend())
        ours = stack.enter_context(reach(url))
        own = {
            "Worker lane, REST": ours.rest("order_worker"),
            "Inline lane, REST": ours.rest("order_inline"),
            "Inline lane, MCP": ours.mcp("order_inline"),
            "Batches of 20 reads, worker lane": ours.batch("order_worker"),
            "Batches of 20 reads, inline lane": ours.batch("order_inline"),
            "Keyed writes": ours.keyed_write(),
        }
        own = {name: target for name, target in own.items() if options.only in name}
        peers = {YARDSTICK: stack.enter_context(processes.fastmcp(url))}
        if not options.only:
            peers["FastMCP, tuned"] = stack.enter_context(processes.fastmcp(url, tuned=True))
        if options.all_peers:
            peers["ContextForge"] = stack.enter_context(gateways.contextforge(url))
            peers["LiteLLM"] = stack.enter_context(gateways.litellm(url))
        tallies, cpu_ms = measure(ours, peers | own, options)
        report(tallies, {name: cpu_ms[name] for name in own})
        answered = sum(
            tally.calls for name in own for runs in tallies[name].values() for tally in runs
        )
        recorded = ours.recorded()
        print(f"\nThe log holds {recorded} successful calls, and {answered} were answered rightly.")
        assert recorded == answered


def measure(ours, targets, options):
    tallies, cpu_ms = defaultdict(lambda: defaultdict(list)), {}
    for name, target in targets.items():
        tallies[name]["warm-up"].append(steady(target, CONNECTIONS, 2))
    for _ in range(options.rounds):
        for name, target in targets.items():
            ours.drained()
            before = ours.cpu_seconds()
            tallies[name]["many"].append(many := steady(target, CONNECTIONS, options.seconds))
            ours.drained()
            spent = {
                service: total - before[service] for service, total in ours.cpu_seconds().items()
            }
            cpu_ms[name] = {
                service: 1000 * total / max(many.calls, 1) for service, total in spent.items()
            }
            tallies[name]["one"].append(steady(target, 1, options.seconds / 4))
    return tallies, cpu_ms


def report(tallies, cpu_ms):
    rates = {name: [tally.rate for tally in runs["many"]] for name, runs in tallies.items()}
    alone = {
        name: median(percentile_ms(tally.right, 0.5) for tally in runs["one"])
        for name, runs in tallies.items()
    }
    print("| Measure | calls/s (range) | ratio | p99 ms | one caller, ms | ratio | not right |")
    print("|---|---|---|---|---|---|---|")
    for name, runs in tallies.items():
        rate, p99 = median(rates[name]), median(percentile_ms(t.right, 0.99) for t in runs["many"])
        failed = sum(t.wrong.total() + len(t.refused) for t in runs["many"] + runs["one"])
        print(
            f"| {name} | {rate:.0f} ({min(rates[name]):.0f} to {max(rates[name]):.0f}) "
            f"| {rate / median(rates[YARDSTICK]):.2f} | {p99:.0f} | {alone[name]:.2f} "
            f"| {alone[name] / (alone[YARDSTICK] or 1):.2f} | {failed} |"
        )
    print("\nCPU ms a call, in the last round:")
    for name, spent in cpu_ms.items():
        print(f"  {name}: " + ", ".join(f"{service} {ms:.2f}" for service, ms in spent.items()))
    for name, runs in tallies.items():
        if wrong := next((tally.wrong for tally in runs["many"] if tally.wrong), None):
            print(f"Wrong answers from {name}: {dict(wrong)}")


if __name__ == "__main__":
    main()
