"""Reads a stored result in pages, authorised and filtered as of now."""

from executor import budgets, envelopes, results
from executor.calls import Shape, Standing
from executor.envelopes import Envelope
from executor.errors import Refusal
from executor.shaping import Shaped, Window, shape_page
from policies.callers import Caller
from reach_core.words import quote


def read_page(
    caller: Caller, call_id: str, window: Window, shape: Shape, *, for_model: bool = False
) -> Envelope:
    """A program gets all that the window holds. A page for a model, or in a budget, fits."""
    standing = results.own_call(caller, call_id)
    call = standing.call
    if standing.outcome is None:
        return envelopes.present(standing)
    tool, outcome = envelopes.visible(call, standing.outcome)
    if outcome.error or tool is None:
        return envelopes.present(Standing(call, outcome))
    budgets.require_tokens(caller)

    def page(tokens: int | None) -> Shaped:
        return shape_page(call, tool, outcome, shape.fields, tokens, window)

    try:
        if for_model or shape.max_tokens or budgets.has_budget(caller):
            shaped = budgets.spend(caller, shape.max_tokens, page)
        else:
            shaped = page(None)
    except LookupError:
        hint = "Give a path from truncated.cuts, such as items[0].notes, or leave it out."
        message = f"The result has nothing at {quote(window.path)}."
        raise Refusal("invalid_request", message, hint=hint) from None
    return envelopes.succeeded(call, outcome, shaped)
