import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reach_core.specs import Cel, Line, lower_case, matching, one_or_many, scalar_as_text
from registry.connectors.base import Connection, Operation

SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"
# Variables by which a program, or its loader, is told to run or load something else.
LOADS_CODE = re.compile(
    r"(LD_|DYLD_|PYTHON|PERL|RUBY|NODE_|LUA_|GIT_|SSH_|BASH|XDG_|OPENSSL_|GCONV_|GLIBC_|LESS).*"
    r"|.*(PATH|HOME|SHELL|SHELLOPTS|PAGER|EDITOR|VISUAL|BROWSER|ASKPASS|_OPTS|_OPTIONS|CONFIG|RC)"
    r"|ENV|IFS|PS4",
    re.I,
)


def _harmless(name: str) -> str:
    if LOADS_CODE.fullmatch(name):
        raise ValueError(f"{name} can make a program run other code, so a tool cannot set it.")
    return name


VariableName = Annotated[
    str,
    matching(r"[A-Za-z_][A-Za-z0-9_]*", "This is not the name of a variable."),
    AfterValidator(_harmless),
]
Text = Annotated[str, scalar_as_text, matching(r"[^\0]*", "This cannot hold a NUL.")]


class ProgramConnection(Connection):
    """How a program on this host is run."""

    folder: Line | None = None
    """Where the program runs, inside REACH_FILE_ROOTS. By default an empty, temporary folder."""
    environment: dict[VariableName, Text] = {}
    """Variables for the program, which gets none of the gateway's. Secrets belong in auth."""
    auth_variable: VariableName | None = None
    """The variable in which the program gets the token of an api_token credential."""

    def require_passable_credential(self) -> None:
        if bool(self.auth) != bool(self.auth_variable):
            raise ValueError("Give auth and auth_variable together.")
        if self.auth and self.auth.type != "api_token":
            raise ValueError("Only an api_token credential can be passed to a program.")

    def variables(self, home: str) -> dict[str, str]:
        """The program's whole environment."""
        own = {"PATH": SEARCH_PATH, "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8"}
        credential = {}
        if self.auth and self.auth_variable:
            credential[self.auth_variable] = self.auth.secret("token")
        return own | self.environment | credential


class CommandConnection(ProgramConnection):
    max_output_bytes: int = Field(2**20, ge=1, le=64 * 2**20)
    """How much of each of the program's two outputs is kept."""
    max_concurrency: int = Field(32, ge=1)
    """How many of these programs may run at once, from all processes."""

    @model_validator(mode="after")
    def _can_pass_its_credential(self) -> Self:
        self.require_passable_credential()
        return self


class CommandOperation(CommandConnection, Operation):
    command: list[Text] = Field(min_length=1)
    """A program in REACH_COMMANDS, then its arguments, with {placeholders}."""
    stdin: Cel | None = None
    """A CEL expression that makes the program's input. What is not text is sent as JSON."""
    output: Annotated[Literal["text", "json"], lower_case] = "text"
    """With json, the result is what the program prints, parsed."""
    ok_exit_codes: Annotated[list[int], one_or_many] = [0]
    """The exit codes that mean success."""
