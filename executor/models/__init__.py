from executor.models.calls import CallEvent, DurableCall, Lock, ShelvedResult, State
from executor.models.notices import Notice

__all__ = ["CallEvent", "DurableCall", "Lock", "Notice", "ShelvedResult", "State"]
