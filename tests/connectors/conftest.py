from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.connectors import servers, shop

SERVERS = {
    "postgres": servers.Postgres,
    "mysql": servers.MySql,
    "redis": servers.Redis,
    "rabbitmq": servers.RabbitMq,
}


def _needs(item):
    """A test names its servers as fixtures, or as the values of a parameter."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return {name for name in SERVERS if name in (*item.fixturenames, *values)}


@pytest.fixture(scope="package")
def started(request):
    """The servers that the chosen tests need. They are slow to start, so they start together."""
    ours = (
        item for item in request.session.items if item.path.is_relative_to(Path(__file__).parent)
    )
    made = {name: SERVERS[name]() for name in set().union(*map(_needs, ours))}
    with ThreadPoolExecutor() as pool:
        starting = {name: pool.submit(server.start) for name, server in made.items()}
        yield lambda name: starting[name].result()
    for server in made.values():
        server.stop()


@pytest.fixture(scope="package")
def postgres(started):
    return shop.fill(started("postgres"))


@pytest.fixture(scope="package")
def mysql(started):
    return shop.fill(started("mysql"))


@pytest.fixture(params=["postgres", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
def rabbitmq(started):
    return started("rabbitmq")


@pytest.fixture(scope="package")
def redis(started):
    return started("redis")


@pytest.fixture(params=["redis", "rabbitmq"])
def broker(request):
    return request.getfixturevalue(request.param)
