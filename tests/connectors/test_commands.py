import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_core.specs import Invalid
from registry.connectors.command.arguments import filled
from registry.connectors.errors import BadArguments
from tests.support.environment import FILE_ROOT
from tests.support.ops import unique
from tests.support.waiting import eventually

ECHO = "print(json.dumps(sys.argv[1:]))"
TOKEN = {"auth": {"type": "api_token", "token": "token-for-the-program"}, "auth_variable": "TOKEN"}


def python(ops, code, *arguments, action=None, **settings):
    command = [sys.executable, "-S", "-c", f"import json, os, sys, time\n{code}", *arguments]
    tool = ops.tool({"type": "command", "command": command, **settings}, action=action)
    agent = ops.agent(tool)
    return lambda **values: agent.call(tool, values)


def test_values_arrive_as_single_arguments_with_no_shell(ops):
    call = python(ops, ECHO, "{text}", "--tag={tags}", "--n={n}", "{{text}}", output="json")
    text = "a b; $(echo no) `x` * {n} '发"

    assert call(text=text, tags=["-x", "y"])["data"] == [text, "--tag=-x", "--tag=y", "{text}"]
    assert call(text="", n=-5)["data"] == ["", "--n=-5", "{text}"]


@pytest.mark.parametrize(
    "value", ["--help", -5, "@options", ["a", "-b"], "a\0b", "x" * 100_001, None], ids=range(7)
)
def test_a_value_that_is_no_plain_argument_is_refused(ops, value):
    assert python(ops, ECHO, "{value}")(value=value).outcome == (400, "invalid_arguments")


@given(st.text(), st.text())
def test_no_value_makes_an_option_unless_options_have_ended(first, second):
    values = {"a": first, "b": second}
    try:
        [word] = filled(["{a}{b}"], values)
    except BadArguments:
        assert (first + second)[0] in "-@" or "\0" in first + second
    else:
        assert word == first + second and not word.startswith("-")
    assert filled(["--", "{a}"], {"a": "-rf"}) == ["--", "-rf"]


def test_a_program_gets_a_clean_environment_its_input_and_its_credential(ops):
    code = "print(json.dumps([dict(os.environ), os.listdir(), sys.stdin.read()]))"
    call = python(ops, code, output="json", environment={"ZONE": "eu"}, stdin="args", **TOKEN)

    environment, files, stdin = call(a=1)["data"]

    usual = {
        "PATH",
        "HOME",
        "TMPDIR",
        "LANG",
        "TRACEPARENT",
        "X_REQUEST_ID",
        "__CF_USER_TEXT_ENCODING",
    }
    own = {name: value for name, value in environment.items() if name not in usual}
    assert (own, files, stdin) == ({"ZONE": "eu", "TOKEN": "[secret]"}, [], '{"a":1}')


def test_output_is_capped_and_the_program_still_finishes(ops):
    code = "print('ab', os.environ['TOKEN'], 'x' * 5_000_000); print('done', file=sys.stderr)"

    reply = python(ops, code, max_output_bytes=20, **TOKEN)()

    assert reply["data"] == {"exit_code": 0, "stdout": "ab ", "stderr": "done\n"}
    assert reply["truncated"]["more"]


def test_a_failure_is_an_error_for_a_read_and_in_doubt_for_a_write(ops):
    code = "sys.exit('no such branch')"

    read, write = python(ops, code, action="read")(), python(ops, code)()

    assert (read.outcome, write.outcome) == ((424, "backend_rejected"), (424, "outcome_unknown"))
    assert read["error"]["details"]["stderr"] == "no such branch\n"
    assert python(ops, code, ok_exit_codes=[0, 1])()["data"]["exit_code"] == 1


@pytest.mark.parametrize(
    ("parent_sleeps", "seconds", "status"), [(60, 2, "timeout"), (0, 30, "success")]
)
def test_no_child_outlives_the_call(ops, parent_sleeps, seconds, status):
    folder = FILE_ROOT / unique()
    folder.mkdir()
    code = (
        "if not (child := os.fork()): time.sleep(60)\n"
        f"open('child', 'w').write(str(child)); time.sleep({parent_sleeps})"
    )

    reply = python(ops, code, action="read", folder=str(folder), timeout_seconds=seconds)()

    assert reply["status"] == status
    eventually(lambda: has_ended(int((folder / "child").read_text())))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"command": ["true"]}, "not in REACH_COMMANDS"),
        ({"command": ["{program}"]}, "not in REACH_COMMANDS"),
        ({"command": [sys.executable, "--{name}"]}, "could become an option"),
        ({"command": "python -V"}, "valid list"),
        ({"folder": str(FILE_ROOT / "..")}, "not inside REACH_FILE_ROOTS"),
        ({"environment": {"LD_PRELOAD": "x"}}, "run other code"),
        ({"auth": TOKEN["auth"]}, "auth and auth_variable together"),
    ],
)
def test_a_wrong_tool_is_refused_when_it_is_saved(ops, settings, said):
    with pytest.raises(Invalid, match=said):
        ops.tool({"type": "command", "command": [sys.executable], **settings})
