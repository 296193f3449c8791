from audit.models.monitoring import Baseline, Total
from audit.models.records import ChainHead, Record, Unchained
from audit.models.rollups import Rollup, Span

__all__ = ["Baseline", "ChainHead", "Record", "Rollup", "Span", "Total", "Unchained"]
