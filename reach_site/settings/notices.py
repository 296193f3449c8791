"""Where people are told of approvals, suspensions and alerts."""

import os
import re
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from reach_site.settings.environment import REACH_PUBLIC_URL, _names, _url

REACH_NOTICE_WEBHOOK_URL = _url("REACH_NOTICE_WEBHOOK_URL", "http", "https")
REACH_NOTICE_WEBHOOK_SECRET = os.environ.get("REACH_NOTICE_WEBHOOK_SECRET", "").strip()
if REACH_NOTICE_WEBHOOK_URL and not re.fullmatch(
    r"(whsec_)?([A-Za-z0-9+/]{4}){6,}([A-Za-z0-9+/]{2,3}=*)?", REACH_NOTICE_WEBHOOK_SECRET
):
    raise ImproperlyConfigured(
        "Set REACH_NOTICE_WEBHOOK_SECRET to the key that signs webhooks, in base64. "
        'To make one: echo "whsec_$(openssl rand -base64 32)"'
    )

REACH_SMTP_URL = _url("REACH_SMTP_URL", "smtp", "smtp+tls", "smtps")
REACH_NOTICE_EMAILS = _names("REACH_NOTICE_EMAILS", ",;")
if REACH_NOTICE_EMAILS and not REACH_SMTP_URL:
    raise ImproperlyConfigured("REACH_NOTICE_EMAILS needs a mail server: set REACH_SMTP_URL.")

_smtp = urlsplit(REACH_SMTP_URL)
EMAIL_PORT = _smtp.port or {"smtp+tls": 587, "smtps": 465}.get(_smtp.scheme, 25)
EMAIL_HOST = _smtp.hostname
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_smtp.username or ""), unquote(_smtp.password or "")
EMAIL_USE_TLS, EMAIL_USE_SSL = _smtp.scheme == "smtp+tls", _smtp.scheme == "smtps"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = (
    os.environ.get("REACH_NOTICE_FROM") or f"agent-reach@{urlsplit(REACH_PUBLIC_URL).hostname}"
)
