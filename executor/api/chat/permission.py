"""Whether a caller may use a model. Asked before every round."""

import msgspec

from executor import access, admission, snapshot
from executor.calls import Call
from executor.errors import Refusal
from policies.callers import Caller
from reach_core.words import did_you_mean, shorten
from registry.backends import LanguageModel


def usable_models(caller: Caller) -> list[LanguageModel]:
    config = snapshot.current()
    access.active_agent(config, caller)
    subject = config.directory.subject(caller)
    return [model for model in config.models.values() if config.rulebook.offers(subject, model)]


def find_model(caller: Caller, name: str) -> LanguageModel:
    """A model that the caller has no grant for looks just like one that does not exist."""
    config = snapshot.current()
    access.active_agent(config, caller)
    model = config.models.get(name)
    if model and config.rulebook.knows(config.directory.subject(caller), model):
        return model
    name, near = shorten(name, 130), did_you_mean(name, (m.name for m in usable_models(caller)))
    message = f"There is no model {name!r} that you may use.{near}"
    hint = f"Using a model needs a rule that allows execute on model://{name}."
    details = {"code": "model_not_found", "param": "model"}
    raise Refusal("not_found", message, hint=hint, details=details)


def admit(call: Call, name: str, *, counts: bool) -> LanguageModel:
    """Rate limits count a request once, so that none is stopped between a write and its answer."""
    config, model = snapshot.current(), find_model(call.caller, name)
    decision = call.decision = access.decide(config, call, model)
    if not decision.allowed:
        raise Refusal("permission_denied", decision.reason)
    if decision.approval:
        message = f"Using {model.names[0]} needs approval, for which a model's round cannot wait."
        raise Refusal("permission_denied", message)
    if reason := config.directory.agent(call.caller).suspended_reason:
        raise access.suspended(reason)
    if not counts:
        call.decision = msgspec.structs.replace(decision, rate_limits=())
    admission.admit(config, call, None)
    return model
