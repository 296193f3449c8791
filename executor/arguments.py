"""Reads, validates and completes a call's arguments."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from executor import access
from executor.calls import Call
from executor.errors import Refusal
from executor.mending import CutOff, parse_leniently
from executor.snapshot import Snapshot
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json, deeper_than, map_strings, well_formed
from reach_core.specs import Path
from reach_core.words import place, quote
from registry.schemas.faults import MOST_FAULTS, fault
from registry.schemas.integers import with_integers
from registry.tools import Tool

MOST_LEVELS = 64


def read_arguments(given: Json) -> Document:
    """An object, from an object or from a string of JSON that is at most slightly broken."""
    arguments = _from_text(given) if isinstance(given, str) else {} if given is None else given
    if not isinstance(arguments, dict):
        message = f"The arguments must be an object of names and values, not {quote(arguments)}."
        raise Refusal("invalid_arguments", message)
    if deeper_than(MOST_LEVELS, arguments):
        raise Refusal("invalid_request", f"The arguments are nested over {MOST_LEVELS} deep.")
    return arguments


def read_for(tool: Tool, given: Json) -> Document:
    """As the backend is to get them: under their real names, and with 5.0 as 5 for an integer."""
    named = tool.for_models.aliases.restored(read_arguments(given))
    return with_integers(tool.input_schema, named)


def validate(tool: Tool, arguments: Document) -> None:
    reserved = {name.lower() for name in tool.spec.inject}
    forged = [name for name in arguments if name.lower() in reserved] if reserved else []
    own = (
        {name: arguments[name] for name in arguments if name not in forged} if forged else arguments
    )
    faults = [fault(name, f"{name} is set by the gateway. Leave it out.") for name in forged]
    faults += _faults_of(tool, own)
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
    try:
        return parse_leniently(text)
    except CutOff:
        hint = "Send the whole arguments again, shorter if need be."
        raise Refusal("invalid_arguments", "The arguments' JSON was cut off.", hint=hint) from None
    except ValueError as error:
        reason = getattr(error, "msg", error)
        message = f"The arguments are not valid JSON ({reason}): {quote(text)}."
        raise Refusal("invalid_arguments", message) from None


def _faults_of(tool: Tool, arguments: Document) -> list[Document]:
    """JSON can spell half of a surrogate pair, which no backend can be sent as it is."""
    try:
        msgspec.json.encode(arguments)
    except UnicodeEncodeError:
        broken = [
            fault(field, f"{field} holds half of a surrogate pair, so is not text.")
            for field in islice(_broken_text(arguments, ()), MOST_FAULTS)
        ]
        return broken + tool.argument_faults(map_strings(arguments, well_formed))
    return tool.argument_faults(arguments)


def _broken_text(value: Json, path: Path) -> Iterator[str]:
    if isinstance(value, str) and well_formed(value) != value:
        yield well_formed(place(path))
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _broken_text(name, (*path, name))
            yield from _broken_text(item, (*path, name))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _broken_text(item, (*path, position))
