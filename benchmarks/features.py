"""One caller's median time for each feature, on a usual input and on ten times that.

It starts its own gateway, uses it as users do, and stops at the first wrong answer.
"""

import argparse
import os
import sys
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module

import django

# In this order, so that calls are timed before the large catalogue is there.
PARTS = ("connectors", "results", "workflow", "catalogue", "chat", "console", "log", "commands")
SCALES = (1, 10)


def measure(site, parts):
    """For each feature, its timings from the smallest input to the largest."""
    rows = defaultdict(list)
    for names in ([p for p in parts if p in PARTS[:3]], [p for p in parts if p in PARTS[3:]]):
        for scale in SCALES:
            for name in names:
                print(f"Timing {name} at {scale}x.", file=sys.stderr)
                for timing in import_module(f"benchmarks.parts.{name}").timings(site, scale):
                    rows[PARTS.index(name), timing.feature].append(timing)
    return [rows[key] for key in sorted(rows, key=lambda key: key[0])]


def table(rows):
    yield "| Feature | Small input | ms | Large input | ms |"
    yield "|---|---|--:|---|--:|"
    for timings in rows:
        cells = [f"{each.size} | {milliseconds(each.seconds)}" for each in timings]
        yield f"| {timings[0].feature} | {' | '.join([*cells, ' | '][: len(SCALES)])} |"


def milliseconds(seconds):
    return f"{seconds * 1000:,.{int(seconds < 0.1)}f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    chosen = parser.parse_args().only
    # It points the settings at a scratch home, so it comes before them.
    import_module("tests.support.environment")
    os.environ["DJANGO_SETTINGS_MODULE"] = "reach_site.settings"
    django.setup()
    with ExitStack() as stack:
        site = import_module("benchmarks.rig.site").Site(stack)
        print("\n".join(table(measure(site, [part for part in PARTS if part in chosen]))))


if __name__ == "__main__":
    main()
