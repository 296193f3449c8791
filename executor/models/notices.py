from django.db import models


class Notice(models.Model):
    """A message to one recipient that has yet to be delivered. See `executor.notices`."""

    # Stays the same on every attempt, so that a receiver can tell a repeat.
    id = models.CharField(max_length=32, primary_key=True)
    # Empty for the webhook, whose address may hold a token and so stays in the settings.
    email = models.TextField(blank=True)
    message_json = models.BinaryField()
    attempts = models.IntegerField(default=0)
    due_at = models.FloatField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"notice {self.id}"
