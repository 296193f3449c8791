"""Importing, applying and exporting. Each is one run of a command, with its start-up."""

import json
from functools import partial

from benchmarks.rig import processes
from benchmarks.rig.site import catalogue, catalogue_tool
from benchmarks.rig.timing import Timing, once
from reach_core import yamltext
from registry.models import Tool
from tests.support.environment import SCRATCH
from tests.support.ops import unique

OPERATIONS = NEW_TOOLS = 100


def timings(site, scale):
    size, run = site.grow_catalogue(scale), site.gateway.run

    def applying(document, is_right):
        return once(partial(site.gateway.apply, document), is_right)

    exported = once(partial(run, "export"), lambda done: holds(done.stdout, Tool.objects.count()))
    yield Timing("`reach export`", size, exported)
    unchanged = applying(catalogue(scale), lambda said: "shop." not in said)
    yield Timing("`reach apply`, all of it unchanged", size, unchanged)
    edited = catalogue_tool(7) | {"name": unique()}
    seconds = applying({"tools": [edited]}, lambda said: f"tools.{edited['tool_id']}" in said)
    site.ops.apply(tools=[catalogue_tool(7)])
    yield Timing("`reach apply`, one tool changed", size, seconds)

    stem, count = unique("new"), NEW_TOOLS * scale
    tools = [catalogue_tool(n) | {"tool_id": f"{stem}_{n}"} for n in range(count)]
    seconds = applying({"tools": tools}, partial(are_stored, stem, count))
    yield Timing("`reach apply`, new tools", f"{count:,} tools", seconds)

    stem, count, source = unique("api"), OPERATIONS * scale, SCRATCH / "openapi.json"
    source.write_text(json.dumps(description(site.orders_url, count)))
    importing = partial(run, "import-openapi", source, "--connector", stem)
    for feature in ("`reach import-openapi`", "`reach import-openapi`, again"):
        seconds = once(importing, partial(are_stored, stem, count))
        yield Timing(feature, f"{count:,} operations", seconds)


def holds(text, count):
    document = yamltext.read_document(text)
    return len(document["tools"]) + len(document.get("workflows", ())) == count


def are_stored(stem, count, _):
    return Tool.objects.filter(name__startswith=stem).count() == count


def description(url, count):
    document = processes.description(url)
    [[path, item]] = document["paths"].items()
    fields = {f"field_{n}": {"type": "string", "description": f"Field {n}."} for n in range(10)}
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Order"}}}}
    operation = item["get"] | {"requestBody": body}
    paths = {
        f"/v{n}{path}": {
            "put": operation
            | {"operationId": f"change_{n}", "summary": catalogue_tool(n)["description"]}
        }
        for n in range(count)
    }
    schemas = {"Order": {"type": "object", "properties": fields}}
    return document | {"paths": paths, "components": {"schemas": schemas}}
