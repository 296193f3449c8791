"""The one place where CEL is compiled and evaluated."""

import base64
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache, reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, TypeVar

from reach_core.jsontext import Json

if TYPE_CHECKING:
    from cel_expr_python import cel

T = TypeVar("T")

CALL_VARIABLES = ("args", "agent", "user", "session", "call", "now")
PLAIN_PATH = re.compile(r"\s*[a-z]+(\.\w+)+\s*")


class ExpressionError(ValueError):
    """The text may quote values, so it is only for those who may see the inputs."""


class Expression:
    def __init__(self, source: str, variables: tuple[str, ...]) -> None:
        self.source = source
        try:
            self._program = _environment(variables).compile(source)
        except RuntimeError as error:
            raise ExpressionError(_compile_fault(error, variables)) from None
        self.uses = _fields_named(source, variables)
        self._path = source.strip().split(".") if PLAIN_PATH.fullmatch(source) else None

    def may_give(self, cel_type: str) -> bool:
        return self._program.return_type().name() in (cel_type, "DYN")

    def value(self, variables: Mapping[str, Any]) -> Json:
        # A value that is only passed on need not fit CEL's strings and numbers.
        if self._path:
            with suppress(LookupError, TypeError):
                return reduce(getitem, self._path, variables)
        data = {name: _only(fields, variables.get(name)) for name, fields in self.uses.items()}
        _refuse_what_cel_would_alter(data)
        try:
            result = self._program.eval(data=data)
        except (RuntimeError, TypeError, ValueError) as error:
            raise ExpressionError(str(error)) from None
        if result.type() == _error_type():
            raise ExpressionError(re.sub(r"^[A-Z_]+: ", "", str(result.value())))
        return _as_json(result.plain_value())

    def value_of(self, expected: type[T], variables: Mapping[str, Any]) -> T:
        value = self.value(variables)
        if not isinstance(value, expected):
            raise ExpressionError(f"it gives {type(value).__name__}, not {expected.__name__}")
        return value


@lru_cache(maxsize=16384)
def expression(source: str, *extra_variables: str) -> Expression:
    return Expression(source, CALL_VARIABLES + extra_variables)


@cache
def _environment(variables: tuple[str, ...]) -> "cel.Env":
    # Here, so that a gateway without expressions never loads this large library.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_optional, ext_strings

    types = {name: cel.Type.TIMESTAMP if name == "now" else cel.Type.DYN for name in variables}
    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_optional.ExtOptional()]
    return cel.NewEnv(variables=types, extensions=extensions)


@cache
def _error_type() -> "cel.Type":
    from cel_expr_python import cel

    return cel.Type.ERROR


def _compile_fault(error: RuntimeError, variables: tuple[str, ...]) -> str:
    found = re.search(r"<input>:(\d+):(\d+): (.*)", str(error))
    if not found:
        return str(error)
    line, column, fault = found.groups()
    fault = fault.removesuffix(" (in container '')")
    if "undeclared reference" in fault:
        fault += f" (the variables are {', '.join(variables)}; text goes in quotes)"
    return f"line {line}, column {column}: {fault}"


def _fields_named(source: str, variables: tuple[str, ...]) -> dict[str, set[str] | None]:
    """For each variable in use, the fields selected from it, or None if it is used whole."""
    uses: dict[str, set[str] | None] = {}
    # Searching inside string literals too can only pass more than is needed, never less.
    for name in variables:
        fields = re.findall(rf"\b{name}\b(?:\.(\w+)\b(?!\s*\())?", source)
        if fields:
            uses[name] = set(fields) if all(fields) else None
    return uses


def _only(fields: set[str] | None, value: Any) -> Any:
    if fields is None or not isinstance(value, dict):
        return value
    return {field: value[field] for field in fields if field in value}


def _refuse_what_cel_would_alter(value: Any) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise ExpressionError("a value holds a NUL character")
    elif isinstance(value, dict):
        for key, item in value.items():
            _refuse_what_cel_would_alter(key)
            _refuse_what_cel_would_alter(item)
    elif isinstance(value, list):
        for item in value:
            _refuse_what_cel_would_alter(item)
    elif isinstance(value, Decimal) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        raise ExpressionError("a number has more digits than 64 bits hold")


def _as_json(value: Any) -> Json:
    if isinstance(value, dict):
        # CEL's maps have no order, so sort them to give the same bytes every time.
        return {str(key): _as_json(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        raise ExpressionError("it gives a number that JSON cannot hold")
    if value is None or isinstance(value, str | int | float):
        return value
    raise ExpressionError("it gives a value that JSON cannot hold")
