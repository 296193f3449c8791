"""The rights check knows only what a plug-in says of its settings, and guards all the rest."""

from importlib.metadata import EntryPoint

import pytest
from pydantic import SecretStr

from executor.config.planning import plan
from executor.config.plans import Author
from executor.config.rights import Forbidden
from reach_core.specs import KEPT, EnvName, Invalid
from registry.connectors.base import Connection, Connector, Operation, Traits
from registry.connectors.types import connector_types
from tests.support.ops import unique


class VaultConnection(Connection):
    cluster: str
    verify: bool = True
    batch: int = 10
    phrase: SecretStr | None = None
    phrase_env: EnvName | None = None
    dsn: str | None = None
    keytab_file: str | None = None
    helper: str | None = None
    query: str | None = None
    jail: list[str] = ["/"]
    run_as: int = 1


class VaultOperation(VaultConnection, Operation):
    shelf: str = ""
    script: str = ""


class BoardConnection(Connection):
    cluster: str
    phrase: str


class Vault(Connector):
    connection_spec, operation_spec = VaultConnection, VaultOperation
    address_settings, request_settings = ("cluster", "verify", "dsn"), ("batch", "shelf")

    @classmethod
    def validate(cls, operation):
        return Traits()


class Board(Connector):
    connection_spec = BoardConnection
    request_settings = ("cluster", "phrase")


@pytest.fixture
def change(ops, operator, monkeypatch):
    """change(**settings) plans an edit, by one of Ops, of a plug-in's connector with a secret."""
    for name in ("Vault", "Board"):
        point = EntryPoint(name.lower(), f"{__name__}:{name}", "tests")
        monkeypatch.setitem(connector_types(), point.name, point)
    name, stored = unique(), {"type": "vault", "cluster": "north", "phrase": "hush"}
    ops.apply(connectors={name: stored})
    yield lambda **settings: plan(
        {"connectors": {name: stored | {"phrase": KEPT} | settings}}, Author("ops", operator.user)
    )
    ops.remove("connectors", name)


@pytest.mark.parametrize(
    "settings",
    [
        {"cluster": "south"},
        {"verify": False},
        {"phrase": None, "phrase_env": "HOME"},
        {"phrase": "known", "keytab_file": "vault.keytab"},
        {"phrase": "known", "helper": "sh"},
        {"phrase": "known", "query": "sh"},
        {"phrase": "known", "jail": []},
        {"phrase": "known", "run_as": 0},
        {"phrase": "known", "cluster": "/run/vault"},
        {"phrase": "known", "dsn": "sqlite:///vault.db"},
        {"phrase": "known", "dsn": "vault://north/db?keyfile=vault.key"},
    ],
)
def test_a_plug_ins_secret_stays_where_it_is(change, settings):
    with pytest.raises(Forbidden):
        change(**settings)

    assert change(batch=5).changes
    assert change(cluster="south", dsn="vault://south/db", phrase="known").changes


def test_a_secret_cannot_be_shown_by_changing_the_connectors_type(change):
    with pytest.raises(Invalid, match="cannot be kept"):
        change(type="board")

    assert change(type="board", phrase="public").changes


def test_a_tools_undeclared_setting_is_for_superusers_to_set_and_to_drop(change, ops, operator):
    def plan_tool(name, transport, **settings):
        tool = {"tool_id": name, "description": "Ours.", "transport": transport, **settings}
        return plan({"tools": {name: tool}}, Author("ops", operator.user))

    plain = {"type": "vault", "cluster": "north", "shelf": "a"}
    scripted = plain | {"script": "report"}
    name = ops.tool(scripted)
    try:
        for refused in (
            lambda: plan_tool(unique(), scripted),
            lambda: plan_tool(name, plain),
            lambda: plan_tool(name, scripted, input_schema={"type": "object"}),
        ):
            with pytest.raises(Forbidden, match="superuser can set script"):
                refused()
        assert plan_tool(unique(), plain).changes
        assert plan_tool(name, scripted).changes
    finally:
        ops.remove("tools", name)
