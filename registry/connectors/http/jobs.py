"""Long jobs over HTTP: where their status is, and their event streams."""

from contextlib import suppress
from urllib.parse import urljoin

from reach_core.jsontext import Json, parse
from registry.connectors.base import Reply, Request
from registry.connectors.errors import BadArguments, Lost, Misconfigured
from registry.connectors.http.requests import fill
from registry.connectors.http.settings import HttpOperation, join_url
from registry.connectors.jobs import read_report
from registry.outbound import Response
from registry.outbound.client import split_url

STATUS_URL_FIELDS = ("status_url", "statusUrl", "poll_url", "location")


def status_url(operation: HttpOperation, request: Request, url: str, reply: Reply) -> str | None:
    """Where the job that this reply started can be asked about, if anywhere."""
    fields = reply.data if isinstance(reply.data, dict) else {}
    with suppress(BadArguments, Misconfigured, ValueError):
        if template := _template(operation):
            return fill(template, request.arguments | fields)
        named = (reply.location, *(fields.get(name) for name in STATUS_URL_FIELDS))
        if found := next((each for each in named if isinstance(each, str)), None):
            return trusted(operation, urljoin(url, found))
    return None


def trusted(operation: HttpOperation, url: str) -> str:
    """The credential goes along, so a backend cannot choose the origin."""
    if split_url(url)[0] != split_url(_template(operation) or operation.url_template)[0]:
        raise Misconfigured("The job's status URL is on another origin.")
    return url


def follow_stream(response: Response, request: Request) -> Reply:
    last: Json = None
    for name, text in response.events():
        if text == "[DONE]":
            return Reply(last)
        said: Json = text
        with suppress(ValueError):
            said = parse(text)
        report = read_report(said, otherwise="success" if name == "result" else name)
        if report.status == "success":
            return Reply(report.data)
        if report.status == "error":
            raise report.failure()
        if not request.progress(last := report.data):
            break
    raise Lost("The backend's event stream ended before the job did.")


def _template(operation: HttpOperation) -> str | None:
    written = operation.poll.url if operation.poll else None
    if written is None or "://" in written:
        return written
    if operation.base_url and not operation.url:
        return join_url(operation.base_url, written)
    return urljoin(operation.url_template, written)
