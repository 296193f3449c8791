"""What each list says while it has no rows: what it is for."""

from django.utils.translation import gettext_lazy as _

PURPOSES = {
    "executor.Approval": _("A call waits here when a rule asks for a person's approval."),
    "executor.UnknownWrite": _(
        "A write waits here when it may have taken effect, until a person has found out."
    ),
    "executor.WorkflowRun": _("Each call of a workflow appears here, with the state of its steps."),
    "executor.Workflow": _("A workflow is steps over tools, and is itself a tool."),
    "registry.Tool": _("A tool is one operation of one of your systems, which agents can call."),
    "registry.Connector": _("A connector holds the address and settings that several tools share."),
    "registry.Credential": _("A credential is a backend's secret. Agents never see it."),
    "registry.LanguageModel": _("With a model, agents can chat through the gateway."),
    "policies.Agent": _("An agent is a program that calls tools, with a key of its own."),
    "policies.EndUser": _("Add the people whom agents act for, to put them in groups."),
    "policies.Policy": _("Nothing runs until a policy allows it."),
    "policies.StaffToken": _(
        "A token lets a script use the management API in your name, with your rights."
    ),
}
