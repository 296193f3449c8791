"""A tool as a model provider accepts it: its name, its arguments' names and its schema."""

from registry.for_models.definitions import FORMATS, Format, ForModels
from registry.for_models.names import safe_name

__all__ = ["FORMATS", "ForModels", "Format", "safe_name"]
