import tempfile
from pathlib import Path

from reach_core.jsontext import as_text, parse, well_formed
from reach_core.specs import Invalid
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.command import arguments
from registry.connectors.command.running import Finished, Output, run
from registry.connectors.command.settings import CommandConnection, CommandOperation
from registry.connectors.errors import Failed, Rejected, Unreadable
from registry.host import allowed_folder, check_when_saving, program_path, when_running

PASSED_ON = {"TRACEPARENT", "X_REQUEST_ID", "IDEMPOTENCY_KEY"}
# The end of a program's complaints is where it says why it gave up.
MOST_COMPLAINT_CHARACTERS = 900
ARGUMENT = {"type": ["string", "number", "boolean", "array"], "items": {"type": "string"}}


class CommandConnector(Connector[CommandConnection, CommandOperation]):
    connection_spec = CommandConnection
    operation_spec = CommandOperation

    @classmethod
    def check_host(cls, operation: CommandOperation) -> None:
        check_when_saving(operation.command, operation.folder)

    @classmethod
    def validate(cls, operation: CommandOperation) -> Traits:
        templates = operation.command[1:]
        for position, template in enumerate(templates, 1):
            if arguments.makes_an_option(template):
                advice = "Write --name={value}, or give the option and its value apart."
                raise Invalid.at(("command", position), f"A value could become an option. {advice}")
        names = {name: None for template in templates for name in arguments.names_in(template)}
        needed = [t for t in templates if not arguments.is_optional(t)]
        schema = {
            "type": "object",
            "properties": dict.fromkeys(names, ARGUMENT),
            "required": [
                name for name in names if any(name in arguments.names_in(t) for t in needed)
            ],
            "additionalProperties": bool(operation.stdin),
        }
        note = "A command is a write. Set action: read if it changes nothing."
        return Traits(action_note=note, input_schema=schema, needs=tuple(names))

    def execute(self, operation: CommandOperation, request: Request) -> Reply:
        with when_running():
            program = program_path(operation.command[0])
            folder = allowed_folder(operation.folder) if operation.folder else None
        words = arguments.filled(operation.command[1:], request.arguments)
        stdin = well_formed(as_text(request.computed(operation.stdin))) if operation.stdin else ""
        with tempfile.TemporaryDirectory(prefix="reach-run-", ignore_cleanup_errors=True) as home:
            finished = run(
                [program, *words],
                folder=folder or Path(home),
                environment=self._environment(home, request),
                stdin=stdin.encode(),
                most_bytes=operation.max_output_bytes,
                deadline=request.deadline,
            )
        if finished.exit_code not in operation.ok_exit_codes:
            raise self._failure(finished, request)
        return self._reply(finished, operation)

    def probe(self, deadline: float) -> str:
        with when_running():
            if self.connection.folder:
                allowed_folder(self.connection.folder)
            if isinstance(self.connection, CommandOperation):
                return f"The program is {program_path(self.connection.command[0])}. It was not run."
        return "The settings are allowed. Probe a tool to look for its program."

    def _environment(self, home: str, request: Request) -> dict[str, str]:
        headers = {name.upper().replace("-", "_"): text for name, text in request.headers.items()}
        # A tool names its own idempotency header, which must not become a variable such as PATH.
        passed_on = {name: headers[name] for name in headers.keys() & PASSED_ON}
        return passed_on | self.connection.variables(home)

    def _reply(self, finished: Finished, operation: CommandOperation) -> Reply:
        stdout, stderr = self._text(finished.stdout), self._text(finished.stderr)
        if operation.output == "text":
            data = {"exit_code": finished.exit_code, "stdout": stdout, "stderr": stderr}
            return Reply(data, more=finished.stdout.cut or finished.stderr.cut)
        if finished.stdout.cut:
            limit = operation.max_output_bytes
            raise Unreadable(f"The program's output is over the limit of {limit} bytes.")
        try:
            return Reply(parse(stdout) if stdout.strip() else None)
        except ValueError:
            raise Unreadable("The program's output is not JSON.") from None

    def _failure(self, finished: Finished, request: Request) -> Failed | Rejected:
        code = finished.exit_code
        how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
        details = {
            name: self._last_lines(output)
            for name, output in (("stderr", finished.stderr), ("stdout", finished.stdout))
        }
        # Nothing tells how far a write got. A read that gives up is no fault of the host's.
        kind = Rejected if request.read_only and code > 0 else Failed
        return kind(f"The program {how}.", status=code, details=details)

    def _last_lines(self, output: Output) -> str:
        text = self._text(output)
        # The executor finds only whole secrets, so they go before the text is cut.
        for secret in self.secrets():
            text = text.replace(secret, "[secret]")
        return text[-MOST_COMPLAINT_CHARACTERS:]

    def _text(self, output: Output) -> str:
        text = output.content.decode("utf-8-sig", "replace")
        # The limit may have cut a secret in two, and its first half would not be recognised.
        for secret in self.secrets() if output.cut else ():
            begun = (secret[:length] for length in range(len(secret), 0, -1))
            text = text.removesuffix(next(filter(text.endswith, begun), ""))
        return text
