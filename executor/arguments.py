"""Reads, validates and completes a call's arguments."""

import re
from contextlib import suppress

import json_repair

from executor import access
from executor.calls import Call
from executor.errors import Refusal
from executor.snapshot import Snapshot
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json, deeper_than, dumps, parse, well_formed
from reach_core.words import place, quote
from registry.schemas.faults import fault
from registry.tools import Tool

MOST_LEVELS = 64
MOST_REPAIRED_CHARACTERS = 100_000
CODE_FENCE = re.compile(r"\A\s*```[A-Za-z0-9]*|```\s*\Z")
QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
# What repairing may change: quotes, commas, white space, and Python's words for constants.
CONTENT = re.compile(r"[^\s'\",\\]")
PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def read_arguments(given: Json) -> Document:
    """An object, from an object or from a string of JSON that is at most slightly broken."""
    arguments = _from_text(given) if isinstance(given, str) else {} if given is None else given
    if not isinstance(arguments, dict):
        message = f"The arguments must be an object of names and values, not {quote(arguments)}."
        raise Refusal("invalid_arguments", message)
    if deeper_than(MOST_LEVELS, arguments):
        raise Refusal("invalid_request", f"The arguments are nested over {MOST_LEVELS} deep.")
    return arguments


def validate(tool: Tool, arguments: Document) -> None:
    reserved = {name.lower() for name in tool.spec.inject}
    forged = [name for name in arguments if name.lower() in reserved] if reserved else []
    own = (
        {name: arguments[name] for name in arguments if name not in forged} if forged else arguments
    )
    faults = [fault(name, f"{name} is set by the gateway. Leave it out.") for name in forged]
    faults += _broken_text(own) or tool.argument_faults(own)
    if faults:
        raise Refusal("invalid_arguments", " ".join(f["message"] for f in faults), details=faults)


def inject(config: Snapshot, call: Call, tool: Tool) -> None:
    injected = {
        name: evaluate(config, call, source, f"the argument {name}")
        for name, source in tool.spec.inject.items()
    }
    call.arguments, call.injected = call.arguments | injected, tuple(injected)


def evaluate(config: Snapshot, call: Call, source: str, purpose: str) -> Json:
    """A value that the call cannot go on without."""
    compiled, variables = expression(source), access.variables(config, call)
    reason = "it is null"
    try:
        if (value := compiled.value(variables)) is not None:
            return value
    except ExpressionError as error:
        reason = str(error)
    message = f"The gateway cannot work out {purpose} from {source}"
    if "user" in compiled.uses and variables["user"] is None:
        hint = "Open a session for the user with POST /api/v1/sessions, and use its token."
        raise Refusal("invalid_request", f"{message}: the call is for no user.", hint=hint)
    if "session" in compiled.uses:
        hint = "Open a session whose context has that value with POST /api/v1/sessions."
        raise Refusal("invalid_request", f"{message}.", hint=hint)
    hint = "Give the arguments that it names."
    raise Refusal("invalid_arguments", f"{message}: {reason}.", hint=hint)


def _from_text(text: str) -> Json:
    text = CODE_FENCE.sub("", text).strip()
    with suppress(ValueError):
        return parse(text or "{}")
    if len(text) <= MOST_REPAIRED_CHARACTERS:
        outline = QUOTED.sub("", text)
        if outline.count("{") > outline.count("}") or outline.count("[") > outline.count("]"):
            hint = "Send the whole arguments again, shorter if need be."
            raise Refusal("invalid_arguments", "The arguments' JSON was cut off.", hint=hint)
        with suppress(ValueError, RecursionError):
            repaired = json_repair.loads(text)
            # The library guesses freely. Its answer counts only if it changed no value.
            if _content(dumps(repaired).decode()) == _content(text):
                return repaired
    raise Refusal("invalid_arguments", f"The arguments are not valid JSON: {quote(text)}.")


def _content(text: str) -> list[str]:
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    text = re.sub(r"\\[nrt]|(?<=\d\.\d)0+\b", "", well_formed(text))
    return CONTENT.findall(
        re.sub(r"True|False|None", lambda found: PYTHON_CONSTANTS[found[0]], text)
    )


def _broken_text(value: Json, path: tuple[str | int, ...] = ()) -> list[Document]:
    """JSON can spell half of a surrogate pair, which no backend can be sent as it is."""
    if isinstance(value, str):
        if value.isascii() or well_formed(value) == value:
            return []
        return [
            fault(place(path), f"{place(path)} holds half of a surrogate pair, so is not text.")
        ]
    if isinstance(value, dict):
        parts = [(name, part) for name, item in value.items() for part in (name, item)]
    elif isinstance(value, list):
        parts = list(enumerate(value))
    else:
        return []
    return next(filter(None, (_broken_text(part, (*path, name)) for name, part in parts)), [])
