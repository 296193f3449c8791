"""What a member of staff may do: a right on a whole model, or django-guardian's on one row."""

from typing import Any, TypeVar

from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, Q, QuerySet
from guardian.models import GroupObjectPermission, UserObjectPermission
from guardian.shortcuts import get_objects_for_user, get_users_with_perms

from policies.callers import Caller
from registry.models import Connector, Credential, Tool

M = TypeVar("M", bound=Model)


def verbs(model: type[Model]) -> list[str]:
    """What can be granted on one row: view, change, delete, and use, audit or approve."""
    own = [str(codename).partition("_")[0] for codename, _ in model._meta.permissions]
    return ["view", "change", "delete", *own]


def permission(verb: str, model: type[Model]) -> str:
    return f"{model._meta.app_label}.{verb}_{model._meta.model_name}"


def is_staff(user: Any) -> bool:
    return bool(user.is_active and user.is_staff)


def may_all(user: Any, verb: str, model: type[Model]) -> bool:
    """Whether the right covers every row, present and future. `add` exists only in this form."""
    return is_staff(user) and any(map(user.has_perm, sufficient(verb, model)))


def permitted(user: Any, verb: str, model: type[M]) -> QuerySet[M]:
    """The rows on which this user has the right. Any right on a row includes viewing it."""
    rows = model._default_manager.all()
    if may_all(user, verb, model):
        return rows
    if not is_staff(user):
        return rows.none()
    granted: QuerySet[M] = get_objects_for_user(
        user, sufficient(verb, model), rows, any_perm=True, accept_global_perms=False
    )
    return granted


def rights_on_rows(user: Any) -> set[str]:
    """The permissions that this user has on at least one single row."""
    if not is_staff(user):
        return set()
    names = ("content_type__app_label", "permission__codename")
    own = UserObjectPermission.objects.filter(user=user).values_list(*names)
    teams = GroupObjectPermission.objects.filter(group__user=user).values_list(*names)
    return {f"{app}.{codename}" for app, codename in own.union(teams)}


def may(user: Any, verb: str, row: Model) -> bool:
    model = type(row)
    return may_all(user, verb, model) or permitted(user, verb, model).filter(pk=row.pk).exists()


def credentials_to_offer(user: Any) -> QuerySet[Credential]:
    """Ops may name any that they see. Saving then holds it to the addresses that it has."""
    return permitted(user, "view" if may_all(user, "use", Connector) else "use", Credential)


def is_party_to(user: Any, caller: Caller) -> bool:
    """Whether a call was made for this very person, who then may not approve it."""
    own_names = {name.casefold() for name in (user.username, user.email) if name}
    return (caller.user or "").strip().casefold() in own_names


def approvers(tool: Tool) -> QuerySet[User]:
    """Those who were given the right to approve its calls. Being a superuser is not enough."""
    codename = "approve_tool"
    on_this_tool = get_users_with_perms(tool, only_with_perms_in=[codename])
    granted = Q(user_permissions__codename=codename) | Q(groups__permissions__codename=codename)
    staff = User.objects.filter(is_active=True, is_staff=True)
    return staff.filter(granted | Q(pk__in=on_this_tool)).distinct()


def give_to_creator(user: User, row: Model) -> None:
    """A new row belongs to the teams through which its creator may add one, else to the creator."""
    if user.is_superuser:
        return
    model = type(row)
    given = verbs(model)
    # Those who edit everything need no more, and must not become approvers by making a tool.
    if may_all(user, "change", model):
        given = [verb for verb in given if verb == "use"]
    teams = Group.objects.filter(
        user=user,
        permissions__codename=f"add_{model._meta.model_name}",
        permissions__content_type__app_label=model._meta.app_label,
    )
    kind = ContentType.objects.get_for_model(row)
    on_row = {"content_type": kind, "object_pk": str(row.pk)}
    rights = Permission.objects.filter(
        content_type=kind,
        codename__in=[f"{verb}_{model._meta.model_name}" for verb in given],
    )
    # In bulk, since an import makes thousands of rows.
    GroupObjectPermission.objects.bulk_create(
        GroupObjectPermission(group=team, permission=right, **on_row)
        for right in rights
        for team in teams
    )
    if given and not teams:
        UserObjectPermission.objects.bulk_create(
            UserObjectPermission(user=user, permission=right, **on_row) for right in rights
        )


def forget_rights_on(row: Model) -> None:
    kind = ContentType.objects.get_for_model(row)
    for table in (UserObjectPermission, GroupObjectPermission):
        table.objects.filter(content_type=kind, object_pk=str(row.pk)).delete()


def sufficient(verb: str, model: type[Model]) -> list[str]:
    return [permission(each, model) for each in (verbs(model) if verb == "view" else [verb])]
