from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.connectors import servers, shop

SERVERS = {
    "postgres": servers.Postgres,
    "mysql": servers.MySql,
    "redis": servers.Redis,
    "rabbitmq": servers.RabbitMq,
}


def _needs(item):
    values = getattr(item, "callspec", None) and item.callspec.params
    chosen = [values.get(name) for name in ("database", "broker")] if values else []
    return {*item.fixturenames, *chosen} & SERVERS.keys()


@pytest.fixture(scope="package")
def started(request):
    """The servers that the chosen tests need. They are slow to start, so they start together."""
    made = {name: SERVERS[name]() for name in set().union(*map(_needs, request.session.items))}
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
