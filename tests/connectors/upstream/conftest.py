from contextlib import ExitStack

import pytest

from tests.connectors.upstream.agents import Callee


@pytest.fixture
def callee(ops):
    made = []

    def make(*arguments, **settings):
        made.append(Callee(ops, *arguments, **settings))
        return made[-1]

    yield make
    for each in made:
        each.server.stop()


@pytest.fixture
def started():
    """started(server) stops it when the test ends."""
    with ExitStack() as stack:
        yield lambda server: stack.callback(server.stop) and server
