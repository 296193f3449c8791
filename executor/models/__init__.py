from executor.models.calls import CallEvent, DurableCall, Lock, ShelvedResult, State
from executor.models.notices import Notice
from executor.models.queues import Approval, UnknownWrite
from executor.models.workflows import Workflow, WorkflowRun

__all__ = [
    "Approval",
    "CallEvent",
    "DurableCall",
    "Lock",
    "Notice",
    "ShelvedResult",
    "State",
    "UnknownWrite",
    "Workflow",
    "WorkflowRun",
]
