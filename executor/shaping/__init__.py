"""Makes a filtered result fit a model's context. Everything here is a pure function."""

from executor.shaping.paging import Window
from executor.shaping.results import Shaped, shape_page, shape_result
from executor.shaping.tokens import count_tokens

__all__ = ["Shaped", "Window", "count_tokens", "shape_page", "shape_result"]
