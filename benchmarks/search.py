"""Recall and latency of tool search, on labelled sets. It needs no running gateway.

    ./reach bench search [--model Xenova/all-MiniLM-L6-v2] FOLDER

FOLDER holds one folder for each set, with tools.jsonl (name, description, input_schema) and
queries.jsonl (id, query, relevant).
"""

import argparse
import json
import os
import statistics
import tempfile
import time
import zlib
from itertools import cycle, islice
from pathlib import Path

import django
import psutil

TOP = 5
LARGE = 10_000


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def tool_from(described, suffix=""):
    from registry import models
    from registry.backends import Backends
    from registry.tools import Tool

    document = described | {"tool_id": described["name"] + suffix, "name": None}
    row = models.Tool(name=document["tool_id"])
    row.store(document)
    return Tool(row, Backends({}, {}))


def indexed(tools):
    from registry.search.catalogues import catalogue_of

    if meanings := catalogue_of(tools).ranker().meanings:
        meanings.prepare(wait=None)


def search(tools, query):
    from registry.search.catalogues import catalogue_of

    return [tool.tool_id for tool in catalogue_of(tools).search(query, TOP, {})]


def is_held_out(query):
    """The weights were chosen on the other half."""
    return zlib.crc32(query["id"].encode()) % 2 == 1


def recalls(described, queries):
    """Recall in percent: of all the queries, and of those held out."""
    tools = tuple(map(tool_from, described))
    indexed(tools)
    found = [
        len({*search(tools, each["query"])} & {*each["relevant"]}) / len(each["relevant"])
        for each in queries
    ]
    held_out = [share for share, each in zip(found, queries, strict=True) if is_held_out(each)]
    return 100 * statistics.mean(found), 100 * statistics.mean(held_out)


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def report_latency(described, queries):
    tools = tuple(
        tool_from(each, f"_{n // len(described)}")
        for n, each in enumerate(islice(cycle(described), LARGE))
    )
    before = psutil.Process().memory_info().rss
    first = seconds(indexed, tools)
    grown = (psutil.Process().memory_info().rss - before) / 2**20
    times = [1000 * seconds(search, tools, each["query"]) for each in queries]
    changed = seconds(indexed, (*tools[1:], tool_from(described[0], "_changed")))
    cuts = statistics.quantiles(times, n=100)
    print(f"\nAt {LARGE:,} tools, over {len(times):,} queries")
    print(f"search: median {cuts[49]:.2f} ms, p95 {cuts[94]:.2f} ms, p99 {cuts[98]:.2f} ms")
    print(f"index: {first:.2f} s and {grown:.0f} MB at first, {changed:.2f} s after one change")


def report(folders):
    sets = {
        folder.name: (read_lines(folder / "tools.jsonl"), read_lines(folder / "queries.jsonl"))
        for folder in folders
    }
    print(f"{f'Recall@{TOP}':14}{'tools':>8}{'queries':>9}{'all':>7}{'held out':>10}")
    rows = []
    for name, (tools, queries) in sets.items():
        rows.append(recalls(tools, queries))
        print(f"{name:14}{len(tools):8}{len(queries):9}{rows[-1][0]:7.1f}{rows[-1][1]:10.1f}")
    overall, held_out = map(statistics.mean, zip(*rows, strict=True))
    print(f"{'mean':31}{overall:7.1f}{held_out:10.1f}", flush=True)
    return [[each for pair in sets.values() for each in pair[side]] for side in (0, 1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="", help="an embedding model: a hub's name, or a folder")
    parser.add_argument("--recall-only", action="store_true")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.glob("*/queries.jsonl"))
    if not folders:
        parser.error(f"{options.folder} holds no labelled sets.")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"REACH_HOME": home, "REACH_SEARCH_MODEL": options.model}
        os.environ["DJANGO_SETTINGS_MODULE"] = "reach_site.settings"
        django.setup()
        tools, queries = report(folders)
        if not options.recall_only:
            report_latency(tools, queries)


if __name__ == "__main__":
    main()
