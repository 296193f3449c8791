"""Exporting and verifying the audit log. Each is one run of a command, with its start-up."""

import csv
import io
import json
from functools import partial

from audit.models import Record
from benchmarks.rig.timing import Timing, once


def timings(site, scale):
    size = site.grow_log(scale)
    stored, audit = Record.objects.count(), partial(site.gateway.run, "audit")

    def has_every_line(done):
        return len([json.loads(line) for line in done.stdout.splitlines()]) >= stored

    def has_every_row(done):
        return len(list(csv.DictReader(io.StringIO(done.stdout)))) >= stored

    for words, is_right in {
        "export": has_every_line,
        "export --format csv": has_every_row,
        "verify": lambda done: done.returncode == 0,
    }.items():
        yield Timing(f"`reach audit {words}`", size, once(partial(audit, *words.split()), is_right))
