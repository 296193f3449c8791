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
