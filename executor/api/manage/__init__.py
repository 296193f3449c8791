"""The management API, for staff. It can do what its user could do in the console."""
