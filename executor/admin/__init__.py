"""The console's pages for configuration and for calls. Importing a module registers its pages."""

from executor.admin import waiting

__all__ = ["waiting"]
