import pytest

from tests.support.browser import staff_member
from tests.support.pages import Staff


@pytest.fixture(scope="module")
def auditor(gateway):
    return Staff(gateway, staff_member("Auditor"))
