"""Code that uses a new key, and runs as it stands."""

import shlex
from typing import NamedTuple

from django.utils.translation import gettext as _

from executor.snapshot import Snapshot
from policies.callers import Caller
from policies.models import Agent
from policies.rulebook import Subject
from reach_core.jsontext import Document, as_text, indented
from reach_core.specs import Invalid
from registry.tools import Tool

MOST_TOOLS_TRIED = 200


class Snippet(NamedTuple):
    title: str
    code: str
    note: str = ""


def snippets(config: Snapshot, agent: Agent, key: str, address: str) -> list[Snippet]:
    subject = config.directory.subject(Caller(agent.name, agent.pk))
    server = {
        "type": "http",
        "url": f"{address}/mcp",
        "headers": {"Authorization": f"Bearer {key}"},
    }
    for_mcp = indented({"mcpServers": {"agent-reach": server}})
    return [
        _curl(config, agent, subject, key, address),
        _openai(config, subject, key, address),
        Snippet("MCP", for_mcp, _("For a client that speaks Streamable HTTP.")),
    ]


def _curl(config: Snapshot, agent: Agent, subject: Subject, key: str, address: str) -> Snippet:
    def command(path: str, body: Document | None = None) -> str:
        lines = [f"curl {shlex.quote(address + path)}", f"-H 'Authorization: Bearer {key}'"]
        if body is not None:
            lines += ["-H 'Content-Type: application/json'", f"-d {shlex.quote(as_text(body))}"]
        return " \\\n  ".join(lines)

    if agent.profile.require_user:
        note = _("This agent acts only for a user. Open a session, and call with its token.")
        named = [p.removeprefix("user:") for p in agent.profile.acts_for if p.startswith("user:")]
        user = named[0].replace("*", "someone") if named else "USER"
        return Snippet("curl", command("/api/v1/sessions", {"user": user}), note)
    # Only a read, since a snippet is run without much thought.
    reads = [tool for tool in config.listed_tools(subject) if tool.action == "read"]
    for tool in reads[:MOST_TOOLS_TRIED]:
        arguments = tool.spec.examples[0] if tool.spec.examples else {}
        if _is_sure_to_run(config, subject, tool, arguments):
            path = f"/api/v1/tools/{tool.tool_id}/call"
            return Snippet("curl", command(path, {"arguments": arguments}))
    return Snippet("curl", command("/api/v1/tools"), _("Lists the tools that it may call."))


def _is_sure_to_run(config: Snapshot, subject: Subject, tool: Tool, arguments: Document) -> bool:
    rules = config.rulebook.naming(subject.agent, tool.names)
    if tool.spec.inject or any(rule.conditional or rule.approval for rule in rules):
        return False
    try:
        return not tool.argument_faults(arguments)
    except Invalid:
        return False


def _openai(config: Snapshot, subject: Subject, key: str, address: str) -> Snippet:
    client = (
        f'from openai import OpenAI\n\nclient = OpenAI(base_url="{address}/v1", api_key="{key}")\n'
    )
    models = [name for name, each in config.models.items() if config.rulebook.offers(subject, each)]
    if not models:
        note = _("To chat through the gateway, this agent needs a rule that allows a model.")
        return Snippet("OpenAI SDK", client + "print(client.models.list().data)", note)
    chat = (
        "reply = client.chat.completions.create(\n"
        f'    model="{models[0]}",\n'
        '    messages=[{"role": "user", "content": "Which tools do you have?"}],\n'
        ")\nprint(reply.choices[0].message.content)"
    )
    return Snippet("OpenAI SDK", client + chat, _("The gateway runs the tools."))
