"""Tells people, by signed webhook and e-mail, through an outbox that beat empties."""

import logging
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import QuerySet
from standardwebhooks import Webhook

from executor.models import Notice
from reach_core.jsontext import Document, as_text, dumps, loads
from reach_core.keys import new_id
from reach_core.stores import release_database
from reach_core.words import shorten
from registry.connectors.errors import ConnectorError
from registry.outbound import HttpClient

logger = logging.getLogger(__name__)

SEND_SECONDS = 10
# How long after each failed attempt the next is made: about a day in all.
RETRY_SECONDS = (1, 5, 30, 120, 600, 1800, 3600, 3 * 3600, 8 * 3600, 12 * 3600)
SENT_AT_ONCE = 100


def notify(event: str, text: str, data: Document, page: str, emails: Iterable[str] = ()) -> None:
    """Call it in the transaction of what it reports, with nothing secret or unmasked.

    `page` is a path in the console. `emails` are told besides REACH_NOTICE_EMAILS.
    """
    recipients = [""] if settings.REACH_NOTICE_WEBHOOK_URL else []
    if settings.REACH_SMTP_URL:
        recipients += sorted({*settings.REACH_NOTICE_EMAILS, *filter(None, emails)})
    message = {
        "type": event,
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "text": text,
        "data": data | {"url": settings.REACH_PUBLIC_URL + page},
    }
    Notice.objects.bulk_create(
        Notice(id=new_id(), email=email, message_json=dumps(message), due_at=time.time())
        for email in recipients
    )


def post_webhooks() -> None:
    _deliver(Notice.objects.filter(email=""))


def send_emails() -> None:
    """A chore of its own, so that a slow mail server holds up no webhook."""
    _deliver(Notice.objects.exclude(email=""))


def _deliver(outbox: QuerySet[Notice]) -> None:
    for notice in outbox.filter(due_at__lte=time.time()).order_by("due_at")[:SENT_AT_ONCE]:
        row = Notice.objects.filter(pk=notice.pk)
        # Of two workers, only one moves the date. If it dies, the notice comes due again.
        if not row.filter(due_at=notice.due_at).update(due_at=time.time() + 6 * SEND_SECONDS):
            continue
        release_database()
        try:
            (_mail if notice.email else _post)(notice)
        except (ConnectorError, OSError, ValueError) as fault:
            recipient = notice.email or "the webhook"
            if notice.attempts < len(RETRY_SECONDS):
                logger.warning("A notice to %s will be sent again: %s", recipient, fault)
                due_at = time.time() + RETRY_SECONDS[notice.attempts]
                row.update(attempts=notice.attempts + 1, due_at=due_at)
                continue
            logger.error("A notice to %s is given up: %s", recipient, fault)
        row.delete()


def _post(notice: Notice) -> None:
    body, now = bytes(notice.message_json), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(settings.REACH_NOTICE_WEBHOOK_SECRET).sign(
            notice.id, now, body.decode()
        ),
    }
    url, deadline = settings.REACH_NOTICE_WEBHOOK_URL, time.time() + SEND_SECONDS
    with (
        closing(HttpClient()) as client,
        client.request("POST", url, deadline=deadline, headers=headers, body=body) as response,
    ):
        if not 200 <= response.status < 300:
            raise ConnectorError(f"It answered {response.status}.")


def _mail(notice: Notice) -> None:
    message = loads(bytes(notice.message_json))
    facts = [f"{name}: {as_text(value)}" for name, value in message["data"].items() if value]
    subject = "[Agent-Reach] " + shorten(" ".join(message["text"].split()), 150)
    body = "\n".join([message["text"], "", *facts, ""])
    headers = {"Message-ID": f"<{notice.id}@agent-reach>", "Auto-Submitted": "auto-generated"}
    EmailMessage(subject, body, to=[notice.email], headers=headers).send()
