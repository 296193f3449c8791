"""A call's whole result, in pages."""

from typing import Annotated

from django.http import HttpResponse
from pydantic import Field
from rest_framework.request import Request

from executor import pages
from executor.api.base import AgentView, answer, json_response, read
from executor.api.description import ANY_ERROR, operation
from executor.api.links import next_page
from executor.api.rest.shapes import EnvelopeReply, Query
from executor.calls import Shape
from executor.shaping import Window

Count = Annotated[int, Field(ge=1, le=10**12)]


class PageQuery(Query):
    offset: int = Field(0, ge=0, le=10**12)
    """How many items, rows or characters to skip."""
    limit: Count | None = None
    """How many to return. By default, all the rest."""
    path: str = Field("", max_length=4000)
    """The part to page, such as items[3].notes. By default, the largest list or text."""
    fields: str = Field("", max_length=4000)
    """Only these fields or columns, separated by commas."""
    max_tokens: Count | None = None
    """End the page at about this many tokens."""


class PageReply(EnvelopeReply):
    next: str | None
    """The address of the following page."""


class ResultView(AgentView):
    @operation(
        "read_result", "calls", {200: PageReply, 202: PageReply}, query=PageQuery, errors=ANY_ERROR
    )
    def get(self, request: Request, call_id: str) -> HttpResponse:
        """A page of the untrimmed result, authorised and filtered as of now."""
        query = read(PageQuery, request.query_params)
        fields = tuple(filter(None, map(str.strip, query.fields.split(",")))) or None
        window = Window(query.path, query.offset, query.limit)
        page = pages.read_page(self.caller, call_id, window, Shape(fields, query.max_tokens))
        if page.error:
            return answer(page)
        following = None
        if offset := (page.truncated or {}).get("next_offset"):
            following = next_page(request, query.document() | {"offset": offset})
        body = page.document() | {"next": following}
        return json_response(body, page.http_status, page.http_headers)
