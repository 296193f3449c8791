"""What the chat loop adds before the first token, against asking the scripted model directly."""

import time
from statistics import median

from benchmarks.rig.site import catalogue_tool
from benchmarks.rig.timing import Timing
from registry.for_models import safe_name
from tests.chat.scripted import Model, says

MESSAGES, TOOLS, RUNS = 10, 5, 15
WORD = "Shipped"
TURN = "Where is my order, and when will the parcel reach the depot? " * 8


def timings(site, scale):
    catalogue = site.grow_catalogue(scale)
    model = site.own(Model(site.ops))
    agent = site.ops.agent(model.rule, "shop.*")
    messages = [{"role": "user", "content": TURN}] * MESSAGES * scale
    names = [safe_name(catalogue_tool(n)["tool_id"]) for n in range(TOOLS * scale)]
    functions = [{"type": "function", "function": {"name": name}} for name in names]
    items = [{"type": "function", "name": name} for name in names]
    named = f"{len(messages)} messages, {len(names)} tools"
    for feature, size, path, body in (
        ("Chat Completions", named, "chat/completions", {"messages": messages, "tools": functions}),
        ("Responses", named, "responses", {"input": messages, "tools": items}),
        ("no tools named", catalogue, "chat/completions", {"messages": messages[:1]}),
    ):
        model.script(says(WORD))
        request = {"json": body | {"model": model.name, "stream": True}, "headers": agent.headers}
        direct, through = (
            median(first_token(site, f"{url}/v1/{path}", request) for _ in range(RUNS))
            for url in (model.url, site.gateway.url)
        )
        assert "tools" not in body or set(names) <= model.tools(-1).keys()
        yield Timing(f"Chat, added before the first token: {feature}", size, through - direct)


def first_token(site, url, request):
    began = time.perf_counter()
    with site.gateway.http.stream("POST", url, **request) as response:
        arrivals = [time.perf_counter() for line in response.iter_lines() if WORD in line]
    assert arrivals, f"{url} answered {response.status_code}, without the model's word."
    return arrivals[0] - began
