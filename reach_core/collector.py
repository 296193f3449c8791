"""Keeps the cycle collector, which stops every thread while it looks, out of the way of calls."""

import gc

# Python's own is 700, which one batch of calls passes many times over.
OBJECTS_BETWEEN_LOOKS = 10_000


def settle_in() -> None:
    """Call it once a program's imports are done. They stay for good, so need no looking at."""
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_LOOKS, 2, 10)
