"""The two kinds of entry in the menu. Settings import this, so it imports no model."""

from typing import Any, NamedTuple


class ModelList(NamedTuple):
    """A model's list in the admin, for those whom its admin lets see it."""

    title: Any
    # The name of a Material Symbol.
    icon: str
    model: str


class Page(NamedTuple):
    title: Any
    icon: str
    url_name: str
    # The dotted path of a function from the request to whether the entry is shown.
    shown_if: str = ""
