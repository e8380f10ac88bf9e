"""Counting work where it happens."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_counters: ContextVar[tuple[Counter, ...]] = ContextVar("counters", default=())


@contextmanager
def count_costs() -> Iterator[Counter]:
    """Count the work done inside the block. Blocks may nest.

    The keys are `kernel_evaluations`, `texts_parsed`, `texts_encoded` and `work`. The last is
    their common currency: nominal microseconds at fixed prices, never read from a clock.
    """
    counter: Counter = Counter()
    token = _counters.set((*_counters.get(), counter))
    try:
        yield counter
    finally:
        _counters.reset(token)


def spend(**amounts: float) -> None:
    """Add to every open count. Call it in the caller's thread, not in a worker."""
    for counter in _counters.get():
        counter.update(amounts)
