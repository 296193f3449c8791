"""Results of 1 KB, 1 MB and 10 MB in both lanes, and a page from the end of each."""

import json
from functools import partial

from benchmarks.rig.backend import sized
from benchmarks.rig.timing import Timing, typical

SIZES = {1: {"Small": ("1 KB", 10**3), "Large": ("1 MB", 10**6)}}
SIZES[10] = {"Small": ("10 KB", 10**4), "Large": ("10 MB", 10**7)}
PAGE = 5


def timings(site, scale):
    for kind, (label, size) in SIZES[scale].items():
        rows = json.loads(sized(size))
        for lane in ("worker", "inline"):
            call = site.caller({"connector": "orders", "path": f"/sized/{size}"}, lane=lane)
            feature = f"{kind} result, {lane} lane"
            yield Timing(feature, label, typical(call, partial(begins, rows)))
            # Only what was trimmed is sure to be kept.
            reply = call(max_tokens=200).json()
            yield Timing(f"{feature}: a page", label, last_page(site, call.agent, reply, rows))


def begins(rows, response):
    reply = response.json()
    shown = len(reply["data"])
    available = reply["truncated"]["available"] if reply["truncated"] else shown
    return shown and reply["data"] == rows[:shown] and available == len(rows)


def last_page(site, agent, reply, rows):
    path = f"/api/v1/calls/{reply['call_id']}/result?offset={len(rows) - PAGE}&limit={PAGE}"
    return typical(
        lambda: site.gateway.http.get(path, headers=agent.headers),
        lambda response: response.json().get("data") == rows[-PAGE:],
    )
