"""Agents, users and policies, as they are written."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from reach_core.specs import (
    Condition,
    Line,
    Lines,
    Name,
    Spec,
    TimeZone,
    lower_case,
    matching,
    one_or_many,
)
from registry.addresses import HttpUrl
from registry.credentials import CredentialSpec, TlsSpec

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}


def parse_rate(rate: str) -> tuple[int, int]:
    """100/min as (100, 60)."""
    found = re.fullmatch(r"([1-9]\d{0,11})/([1-9]\d{0,3})?([a-z]+)", rate.replace(" ", "").lower())
    if not found or found[3] not in UNIT_SECONDS:
        raise ValueError(f"{rate!r} is not a rate such as 5/s, 100/min, 20/10min or 1000/day.")
    return int(found[1]), int(found[2] or 1) * UNIT_SECONDS[found[3]]


def _rate(rate: str) -> str:
    parse_rate(rate)
    return rate.replace(" ", "").lower()


def _day(written: str) -> str:
    for day in DAYS:
        if len(written) >= 3 and day.startswith(written.lower()):
            return day[:3]
    raise ValueError(f"{written!r} is not a day. Use mon, tue, wed, thu, fri, sat or sun.")


def _kind_in_lower_case(principal: object) -> object:
    if not isinstance(principal, str) or ":" not in principal:
        return principal
    kind, name = principal.split(":", 1)
    return f"{kind.strip().lower()}:{name.strip()}"


Rate = Annotated[str, AfterValidator(_rate)]
TimeOfDay = Annotated[
    str, matching(r"([01]?\d|2[0-3]):[0-5]\d|24:00", "Give a time of day such as 09:00.")
]
Principal = Annotated[
    Line,
    BeforeValidator(_kind_in_lower_case),
    matching(r"\*|(agent|user|group):.+", "Write agent:NAME, user:ID, group:NAME or *."),
]
Person = Annotated[
    Line,
    BeforeValidator(_kind_in_lower_case),
    matching(r"\*|(user|group):.+", "Write user:ID, user:* or group:NAME."),
]
FieldPath = Annotated[
    Line, matching(r"[^.*\[\]]+(\.[^.*\[\]]+)*", "Write a dotted path such as items.sku.")
]
ActionPattern = Annotated[Literal["read", "write", "execute", "*"], lower_case]


class RunawaySpec(Spec):
    """When an agent is stopped. Only its own mistakes count as failures; 0 turns a limit off."""

    identical_failures: int = Field(80, ge=0)
    """How often one call may fail, with no success in between."""
    failures_in_a_row: int = Field(500, ge=0)
    """How many calls of any kind may fail, with no success in between."""
    identical_calls: int = Field(500, ge=0)
    """How often one call may be repeated in one session or trace."""
    max_calls: Rate | None = None
    """The most calls in a window, such as 5000/h."""
    then: Annotated[Literal["suspend", "approval"], lower_case] = "suspend"
    """Whether its calls are then refused, or wait for approval."""


class EndpointSpec(Spec):
    protocol: Annotated[Literal["a2a", "openai"], lower_case]
    url: HttpUrl
    model: Line | None = None
    """The model to name to an OpenAI-compatible endpoint. By default, the agent's name."""
    auth: CredentialSpec | None = None
    """A credential's name, or the credential itself."""
    tls: TlsSpec | None = None


class AgentSpec(Spec):
    name: Name
    description: str = ""
    groups: Lines = []
    acts_for: Annotated[list[Person], one_or_many] = []
    """Whom it may open a session for, such as user:* or group:sales."""
    require_user: bool = False
    """Refuse its calls unless they are made in a session for a user."""
    runaway: RunawaySpec = RunawaySpec()
    endpoint: dict[str, object] | None = None
    """Where other agents reach it: a protocol (a2a or openai), a url, and optionally auth."""


class UserSpec(Spec):
    id: Line
    groups: Lines = []


class WindowSpec(Spec):
    days: Annotated[list[Annotated[str, AfterValidator(_day)]], one_or_many] = Field(
        [day[:3] for day in DAYS], min_length=1
    )
    """A window that runs past midnight belongs to the day on which it starts."""
    start: TimeOfDay = Field("00:00", alias="from")
    end: TimeOfDay = Field("24:00", alias="to")
    timezone: TimeZone = "UTC"

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.start.zfill(5) == self.end.zfill(5):
            raise ValueError("from and to are the same. For the whole day, leave both out.")
        return self


class PermissionSpec(Spec):
    resource: Lines = Field(min_length=1)
    """A tool_id, a resource, tag:NAME or model://NAME, with * wildcards."""
    action: Annotated[list[ActionPattern], one_or_many] | None = Field(None, min_length=1)
    """If left out, a grant covers reads and a denial covers everything."""
    allowed: bool = True
    when: Condition | None = None
    """A CEL condition over args, agent, user, session, call and now."""
    window: WindowSpec | None = None
    """When the rule holds."""
    field_filter: Annotated[list[FieldPath], one_or_many] | None = None
    """The fields of the result that stay, by dotted path."""
    rate_limit: Rate | None = None
    """For each agent, such as 100/min."""
    max_rows: int | None = Field(None, ge=1)
    max_bytes: int | None = Field(None, ge=1)
    approval: bool = False
    """A person must approve each call."""


class PolicySpec(Spec):
    name: Line
    description: str = ""
    mode: Annotated[Literal["enforce", "audit_only"], lower_case] = "enforce"
    """An audit-only policy changes no outcome, and records what it would have changed."""
    principals: Annotated[list[Principal], one_or_many] = Field(min_length=1)
    """agent:NAME, user:ID or group:NAME, with * wildcards."""
    permissions: Annotated[list[PermissionSpec], one_or_many]
