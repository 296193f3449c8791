"""A workflow of reads, whose steps run one after another or side by side."""

from functools import partial

from benchmarks.rig.reach import tool
from benchmarks.rig.timing import Timing, typical
from tests.support.ops import unique

STEPS = 3


def timings(site, scale):
    site.ops.apply(tools=[tool("workflow_step")])
    count = STEPS * scale
    for how, is_chained in (("in a chain", True), ("side by side", False)):
        name = unique("workflow")
        steps = [step(number, is_chained) for number in range(count)]
        result = f"[{', '.join(f'steps.s{n}.data.order_no' for n in range(count))}]"
        workflow = {"tool_id": name, "description": "Look orders up.", "steps": steps}
        site.ops.apply(workflows=[workflow | {"result": result}])
        call = site.calling(site.ops.agent(name, "workflow_step"), name)
        seconds = typical(call, partial(has_orders, count))
        yield Timing(f"Workflow, steps {how}", f"{count} steps", seconds)


def step(number, is_chained):
    return {
        "id": f"s{number}",
        "tool": "workflow_step",
        "needs": [f"s{number - 1}"] if is_chained and number else [],
        "arguments": {"order_no": f'"A{number}"'},
    }


def has_orders(count, response):
    return response.json()["data"] == [f"A{number}" for number in range(count)]
