"""The admin's look and its menu."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from reach_site.console.entries import ModelList, Page

MAY_EXPLAIN = "executor.admin.explain.may_explain"

# An entry is shown to those who may open it. A registered model that is not named comes last.
REACH_MENU: list[tuple[Any, list[ModelList | Page]]] = [
    ("", [Page(_("Dashboard"), "space_dashboard", "admin:index")]),
    (
        _("Activity"),
        [
            ModelList(_("Approvals"), "approval", "executor.Approval"),
            ModelList(_("Unknown writes"), "help", "executor.UnknownWrite"),
            ModelList(_("Workflow runs"), "play_circle", "executor.WorkflowRun"),
            Page(_("Traces"), "account_tree", "admin:audit_traces", "audit.admin.base.may_audit"),
            ModelList(_("Audit log"), "receipt_long", "audit.Record"),
            Page(_("Verify"), "verified", "admin:audit_verify", "audit.admin.base.may_audit_all"),
        ],
    ),
    (
        _("Tools"),
        [
            ModelList(_("Tools"), "build", "registry.Tool"),
            ModelList(_("Workflows"), "conversion_path", "executor.Workflow"),
            Page(_("Import"), "download", "import-tools", "executor.admin.imports.may_import"),
            Page(
                _("MCP changes"),
                "difference",
                "mcp-changes",
                "executor.admin.mcp_changes.may_review",
            ),
            ModelList(_("Connectors"), "cable", "registry.Connector"),
            ModelList(_("Credentials"), "key", "registry.Credential"),
            ModelList(_("Models"), "neurology", "registry.LanguageModel"),
            Page(
                _("Breakers"),
                "electric_bolt",
                "admin:registry_connector_breakers",
                "executor.admin.breakers.may_see_breakers",
            ),
        ],
    ),
    (
        _("Access"),
        [
            ModelList(_("Agents"), "smart_toy", "policies.Agent"),
            ModelList(_("Users"), "person", "policies.EndUser"),
            ModelList(_("Policies"), "policy", "policies.Policy"),
            Page(_("Access matrix"), "grid_on", "admin:policies_policy_matrix", MAY_EXPLAIN),
            Page(_("Explain a call"), "quiz", "admin:policies_policy_explain", MAY_EXPLAIN),
        ],
    ),
    (
        _("Staff"),
        [
            ModelList(_("Members"), "badge", "auth.User"),
            ModelList(_("Groups"), "groups", "auth.Group"),
            ModelList(_("Tokens"), "token", "policies.StaffToken"),
        ],
    ),
]

UNFOLD = {
    "SITE_TITLE": "Agent-Reach",
    "SITE_HEADER": "Agent-Reach",
    "SITE_URL": None,
    "SHOW_LANGUAGES": True,
    "SITE_SYMBOL": "hub",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/console/icon.svg"}],
    "STYLES": ["/static/console/console.css"],
    "DASHBOARD_CALLBACK": "reach_site.console.dashboard.dashboard",
    "SIDEBAR": {"navigation": "reach_site.console.menu.navigation"},
    "COLORS": {
        "primary": {
            "50": "oklch(96.5% .018 272)",
            "100": "oklch(93% .034 272)",
            "200": "oklch(87% .065 273)",
            "300": "oklch(79% .11 274)",
            "400": "oklch(71% .15 275)",
            "500": "oklch(65% .18 276)",
            "600": "oklch(52% .22 276)",
            "700": "oklch(46% .21 276)",
            "800": "oklch(40% .18 277)",
            "900": "oklch(36% .14 278)",
            "950": "oklch(26% .09 280)",
        }
    },
}

# Nothing is loaded from or sent to another origin, and no script written into a page runs.
# Unfold's Alpine.js needs eval, and its theme is an inline style.
REACH_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)

# For a login that names no page to go on to.
LOGIN_REDIRECT_URL = "admin:index"

FORMAT_MODULE_PATH = "reach_site.formats"
