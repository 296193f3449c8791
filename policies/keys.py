"""Issues and revokes agents' keys and staff tokens. Only their hashes are kept."""

import secrets
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from audit.changes import record_change
from policies.models import Agent, AgentKey, StaffToken
from reach_core.jsontext import Document
from reach_core.keys import token_digest
from registry.versions import changing_configuration


def issue_key(agent: Agent, author: str, expires_at: datetime | None = None) -> str:
    token = f"reach_key_{secrets.token_urlsafe(32)}"
    with changing_configuration():
        key = agent.keys.create(
            digest=token_digest(token), last_characters=token[-4:], expires_at=expires_at
        )
        record_change(author, "keys", agent.name, None, _described(key), agent=agent.name)
    return token


def revoke_key(key: AgentKey, author: str) -> None:
    with changing_configuration():
        if AgentKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            name = key.agent.name
            record_change(author, "keys", name, _described(key), None, agent=name)


def issue_staff_token(user: User, author: str) -> str:
    token = f"reach_staff_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        StaffToken.objects.create(user=user, digest=token_digest(token), last_characters=token[-4:])
        record_change(author, "staff tokens", user.username, None, {"ends_with": token[-4:]})
    return token


def revoke_staff_token(token: StaffToken, author: str) -> None:
    with transaction.atomic():
        before = {"ends_with": token.last_characters}
        if StaffToken.objects.filter(pk=token.pk).delete()[0]:
            record_change(author, "staff tokens", token.user.username, before, None)


def holder_of(staff_token: str) -> User | None:
    staff = User.objects.filter(is_active=True, is_staff=True)
    return staff.filter(stafftoken__digest=token_digest(staff_token)).first()


def _described(key: AgentKey) -> Document:
    expiry = key.expires_at and key.expires_at.isoformat()
    return {"ends_with": key.last_characters, "expires_at": expiry}
