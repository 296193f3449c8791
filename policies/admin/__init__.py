"""The console's pages for staff themselves. Importing a module registers its pages."""

from policies.admin import login, members, tokens

__all__ = ["login", "members", "tokens"]
