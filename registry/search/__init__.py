"""Tool search, in English and Chinese."""

from registry.search.catalogues import catalogue_of

__all__ = ["catalogue_of"]
