"""One session with a server, shared by all calls, and what its failures mean."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import mcp_types as types
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from reach_core.jsontext import Document
from registry.auth import Strategy
from registry.connectors import errors
from registry.connectors.background import KeptLink
from registry.connectors.mcp import numbers
from registry.connectors.mcp.exchanges import Exchange, current_exchange
from registry.connectors.mcp.http import http_streams
from registry.connectors.mcp.settings import McpConnection
from registry.connectors.mcp.stdio import Program
from registry.connectors.pool import needing_secrets

T = TypeVar("T")

OPEN_SECONDS = 30
MOST_TOOLS = 10_000
MOST_PAGES = 2000
# By these a server turns a request down before it runs anything.
REFUSALS = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS, *range(-32022, -32019))
# The protocol asks for a 404, but many servers answer 400 with such words.
FORGOTTEN = re.compile(r"session.?id|not initialized|protocol.?version", re.I)
GATEWAY = types.Implementation(name="agent-reach", version="1")


@dataclass
class Session:
    client: Client
    program: Program | None
    is_forgotten: bool = False

    @property
    def is_usable(self) -> bool:
        return not self.is_forgotten and (self.program is None or self.program.is_usable)


class Server:
    def __init__(self, settings: McpConnection, auth: Strategy) -> None:
        self._session = KeptLink(partial(_open, settings, auth))

    def call(
        self, tool: str, arguments: Document, headers: Mapping[str, str], deadline: float
    ) -> Document:
        meta: Any = _meta(headers)
        given = numbers.for_client(arguments)
        exchange = Exchange(deadline, headers)
        return _plain(self._ask(exchange, lambda client: client.call_tool(tool, given, meta=meta)))

    def tools(self, deadline: float) -> list[Document]:
        found: dict[str, Document] = {}
        cursors: list[str | None] = [None]
        while len(found) <= MOST_TOOLS and len(cursors) <= MOST_PAGES:
            listing = partial(Client.list_tools, cursor=cursors[-1])
            page = _plain(self._ask(Exchange(deadline), listing))
            found |= {tool["name"]: tool for tool in page["tools"]}
            if not page.get("nextCursor") or page["nextCursor"] in cursors:
                return list(found.values())
            cursors.append(page["nextCursor"])
        message = f"The server lists more than {MOST_TOOLS} tools or {MOST_PAGES} pages."
        raise errors.Unreadable(message)

    def close(self) -> None:
        self._session.close()

    def _ask(self, exchange: Exchange, question: Callable[[Client], Awaitable[T]]) -> T:
        return exchange.wait_for(self._asking(exchange, question))

    async def _asking(self, exchange: Exchange, question: Callable[[Client], Awaitable[T]]) -> T:
        current_exchange.set(exchange)
        may_reopen = True
        while True:
            async with self._session.use() as session:
                try:
                    return await question(session.client)
                except errors.ConnectorError:
                    raise
                except Exception as fault:
                    session.is_forgotten |= _has_forgotten_us(exchange, fault)
                    if not (may_reopen and _has_forgotten_us(exchange, fault)):
                        raise _failure(exchange, fault, session.program) from None
            may_reopen = exchange.sent = False


@asynccontextmanager
async def _open(settings: McpConnection, auth: Strategy) -> AsyncIterator[Session]:
    async with AsyncExitStack() as stack:
        # Some older programs end, rather than refuse, when they are asked for their version.
        for mode in ("auto", "legacy"):
            exchange = Exchange(time.time() + OPEN_SECONDS)
            current_exchange.set(exchange)
            program = Program(settings) if settings.command else None
            client = Client(
                program.streams() if program else http_streams(settings, auth),
                mode=mode,
                client_info=GATEWAY,
                # A result that strays from its schema is still the result of a finished call.
                validate_tool_results=False,
                cache=None,
            )
            try:
                with needing_secrets():
                    async with asyncio.timeout(OPEN_SECONDS):
                        await stack.enter_async_context(client)
                break
            except Exception as fault:
                if mode == "legacy" or not (program and program.has_ended):
                    raise _not_opened(exchange, _first(fault), program) from None
        yield Session(client, program)


def _has_forgotten_us(exchange: Exchange, fault: Exception) -> bool:
    """A server that has restarted refuses the session, or the version, that it had agreed to."""
    refusal = exchange.failure
    if exchange.accepted or not refusal or refusal.status not in (400, 404):
        return False
    return isinstance(fault, SessionNotFoundError) or bool(FORGOTTEN.search(str(refusal.details)))


def _failure(
    exchange: Exchange, fault: Exception, program: Program | None
) -> errors.ConnectorError:
    if failure := exchange.failure:
        if exchange.accepted and not isinstance(failure, errors.Lost):
            return errors.Lost(f"The server's answer broke off. {failure.message}")
        return failure
    if isinstance(fault, ConnectionClosedError):
        if not exchange.sent:
            return errors.Unreachable("The session with the server had ended.")
        return program.why_it_ended() if program else errors.Lost("The server's answer broke off.")
    if isinstance(fault, MCPError):
        kind = errors.Rejected if fault.code in REFUSALS else errors.Failed
        return kind(f"The server answered with error {fault.code}.", details=_plain(fault.error))
    if not exchange.sent:
        return errors.BadArguments("The arguments do not make a valid MCP request.")
    return errors.Failed("The server's answer does not follow MCP.")


def _not_opened(exchange: Exchange, fault: Exception, program: Program | None) -> Exception:
    """Whatever went wrong, no call has been sent."""
    if isinstance(fault, TimeoutError):
        failure: errors.ConnectorError = errors.Lost(f"It did not answer in {OPEN_SECONDS} s.")
    elif isinstance(fault, errors.ConnectorError):
        failure = fault
    else:
        failure = exchange.failure or _failure(exchange, fault, program)
    is_passing = failure.backend_at_fault or isinstance(failure, errors.Throttled)
    return (errors.Unreachable if is_passing else errors.Misconfigured)(
        f"No MCP session could be opened. {failure.message}",
        details=failure.details or (program and program.last_words()),
        retry_after=failure.retry_after,
    )


def _first(fault: Exception) -> Exception:
    return _first(fault.exceptions[0]) if isinstance(fault, ExceptionGroup) else fault


def _meta(headers: Mapping[str, str]) -> Document:
    """Over stdio there are no headers, so the trace and the idempotency key go here as well."""
    return {name.lower().replace("-", "_"): value for name, value in headers.items()}


def _plain(model: Any) -> Document:
    plain: Document = numbers.from_client(model.model_dump(by_alias=True, exclude_unset=True))
    return plain
