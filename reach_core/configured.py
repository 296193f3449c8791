"""The base of every row of configuration: a name, a document, and its secrets kept apart."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import getitem

from cryptography.fernet import InvalidToken
from django.db import models
from django.utils.translation import gettext_lazy as _

from reach_core.jsontext import Document, dumps, loads
from reach_core.keys import new_id, seal, unseal
from reach_core.specs import KEPT, Path

SEALED_FOR = "stored secrets"


class Configured(models.Model):
    """Written only by `executor.config`, which validates, audits and announces each change."""

    name = models.CharField(_("name"), max_length=256, unique=True)
    # Text, since jsonb would reorder a schema's properties. It never holds a secret.
    spec = models.TextField(default="{}", editable=False)
    sealed_secrets = models.TextField(blank=True, editable=False)
    # Lets each process reload only the rows that changed.
    revision = models.CharField(max_length=32, default=new_id, editable=False)
    updated_at = models.DateTimeField(_("updated"), auto_now=True)

    class Meta:
        abstract = True
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def document(self) -> Document:
        """Safe to show: each secret reads as KEPT."""
        # Given text that is not ASCII, the parser would leave a UTF-8 copy attached to it.
        document: Document = loads(self.spec.encode())
        return document

    def secrets(self) -> dict[Path, str]:
        """Secrets sealed under a key that is gone count as never entered."""
        if self.sealed_secrets:
            with suppress(InvalidToken):
                pairs = loads(unseal(SEALED_FOR, self.sealed_secrets))
                return {tuple(path): secret for path, secret in pairs}
        return {}

    def document_with_secrets(self) -> Document:
        return restore_secrets(self.document(), self.secrets())

    def store(self, document: Document, secret_paths: Iterable[Path] = ()) -> None:
        public, secrets = loads(dumps(document)), []
        for path in secret_paths:
            holder = _holder(public, path)
            if holder.get(str(path[-1]), KEPT) != KEPT:
                secrets.append((path, holder[str(path[-1])]))
                holder[str(path[-1])] = KEPT
        self.spec = dumps(public).decode()
        self.sealed_secrets = seal(SEALED_FOR, dumps(secrets)) if secrets else ""
        self.revision = new_id()


def restore_secrets(document: Document, secrets: dict[Path, str]) -> Document:
    """Put each secret back, in place, where the document says KEPT."""
    for path, secret in secrets.items():
        if is_kept(document, path):
            _holder(document, path)[str(path[-1])] = secret
    return document


def is_kept(document: Document, path: Path) -> bool:
    return _holder(document, path).get(str(path[-1])) == KEPT


def _holder(document: Document, path: Path) -> Document:
    with suppress(LookupError, TypeError):
        holder: object = reduce(getitem, path[:-1], document)  # type: ignore[arg-type]
        if isinstance(holder, dict):
            return holder
    return {}
