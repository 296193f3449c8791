from audit.models.records import ChainHead, Record, Unchained

__all__ = ["ChainHead", "Record", "Unchained"]
