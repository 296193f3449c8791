"""A new gateway's life: the empty dashboard, the first export, tampering, and a restore."""

import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command

from tests.support.waiting import eventually

NAMED_BY_THE_INTERFACE = {
    *("kind", "call_id", "trace_id", "parent_id", "agent", "user", "tool_id", "status", "rules"),
    *("arguments", "result", "arguments_hash", "removed_fields", "attempts", "timings"),
}


def test_a_new_gateway_guides_exports_and_finds_a_cut(own_gateway, backend, tmp_path):
    gateway = own_gateway().start()
    assert "Register a tool" in gateway.log_in().text

    gateway.apply(
        {
            "tools": [{"tool_id": "t", "description": "A.", "transport": backend.transport("/")}],
            "agents": [{"name": "a"}],
            "policies": [
                {
                    "name": "p",
                    "principals": ["agent:a"],
                    "permissions": [{"resource": "t", "action": "read"}],
                }
            ],
        }
    )
    reply = gateway.agent("a").call("t", {"n": 123456789012345678901234, "city": "北京"})
    last = gateway.record(reply)["seq"]
    assert "Register a tool" not in gateway.http.get("/admin/").text

    [line] = gateway.run("audit", "export", "--kind", "CALL", "--tool", "t").stdout.splitlines()
    exported = json.loads(line)
    assert exported.keys() >= NAMED_BY_THE_INTERFACE
    assert exported["arguments"] == {"n": 123456789012345678901234, "city": "北京"}
    table = gateway.run("audit", "export", "--format", "csv", "--after", last - 2).stdout
    assert [row["kind"] for row in csv.DictReader(io.StringIO(table))] == ["config", "call"]

    kept = tmp_path / "checkpoints"
    kept.write_text(gateway.run("audit", "checkpoint").stdout, "utf-8-sig", newline="\r\n")
    assert f"{last} records verify" in gateway.run("audit", "verify", "--checkpoint", kept).stdout

    gateway.sql(
        f"""SET reach.pruning = 'on'; DELETE FROM audit_record WHERE seq = {last};
        UPDATE audit_chainhead SET (seq, hash) =
            (SELECT seq, hash FROM audit_record WHERE seq = {last - 1})"""
    )
    broken = gateway.run("audit", "verify", check=False)
    assert broken.returncode == 1
    assert "cut off" in broken.stderr

    gateway.run("audit", "checkpoint", "--reset")
    assert eventually(lambda: gateway.records(seq=last))[0]["name"] == "checkpoint"
    assert "intact" in gateway.run("audit", "verify").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["export", "--since", "last week"], "since: Enter a valid date/time"),
        (["verify", "--checkpoint", "12:abc"], "a colon, and its hash"),
        (["verify", "--checkpoint", "/no/such/file"], "No such file"),
    ],
)
def test_a_bad_option_is_named(arguments, words):
    with pytest.raises(CommandError, match=words):
        call_command("audit", *arguments)
