import io
import json

import pytest
from django.core.management import call_command

from executor import snapshot
from executor.config.applying import apply
from tests.support.ops import TESTS, unique


class Api:
    """One connector's imports, by the command run in this process."""

    def __init__(self, ops, backend, folder):
        self.ops, self.backend, self.folder = ops, backend, folder
        self.name = unique("api")
        self._agent = None

    def load(self, description, *options, base_url=True):
        """`description` is a path, a URL, YAML text or a document. Returns what was printed."""
        if isinstance(description, dict):
            description = json.dumps(description) + "\n"
        if isinstance(description, str) and "\n" in description:
            (self.folder / "api.yaml").write_text(description)
            description = self.folder / "api.yaml"
        if base_url:
            options += ("--base-url", self.backend.url if base_url is True else base_url)
        printed = io.StringIO()
        arguments = (str(description), "--connector", self.name, *options)
        call_command("import_openapi", *arguments, stdout=printed)
        return printed.getvalue()

    @property
    def agent(self):
        self._agent = self._agent or self.ops.agent(f"{self.name}*")
        return self._agent

    @property
    def tools(self):
        """Each tool's document, by its id without the connector's name."""
        return {
            name.removeprefix(f"{self.name}_"): tool.row.document()
            for name, tool in snapshot.refresh().tools.items()
            if name.startswith(self.name)
        }

    @property
    def connector(self):
        row = snapshot.refresh().backends.connectors.get(self.name)
        return row and row.document()

    def call(self, operation, arguments=None):
        return self.agent.call(f"{self.name}_{operation}", arguments)

    def sent(self, operation, arguments=None):
        """The request that a successful call made."""
        reply = self.call(operation, arguments)
        assert reply.outcome == (200, "success"), reply
        return self.backend.received[-1]

    def refuses(self, operation, arguments):
        return self.call(operation, arguments).outcome == (400, "invalid_arguments")

    def edit(self, operation, **changes):
        self.ops.apply(tools=[self.tools[operation] | changes])


@pytest.fixture
def api(ops, backend, tmp_path):
    made = Api(ops, backend, tmp_path)
    yield made
    if len(made.tools) > 20:
        apply({"tools": {f"{made.name}_{name}": None for name in made.tools}}, TESTS)
