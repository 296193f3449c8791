"""The console's pages for configuration and for calls. Importing a module registers its pages."""

from executor.admin import agents, backends, policies, tools, waiting

__all__ = ["agents", "backends", "policies", "tools", "waiting"]
