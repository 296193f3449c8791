"""The console's pages for configuration and for calls. Importing a module registers its pages."""

from executor.admin import agents, backends, policies, runs, tools, waiting, workflows

__all__ = ["agents", "backends", "policies", "runs", "tools", "waiting", "workflows"]
