"""The admin's look and its menu."""

UNFOLD = {"SITE_TITLE": "Agent-Reach", "SITE_HEADER": "Agent-Reach", "SITE_URL": None}
