"""How /api/schema/ describes the two ways to authenticate."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension

from reach_core.jsontext import Document


class AgentKeyScheme(OpenApiAuthenticationExtension):
    target_class = "executor.api.base.AgentAuthentication"
    name = "agentKey"

    def get_security_definition(self, auto_schema: Any) -> Document:
        return {"type": "http", "scheme": "bearer", "description": "A key or a session's token."}


class StaffTokenScheme(OpenApiAuthenticationExtension):
    target_class = "executor.api.manage.base.StaffAuthentication"
    name = "staffToken"

    def get_security_definition(self, auto_schema: Any) -> Document:
        about = "The word Token, a space, and what `reach token USER` prints."
        return {"type": "apiKey", "in": "header", "name": "Authorization", "description": about}
