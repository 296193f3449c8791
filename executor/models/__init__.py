from executor.models.calls import CallEvent, DurableCall, Lock, ShelvedResult, State
from executor.models.notices import Notice
from executor.models.workflows import WorkflowRun

__all__ = ["CallEvent", "DurableCall", "Lock", "Notice", "ShelvedResult", "State", "WorkflowRun"]
