"""Records of the changes to staff accounts that no form of the console describes."""

from django.contrib.auth.models import User

from audit.changes import record_change


def record_new_superuser(author: str, user: User) -> None:
    about = {"username": user.username, "email": user.email, "is_superuser": True}
    record_change(author, "staff", user.username, None, about)


def record_new_password(author: str, name: str) -> None:
    record_change(author, "staff", name, {}, {"password": "changed"})
