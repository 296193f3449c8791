"""Makes a filtered result fit a model's context."""

from executor.shaping.results import Shaped, shape_result

__all__ = ["Shaped", "shape_result"]
