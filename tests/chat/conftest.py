from functools import partial

import pytest

from tests.chat.scripted import Model, Talk

WAYS = {
    "chat": ("chat", False),
    "chat-streamed": ("chat", True),
    "responses": ("responses", False),
    "responses-streamed": ("responses", True),
}


@pytest.fixture(scope="package")
def model(ops):
    server = Model(ops)
    yield server
    server.stop()


@pytest.fixture(params=WAYS)
def any_way(request, model):
    """Makes an SDK client for an agent. The test runs for both APIs, streamed and not."""
    return partial(Talk, *WAYS[request.param], model)


@pytest.fixture
def chat(model):
    return partial(Talk, "chat", False, model)
