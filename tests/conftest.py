import pytest
from django.db import connection
from hypothesis import HealthCheck, settings

from tests.support.backend import Backend
from tests.support.gateway import Gateway
from tests.support.ops import Ops

pytest_plugins = ["tests.support.browser"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--crash-calls", type=int, default=700, help="how long the crash test runs")
    parser.addoption("--crash-seed", type=int, default=1)


@pytest.fixture(scope="session")
def gateway(django_db_blocker):
    """The running product. This process shares its database, and may use the ORM on it."""
    shared = Gateway(REACH_WEB_PROCESSES="2")
    try:
        with django_db_blocker.unblock():
            yield shared.start()
            connection.close()
            connection.close_pool()
    finally:
        shared.stop()


@pytest.fixture(scope="session")
def ops(gateway):
    return Ops(gateway)


@pytest.fixture
def backend():
    server = Backend()
    yield server
    server.stop()


@pytest.fixture
def own_gateway(tmp_path):
    """Makes gateways for tests that break things or need other settings. A start takes seconds."""
    made = []

    def make(home=tmp_path / "home", **environment):
        made.append(Gateway(home, **environment))
        return made[-1]

    yield make
    for gateway in made:
        gateway.stop()
