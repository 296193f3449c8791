"""A connector from another package gets its form from its typed settings."""

import httpx
import pytest
from django.core.wsgi import get_wsgi_application

from registry.connectors.types import connector_types
from tests.support.ops import unique
from tests.support.pages import Staff, row_of

PLUG_IN = '''
from typing import Literal
from pydantic import SecretStr
from registry.connectors.base import Connection, Connector, Operation, Reply, Traits

class PagerConnection(Connection):
    region: Literal["eu", "us"]
    """Where the pager's account lives."""
    pin: SecretStr | None = None

class PagerOperation(PagerConnection, Operation):
    urgent: bool = False
    routes: list[tuple[str, int]] = []

class Pager(Connector):
    connection_spec, operation_spec = PagerConnection, PagerOperation
    validate = classmethod(lambda cls, operation: Traits())
    execute = lambda self, operation, request: Reply()
'''


@pytest.fixture
def with_plug_in(gateway, admin, tmp_path, monkeypatch):
    """The console as this process serves it, with a package that the shared gateway lacks."""
    (tmp_path / "form_pager.py").write_text(PLUG_IN)
    (package := tmp_path / "form_pager-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: form-pager\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[agent_reach.connectors]\npager = form_pager:Pager\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    connector_types.cache_clear()
    yield Staff(gateway, admin.user, transport=httpx.WSGITransport(get_wsgi_application()))
    connector_types.cache_clear()


def test_a_plug_ins_settings_make_its_form(with_plug_in, admin, ops):
    tool_id = unique("tool")
    page = with_plug_in.add("tools").choose({"_name": tool_id, "transport.type": "pager"})
    assert page.options["transport.region"] == ["", "eu", "us"]
    assert "Where the pager's account lives." in page.text
    assert "transport.url" not in page.values

    page = page.submit({"transport.pin.secret": "4711-pin", "transport.urgent": "on"})
    assert list(page.errors) == ["transport.region"]
    page = page.submit({"transport.region": "eu", "transport.routes": "[[night, 2]]"})
    try:
        stored = row_of("tools", tool_id).document_with_secrets()["transport"]
        own = {"region": "eu", "pin": "4711-pin", "urgent": True, "routes": [["night", 2]]}
        assert stored == {"type": "pager", **own}
        assert "4711-pin" not in page.html

        # Where the package is missing, the pages say so, and saving cannot drop its settings.
        assert list(admin.open("tools", tool_id).submit().errors) == ["transport.type"]
        assert "Unknown type 'pager'" in admin.open("tools", tool_id, "try").text
    finally:
        ops.remove("tools", tool_id)
