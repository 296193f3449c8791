import pytest

from tests.support.backend import Backend
from tests.support.ops import unique


@pytest.fixture(scope="package")
def caller(ops):
    prefix = unique("http")
    return prefix, ops.agent(f"{prefix}_*")


@pytest.fixture
def tool(ops, caller):
    """tool(transport) adds a tool, and is a function that calls it."""
    prefix, agent = caller

    def add(transport, **settings):
        def call(arguments=None, **options):
            return agent.call(call.tool_id, arguments, **options)

        call.tool_id = ops.tool(transport, tool_id=unique(prefix), **settings)
        return call

    return add


@pytest.fixture
def server():
    """server(tls) is one more backend."""
    made = []

    def start(tls=None):
        made.append(Backend(tls=tls))
        return made[-1]

    yield start
    for each in made:
        each.stop()
