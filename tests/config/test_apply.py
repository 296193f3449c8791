import io
import json

import pytest
from django.core.management import CommandError, call_command

from executor import snapshot
from tests.support.ops import unique
from tests.support.waiting import eventually

FILE = """\
credentials:
  NAME: {type: api_token, token: a-secret-value}
connectors:
  NAME:
    type: http
    base_url: http://127.0.0.1:9/api
    auth: NAME
tools:
  - tool_id: NAME
    description: Look up one order.
    input_schema:
      type: object
      properties:
        order_no: {type: string}
    transport:
      connector: NAME
      path: /orders/{order_no}
"""


@pytest.fixture
def name(gateway):
    return unique("config")


@pytest.fixture
def apply(name, tmp_path, monkeypatch):
    """Runs the command on files of these texts, in which NAME stands for the test's own."""
    monkeypatch.chdir(tmp_path)

    def run(*texts, encoding="utf-8", **options):
        files = [tmp_path / f"{letter}.yaml" for letter, _ in zip("abc", texts, strict=False)]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text.replace("NAME", name).encode(encoding))
        call_command(
            "apply", *(file.name for file in files), stdout=(out := io.StringIO()), **options
        )
        return out.getvalue().replace(name, "NAME")

    return run


def stored(name):
    config = snapshot.refresh()
    return [kind.__name__ for kind, rows in config.rows.items() if name in rows]


def test_apply_prints_what_changes_and_twice_changes_nothing(gateway, apply, name):
    first = apply(FILE).splitlines()

    assert first[:3] == ["create credentials.NAME", "create connectors.NAME", "create tools.NAME"]
    assert apply(FILE) == "No changes.\n"
    assert len(eventually(lambda: gateway.records(kind="config", tool_id=name))) == 1
    changed = apply(FILE.replace("one order", "an order").replace("a-secret", "another"))
    assert changed.splitlines()[:2] == [
        "update credentials.NAME (secret)",
        "update tools.NAME (description)",
    ]


def test_a_dry_run_shows_the_changes_and_saves_none(apply, name):
    assert "create tools.NAME" in apply(FILE, dry_run=True)

    assert stored(name) == []


def test_a_section_is_pruned_if_it_is_an_empty_list_and_not_if_it_is_a_bare_key(apply):
    apply("users: [{id: NAME}]")

    assert "delete users.NAME" in apply("users: []", prune=True, dry_run=True)
    assert apply("users:", prune=True, dry_run=True) == "No changes.\n"


def test_a_mistake_in_the_last_file_leaves_nothing_of_the_first(apply, name):
    with pytest.raises(CommandError, match=r"Nothing was changed.\nb\.yaml:3"):
        apply(FILE, "agents:\n  - name: NAME\n    grups: [a]\n")

    assert stored(name) == []


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("tools:", "tool:", "a.yaml:8: tool: Unknown key. The nearest valid key is 'tools'."),
        (
            "base_url",
            "baseurl",
            "a.yaml:6: connectors.NAME.baseurl: Unknown key. The nearest valid key is 'base_url'.",
        ),
        (
            "  path:",
            "  pth:",
            "a.yaml:17: tools.NAME.transport.pth: Unknown key. The nearest valid key is 'path'.",
        ),
        (
            "- tool_id",
            "- toolid",
            "a.yaml:9: tools[0].toolid: Unknown key. The nearest valid key is 'tool_id'.",
        ),
        (
            "{type: string}",
            "{type: string, maxLenght: 9}",
            "a.yaml:14: tools.NAME.input_schema.properties.order_no.maxLenght: "
            "Unknown key. The nearest valid key is 'maxLength'.",
        ),
        ("{type: string}", "{type: strng}", "Unknown type 'strng'. Did you mean 'string'?"),
        (
            "{type: string}",
            "{minimum: few}",
            "a.yaml:14: tools.NAME.input_schema.properties.order_no.minimum: Not valid",
        ),
        ("{type: string}", "{$ref: '#/$defs/gone'}", "tools.NAME.input_schema: Not valid"),
        (
            "/{order_no}",
            "/{order_num}",
            "needs 'order_num', which is not in input_schema. Did you mean 'order_no'?",
        ),
        (
            "auth: NAME",
            "auth: absent-one",
            "To add it:\ncredentials:\n"
            "  absent-one: {type: api_token, token_env: ABSENT_ONE_TOKEN}",
        ),
        (
            "token: a-secret-value",
            "token_env: REACH_SECRET_KEY",
            "one of the gateway's own settings",
        ),
        (
            "    auth: NAME",
            "    auth: NAME\n    auth: NAME",
            "line 8, column 5: the key 'auth' appears twice",
        ),
        ("    type: http", "\ttype: http", "indent with spaces and not tabs"),
        ("credentials:", "// Orders\ncredentials:", "or a // comment"),
    ],
)
def test_a_mistake_is_told_with_its_place(apply, name, right, wrong, told):
    with pytest.raises(CommandError) as refusal:
        apply(FILE.replace(right, wrong))

    assert told in str(refusal.value).replace(name, "NAME")
    assert "a-secret-value" not in str(refusal.value)


def test_a_schema_never_fetches_a_reference(apply, backend):
    with pytest.raises(CommandError, match="Not valid"):
        apply(FILE.replace("{type: string}", f"{{$ref: '{backend.url}/schema.json'}}"))

    assert not backend.received


def test_an_entry_in_two_files_or_a_key_twice_in_json_is_refused(apply):
    with pytest.raises(CommandError, match=r"b\.yaml:2: .* appears twice in credentials"):
        apply(FILE, FILE)
    with pytest.raises(CommandError, match="the key 'tools' appears twice"):
        apply('{"tools": [], "tools": []}')


def test_a_file_that_is_one_tool_alone_is_accepted_and_a_post_is_said_to_write(
    ops, apply, name, backend
):
    transport = backend.transport("/orders", method="post")

    printed = apply(json.dumps({"tool_id": "NAME", "transport": transport}))

    assert "A POST tool is a write." in printed
    assert ops.agent(name).call(name).outcome == (200, "success")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_configuration(apply, encoding):
    text = FILE.replace("Look up one order.", "|\n      查询订单\n      by number")
    apply(text)

    assert apply(text.replace("\n", "\r\n"), encoding=encoding) == "No changes.\n"


def test_unquoted_values_reach_the_backend_as_they_were_written(ops, apply, name, backend):
    written = {
        "day": "2031-03-09",
        "on": "on",
        "land": "NO",
        "at": "09:00",
        "code": "007",
        "v": "1.10",
    }
    headers = "".join(f"        {key}: {text}\n" for key, text in written.items())
    apply(FILE.replace("http://127.0.0.1:9", backend.url) + f"      headers:\n{headers}")

    ops.agent(name).call(name, {"order_no": "1"})

    assert {key: backend.received[0].headers[key] for key in written} == written
