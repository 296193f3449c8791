import time
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from policies.rules import Rule, compile_policy
from policies.specs import AgentSpec, PolicySpec, UserSpec
from reach_core.configured import Configured


class Agent(Configured):
    # State, not configuration: applying a file must not undo any of these.
    suspended_reason = models.TextField(_("suspended because"), blank=True, editable=False)
    switched_off = models.BooleanField(_("switched off"), default=False, editable=False)
    audit_only_until = models.DateTimeField(_("audit-only until"), null=True, editable=False)

    class Meta(Configured.Meta):
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    @cached_property
    def profile(self) -> AgentSpec:
        return AgentSpec.read(self.document())

    @property
    def is_audit_only(self) -> bool:
        until = self.audit_only_until
        return until is not None and until.timestamp() > time.time()

    @cached_property
    def principals(self) -> tuple[str, ...]:
        """Everything that a policy can call it."""
        return (f"agent:{self.name}", *(f"group:{name}" for name in self.profile.groups))


class AgentKey(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="keys", verbose_name=_("agent"))
    digest = models.CharField(max_length=64, unique=True, editable=False)
    last_characters = models.CharField(_("ends with"), max_length=4, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("key")
        verbose_name_plural = _("keys")

    def __str__(self) -> str:
        return f"…{self.last_characters}"


class EndUser(Configured):
    """Someone whom agents act for. A row is needed only to give them groups."""

    class Meta(Configured.Meta):
        verbose_name = _("user")
        verbose_name_plural = _("users")

    @cached_property
    def profile(self) -> UserSpec:
        return UserSpec.read(self.document())


class Policy(Configured):
    class Meta(Configured.Meta):
        verbose_name = _("policy")
        verbose_name_plural = _("policies")

    @cached_property
    def rules(self) -> list[Rule]:
        return compile_policy(PolicySpec.read(self.document()))


class StaffToken(models.Model):
    """Lets a member of staff use the management API."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, verbose_name=_("staff"))
    digest = models.CharField(max_length=64, unique=True, editable=False)
    last_characters = models.CharField(_("ends with"), max_length=4, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        verbose_name = _("staff token")
        verbose_name_plural = _("staff tokens")

    def __str__(self) -> str:
        return f"…{self.last_characters}"
