"""Members of staff, as they use the management API."""

import json

from django.contrib.auth.models import Group, Permission
from guardian.shortcuts import assign_perm

from policies.keys import issue_staff_token
from policies.models import Policy
from tests.support.browser import staff_member
from tests.support.gateway import Reply
from tests.support.ops import unique


def team(*rights, on_objects=()):
    """A new group's name. `rights` are codenames such as add_tool."""
    group = Group.objects.create(name=unique("team"))
    group.permissions.set(Permission.objects.filter(codename__in=rights))
    for permission, row in on_objects:
        assign_perm(permission, group, row)
    # Other tests leave rules that would make each new tool or group a change of policy.
    for policy in Policy.objects.filter(spec__regex=r'"resource":\[[^]]*"\*"|groups'):
        if any("*" in rule.resources or "groups" in (rule.when or "") for rule in policy.rules):
            assign_perm("change_policy", group, policy)
    return group.name


class Manager:
    """Calls /api/v1/manage/ with a token."""

    def __init__(self, gateway, token, user=None):
        self.gateway, self.user = gateway, user
        self.headers = {"Authorization": f"Token {token}"}

    @classmethod
    def of(cls, gateway, *groups, **rights):
        user = staff_member(*groups, **rights)
        return cls(gateway, issue_staff_token(user, "tests"), user)

    def send(self, method, path, body=None, **query):
        response = self.gateway.http.request(
            method,
            path if "://" in path else f"/api/v1/manage/{path}",
            content=body if body is None or isinstance(body, bytes) else json.dumps(body),
            params=query or None,
            headers=self.headers,
        )
        return response.status_code if response.status_code == 204 else Reply(response)

    def get(self, path, **query):
        return self.send("GET", path, **query)

    def post(self, path, body=None, **query):
        return self.send("POST", path, body, **query)

    def patch(self, path, body, **query):
        return self.send("PATCH", path, body, **query)
