import pytest

from tests.support.staff import Manager


@pytest.fixture(scope="session")
def root(gateway):
    return Manager.of(gateway, superuser=True)


@pytest.fixture(scope="session")
def operator(gateway):
    return Manager.of(gateway, "Ops")


@pytest.fixture(scope="session")
def approver(gateway):
    return Manager.of(gateway, "Approver")


@pytest.fixture(scope="session")
def auditor(gateway):
    return Manager.of(gateway, "Auditor")
