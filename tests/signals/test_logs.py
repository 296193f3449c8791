import json
import logging
import os
import threading

import pytest

from reach_core import logs
from tests.signals.conftest import BACKEND_TOKEN
from tests.support.waiting import eventually


def both_lines(watched, call_id):
    eventually(lambda: len(watched.lines(call_id=call_id)) >= 2)
    start, end = sorted(watched.lines(call_id=call_id), key=lambda line: "status" in line)
    assert (start["event"], end["event"]) == ("call.start", "call.end")
    return start, end


@pytest.mark.parametrize(
    ("tool", "process", "status"),
    [
        ("read", "worker", "success"),
        ("inline", "web", "success"),
        ("write", "worker", "success"),
        ("made_up", "web", "error"),
    ],
)
def test_a_call_has_a_start_and_an_end_line(watched, tool, process, status):
    watched.backend.on(f"/{tool}", {"said": "the-result"})
    reply = watched.caller.call(tool, {"word": "the-argument"}, {"X-Request-ID": 'r"1'})

    start, end = both_lines(watched, reply["call_id"])

    about = {"agent_id": "watched", "tool_id": tool, "trace_id": reply["trace_id"]}
    assert about.items() <= start.items() and about.items() <= end.items()
    assert (start["process"], start["request_id"]) == ("web", 'r"1')
    assert (end["process"], end["status"]) == (process, status)
    assert end["duration_ms"] == reply["duration_ms"]
    for private in ("the-argument", "the-result", BACKEND_TOKEN, watched.caller.key):
        assert private not in json.dumps(watched.lines())


def test_a_repeated_write_ends_as_a_replay_of_the_first(watched):
    first, _ = (watched.caller.call("write", None, {"Idempotency-Key": "once"}) for _ in range(2))
    [replay] = eventually(lambda: watched.lines(replay_of=first["call_id"]))
    assert both_lines(watched, replay["call_id"])[1]["status"] == "replayed"
    assert both_lines(watched, first["call_id"])[1]["status"] == "success"


def test_a_command_prints_its_answer_and_no_log(watched):
    done = watched.run("call", "--as", "watched", "inline", "{}")
    assert (json.loads(done.stdout)["status"], done.stderr) == ("success", "")


def test_a_level_that_does_not_exist_is_refused_by_name(watched):
    done = watched.run("key", "watched", check=False, REACH_LOG_LEVEL="loud")
    assert "REACH_LOG_LEVEL must be debug, info, warning or error" in done.stderr


@pytest.mark.parametrize(
    ("said", "logged"),
    [
        ("GET https://u:p@a.test:8443/x?key=k failed", "GET https://a.test:8443 failed"),
        ("to 'https://hooks.test/T1/secret'", "to 'https://hooks.test'"),
        ("redis://:p@ss@cache:6379/0 is down", "redis://cache:6379 is down"),
        ("Internal Server Error: /callbacks/gAAAA", "Internal Server Error: /callbacks/…"),
        ("Retrying /v1/x?token=t", "Retrying /v1/x?…"),
        ("Is it up? No.", "Is it up? No."),
    ],
)
def test_a_librarys_message_and_any_traceback_lose_their_tokens(tmp_path, said, logged):
    with (tmp_path / "log").open("w") as file:
        log, fault = logs.Log("web", file.fileno()), (OSError, OSError(said), None)
        log.handle(logging.LogRecord("httpx", logging.ERROR, "", 0, said, None, fault))
        log.finish()
    line = json.loads((tmp_path / "log").read_text())
    assert (line["message"], line["exception"]) == (logged, f"OSError: {logged}")


def test_a_pipe_that_nobody_reads_holds_nothing_up_and_the_loss_is_counted():
    reading, writing = os.pipe()
    log, count, lines = logs.Log("web", writing), 3 * logs.MOST_WAITING_LINES, []
    for number in range(count):
        log.add({"number": number, "padding": "x" * 100})

    with open(reading) as pipe:  # noqa: PTH123
        reader = threading.Thread(target=lambda: lines.extend(map(json.loads, pipe)))
        reader.start()

        def dropped():
            return sum(int(line["message"].split()[0]) for line in lines[:] if "message" in line)

        eventually(lambda: dropped() + sum("number" in line for line in lines[:]) == count)
        log.finish()
        os.close(writing)
        reader.join()
    assert dropped() >= logs.MOST_WAITING_LINES
