import pytest

from tests.support.browser import staff_member
from tests.support.pages import Staff


@pytest.fixture(scope="session")
def admin(gateway):
    return Staff(gateway, staff_member(superuser=True))


@pytest.fixture
def staff(gateway):
    """staff(*groups, on_objects=...) is a new member of staff, logged in."""
    return lambda *groups, **rights: Staff(gateway, staff_member(*groups, **rights))
