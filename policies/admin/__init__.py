"""The console's pages for staff themselves. Importing a module registers its pages."""

from policies.admin import login, members, passwords, tokens

__all__ = ["login", "members", "passwords", "tokens"]
