"""Calls that outlive their request. The row is the truth; a Celery message is only a nudge."""
