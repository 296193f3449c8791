from audit.models.records import ChainHead, Record, Unchained
from audit.models.rollups import Rollup, Span

__all__ = ["ChainHead", "Record", "Rollup", "Span", "Unchained"]
