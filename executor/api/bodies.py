"""For the bodies that may hold any JSON, and so have no `Spec` to bound them."""

from rest_framework.request import Request

from executor.arguments import MOST_LEVELS
from executor.errors import Refusal
from reach_core.jsontext import Document, deeper_than


def object_in(request: Request, most_levels: int = MOST_LEVELS) -> Document:
    body = request.data
    if not isinstance(body, dict) or deeper_than(most_levels, body):
        message = f"The body must be an object, nested at most {most_levels} deep."
        raise Refusal("invalid_request", message)
    return dict(body)
