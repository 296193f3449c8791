import os
import re
import subprocess
import sys

from tests.support.environment import CHECKOUT
from tests.support.waiting import at_once

PRINTED = {
    "plain_rest.py": (
        r"Best tool: order_query\nOrder A1001 is shipped\nHint: Check the order number .*\n"
        r"Created order (A\d+)\nCreated order \1\n"
    ),
    "openai_sdk.py": (
        r"Order A1001 is shipped\. Order A1002 is delivered\.\n"
        r"Sample customer 3 is a gold customer\.\n"
    ),
    "mcp_client.py": r"(?s).*order_create writes\norder_query reads\n.*Order A1001 is shipped\n",
}


def test_the_examples_work_against_the_demo(own_gateway):
    demo = own_gateway().start("--demo")
    environment = os.environ | {"REACH_URL": demo.url, "REACH_KEY": demo.agent("support_bot").key}
    examples = list(PRINTED)

    def run(position):
        program = [sys.executable, CHECKOUT / "examples" / examples[position]]
        return subprocess.run(program, env=environment, capture_output=True, text=True, timeout=120)

    for name, done in zip(examples, at_once(len(examples), run), strict=True):
        assert re.fullmatch(PRINTED[name], done.stdout), done.stdout + done.stderr
