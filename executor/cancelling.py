"""Cancels a call of any kind."""

from executor import plain, results
from executor.calls import Outcome, Standing
from executor.durable import ending
from executor.errors import error
from executor.workflows import engine
from executor.workflows.tools import WORKFLOW
from policies.callers import Caller


def cancel(caller: Caller, call_id: str) -> Standing:
    """Returns where the call stands afterwards: one that cannot be stopped is left to end."""
    standing = results.own_call(caller, call_id)
    cancelled = Outcome(error=error("cancelled", "The call was cancelled."))
    if standing.outcome is None and not plain.finish(standing.call, cancelled):
        ending.cancel(standing.call)
        if standing.call.goes_on_by == WORKFLOW:
            engine.cancel(call_id)
    return results.own_call(caller, call_id)
