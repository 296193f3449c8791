"""On a gateway of its own, since exporting and pruning concern the whole configuration."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_core import yamltext
from tests.support.certificates import Authority
from tests.support.environment import CHECKOUT
from tests.support.gateway import Gateway

PAGES = ("credentials.md", "configuration.md", "connectors/http.md")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    gateway = Gateway(tmp_path_factory.mktemp("export") / "home")
    yield gateway.start()
    gateway.stop()


def test_the_manuals_examples_apply(alone):
    text = "".join((CHECKOUT / "docs" / page).read_text() for page in PAGES)
    examples = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)

    assert "create tools." in alone.run("apply", "-", stdin="---\n".join(examples)).stdout


def test_an_export_holds_no_secret_and_applies_unchanged(alone, backend):
    inline = {"type": "basic_auth", "username": "bot", "password": "secret-2"}
    tls = Authority().issue()
    tool = {
        "tool_id": "kept",
        "description": "NO\n  09:00 订单\x00",
        "input_schema": {
            "properties": {"z": {"maximum": 10**30}, "a": {"enum": ["on", "1e3", 1.5]}}
        },
        "transport": backend.transport(auth="named"),
    }
    alone.apply(
        {
            "credentials": {"named": {"type": "api_token", "token": "secret-1"}},
            "connectors": {"inline": {"type": "http", "auth": inline, "tls": tls}},
            "tools": [tool],
            "agents": [{"name": "reader"}],
            "policies": [
                {"name": "p", "principals": "agent:reader", "permissions": [{"resource": "kept"}]}
            ],
        }
    )

    exported = alone.run("export").stdout

    assert not any(secret in exported for secret in ("secret-1", "secret-2", "PRIVATE KEY"))
    assert tool in yamltext.read_document(exported)["tools"]
    assert alone.run("apply", "-", "--prune", stdin=exported).stdout == "No changes.\n"
    alone.agent("reader").call("kept")
    assert backend.received[0].headers["Authorization"] == "Bearer secret-1"


def test_prune_deletes_only_in_the_sections_given_and_nothing_that_is_in_use(alone, backend):
    token = {"type": "api_token", "token": "a-secret"}
    tools = [{"tool_id": name, "transport": backend.transport(auth="used")} for name in ("a", "b")]
    alone.apply(
        {"credentials": {"used": token}, "users": [{"id": "u1"}, {"id": "u2"}], "tools": tools}
    )

    pruned = alone.run("apply", "-", "--prune", stdin=json.dumps({"users": [{"id": "u1"}]}))
    refused = alone.run("apply", "-", "--prune", stdin="credentials: {}", check=False)

    changes = re.findall(r"^(?:create|update|delete) (.*)", pruned.stdout, re.MULTILINE)
    assert "users.u2" in changes and all(re.match(r"users\.(?!u1)", each) for each in changes)
    assert refused.returncode == 1
    assert "Nothing was changed" in refused.stderr and "There is no credential" in refused.stderr


TEXTS = st.text() | st.sampled_from(
    ["007", "1.10", "1e3", "+1", ".5", "on", "null", "~", "<<", "0x1"]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
)


@given(VALUES)
def test_whatever_is_written_as_yaml_is_read_back_the_same(value):
    assert yamltext.read_document(yamltext.write({"a": value})) == {"a": value}
