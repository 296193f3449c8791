"""The base of typed configuration, and mistakes in it told with their place."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self, TypeAlias
from zoneinfo import ZoneInfo

import pydantic
from pydantic import AfterValidator, BeforeValidator, SecretStr
from pydantic_core import ErrorDetails

from reach_core.expressions import expression
from reach_core.jsontext import Document, Json, as_text
from reach_core.words import nearest, place

Path: TypeAlias = tuple[str | int, ...]

# Stands for a stored secret wherever configuration is shown. Sent back, it keeps that secret.
KEPT = "********"
OWN_SETTINGS = re.compile(r"DATABASE_URL|REDIS_URL|(REACH|DJANGO|CELERY|OTEL)_.*|PG[A-Z]+", re.I)


@dataclass(frozen=True)
class Problem:
    path: Path
    message: str

    def __str__(self) -> str:
        return f"{place(self.path)}: {self.message}" if self.path else self.message


class Invalid(Exception):
    """Configuration that cannot be accepted, with every problem found."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)

    @classmethod
    def at(cls, path: Path, message: str) -> Self:
        return cls([Problem(path, message)])


@contextmanager
def inside(*path: str | int) -> Iterator[None]:
    """Problems raised in the block are placed under this path."""
    try:
        yield
    except Invalid as invalid:
        problems = [Problem((*path, *found.path), found.message) for found in invalid.problems]
        raise Invalid(problems) from None


@dataclass(frozen=True)
class _UnknownKey:
    valid_keys: tuple[str, ...]


class Spec(pydantic.BaseModel):
    """A piece of configuration. The docstring under a field is its help text in forms and docs."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def read(cls, document: Json) -> Self:
        try:
            return cls.model_validate(document)
        except pydantic.ValidationError as error:
            raise Invalid([_problem(details) for details in error.errors()]) from None

    @classmethod
    @cache
    def keys(cls) -> tuple[str, ...]:
        return tuple(field.alias or name for name, field in cls.model_fields.items())

    def document(self) -> Document:
        """What was written, in its normal form and with its secrets in clear."""
        written: Document = _plain(self.model_dump(by_alias=True, exclude_unset=True))
        return written

    def secret(self, name: str) -> str:
        """The value of `name`, or of the environment variable that `name_env` names."""
        if variable := getattr(self, f"{name}_env"):
            value = os.environ.get(variable, "").strip()
            if not value:
                raise MissingSecret(f"the environment variable {variable} is not set")
            return value
        stored: SecretStr | None = getattr(self, name)
        if stored is None or stored.get_secret_value() == KEPT:
            raise MissingSecret(f"its {name} has not been entered")
        return stored.get_secret_value()

    def require_secret(self, name: str) -> None:
        if bool(getattr(self, name)) == bool(getattr(self, f"{name}_env")):
            raise ValueError(f"Give either {name} or {name}_env.")

    def secret_paths(self) -> Iterator[Path]:
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, SecretStr):
                yield (field.alias or name,)
            elif isinstance(value, Spec):
                yield from ((field.alias or name, *path) for path in value.secret_paths())

    @pydantic.model_validator(mode="before")
    @classmethod
    def _sort_out_keys(cls, written: Any) -> Any:
        """An empty key counts as left out. An unknown one takes the valid ones to its error."""
        if not isinstance(written, dict) or cls.model_config.get("extra") != "forbid":
            return written
        keys = cls.keys()
        return {
            key: value if key in keys else _UnknownKey(keys)
            for key, value in written.items()
            if value is not None or key not in keys
        }


class MissingSecret(Exception):
    pass


def unknown_key(key: str, valid_keys: Sequence[str]) -> str:
    return f"Unknown key. The nearest valid key is {nearest(key, valid_keys, cutoff=0)[0]!r}."


def _problem(details: ErrorDetails) -> Problem:
    path, found = details["loc"], details["input"]
    if isinstance(found, _UnknownKey):
        return Problem(path, unknown_key(str(path[-1]), found.valid_keys))
    if details["type"] == "missing":
        return Problem(path, "This is required.")
    if details["type"] in ("model_type", "dict_type"):
        return Problem(path, "This should be a mapping of keys to values.")
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "This should")
    return Problem(path, message if message.endswith((".", "?")) else f"{message}.")


def _plain(value: Any) -> Json:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def cel(*extra_variables: str, gives: str | None = None) -> AfterValidator:
    def check(source: str) -> str:
        compiled = expression(source, *extra_variables)
        if gives and not compiled.may_give(gives):
            raise ValueError(f"This expression must give a {gives.lower()}.")
        return source

    return AfterValidator(check)


def _foreign_variable(name: str) -> str:
    if OWN_SETTINGS.fullmatch(name):
        raise ValueError(f"{name} is one of the gateway's own settings, which no tool may read.")
    return name


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Asia/Shanghai or UTC.") from None
    return name


lower_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
upper_case = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
one_or_many = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
# YAML reads the expression `true` as a boolean.
scalar_as_text = BeforeValidator(lambda value: as_text(value) if isinstance(value, bool) else value)

Name = Annotated[
    str,
    matching(
        r"(?!\.+$)[A-Za-z0-9_.-]{1,128}", "Use 1 to 128 letters, digits, '_', '.' or '-' (A to Z)."
    ),
]
Line = Annotated[str, matching(r"[^\x00-\x1f]{1,256}", "Use one line of 1 to 256 characters.")]
Lines = Annotated[list[Line], one_or_many]
Cel = Annotated[str, scalar_as_text, cel()]
Condition = Annotated[str, scalar_as_text, cel(gives="BOOL")]
EnvName = Annotated[
    str,
    matching(r"[A-Za-z_][A-Za-z0-9_]*", "Give the name of an environment variable, not its value."),
    AfterValidator(_foreign_variable),
]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
