import pytest

from tests.support.gateway import Gateway


@pytest.fixture(scope="package")
def _breakable(tmp_path_factory):
    gateway = Gateway(tmp_path_factory.mktemp("breakable") / "home", REACH_METRICS_TOKEN="m" * 16)
    try:
        yield gateway.start()
    finally:
        gateway.stop()


@pytest.fixture
def breakable(_breakable):
    """A gateway with servers of its own, whose processes a test may kill."""
    _breakable.wait_until_ready()
    return _breakable
