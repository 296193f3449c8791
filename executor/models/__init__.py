from executor.models.calls import CallEvent, DurableCall, Lock, ShelvedResult, State

__all__ = ["CallEvent", "DurableCall", "Lock", "ShelvedResult", "State"]
