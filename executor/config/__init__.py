"""The one way to change configuration. The admin, the management API and `apply` all use it."""
