"""Searching and listing, for an agent that may use every tool."""

from functools import partial

from benchmarks.rig.processes import MCP_META, mcp_headers
from benchmarks.rig.site import catalogue_tool
from benchmarks.rig.timing import Timing, once, typical

PAGE = 50


def timings(site, scale):
    size, wanted = site.grow_catalogue(scale), catalogue_tool(site.tools - 123)
    get = partial(site.gateway.http.get, headers=site.shopper.headers)
    search = partial(get, "/api/v1/tools", params={"q": wanted["description"]})

    def is_first(response):
        return response.json()["results"][0]["tool_id"] == wanted["tool_id"]

    def is_a_page(response):
        return len(response.json()["results"]) == PAGE

    def is_everything(names):
        return len({name for name in names if name.startswith("shop.")}) == site.tools

    yield Timing("Search, the first, which builds the index", size, once(search, is_first))
    yield Timing("Search", size, typical(search, is_first))
    for feature, query in {"": "", ", by tag": "&tag=order", ", OpenAI": "&format=openai"}.items():
        seconds = typical(partial(get, f"/api/v1/tools?limit={PAGE}{query}"), is_a_page)
        yield Timing(f"REST list, a page of {PAGE}{feature}", size, seconds)
    describe = partial(get, f"/api/v1/tools/{wanted['tool_id']}")
    seconds = typical(describe, lambda got: got.json()["description"] == wanted["description"])
    yield Timing("REST, one tool's description", size, seconds)
    everything = partial(mcp_names, site)
    yield Timing("MCP tools/list, all pages, the first time", size, once(everything, is_everything))
    yield Timing("MCP tools/list, all pages", size, typical(everything, is_everything))


def mcp_names(site):
    names, position = [], {}
    headers = site.shopper.headers | mcp_headers("tools/list")
    while True:
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        body["params"] = {"_meta": MCP_META, **position}
        page = site.gateway.http.post("/mcp", json=body, headers=headers).json()["result"]
        names += [tool["name"] for tool in page["tools"]]
        if not page.get("nextCursor"):
            return names
        position = {"cursor": page["nextCursor"]}
