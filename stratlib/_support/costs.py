"""Counting work where it happens."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import joblib

_counters: ContextVar[tuple[Counter, ...]] = ContextVar("counters", default=())


@contextmanager
def count_costs() -> Iterator[Counter]:
    """Count the work done inside the block. Blocks may nest.

    So that nothing is missed, joblib's loops in the block, such as a search's with `n_jobs=2`,
    run in this process. Kernels keep their threads.

    Yields
    ------
    Counter
        `kernel_evaluations`, `texts_parsed`, `texts_encoded` and `pretrained_calls` count what
        was computed. `kernel_values` also counts values that a fit had kept from before. `work`
        is the common currency: nominal microseconds at fixed prices, never read from a clock.

    Examples
    --------
    >>> from stratlib.kernels import LinearKernel
    >>> with count_costs() as costs:
    ...     gram = LinearKernel()([[1.0], [2.0]], [[3.0]])
    >>> costs["kernel_evaluations"]
    2
    """
    with joblib.parallel_config(backend="sequential"), counting() as counter:
        yield counter


@contextmanager
def counting() -> Iterator[Counter]:
    """Count what this thread spends, and leave the work to run where it would."""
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
