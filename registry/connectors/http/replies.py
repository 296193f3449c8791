"""Turns a successful HTTP response into data."""

import re
from contextlib import suppress

from reach_core.jsontext import parse
from registry.connectors.base import Reply
from registry.outbound import Response

TEXT_TYPES = re.compile(r"|text/.*|.*(json|xml|yaml|javascript|csv|urlencoded|graphql)")


def read_reply(response: Response) -> Reply:
    content, media_type = response.read(), response.media_type
    location = response.headers.get("location")
    if not content:
        return Reply(location=location)
    if not TEXT_TYPES.fullmatch(media_type):
        return Reply.attachment(content, media_type)
    text = response.decode(content)
    # Many backends label their JSON as plain text or HTML.
    if media_type.endswith("json") or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return Reply(parse(text), location=location)
    return Reply(text, location=location)
