"""Counting work where it happens, and doing none of it twice within a call."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_counters: ContextVar[tuple[Counter, ...]] = ContextVar("counters", default=())
_memos: ContextVar[dict | None] = ContextVar("memos", default=None)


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


@contextmanager
def one_call() -> Iterator[None]:
    """Keep every `memo` until the outermost such block ends. Also works as a decorator."""
    memos = _memos.get()
    token = _memos.set({} if memos is None else memos)
    try:
        yield
    finally:
        _memos.reset(token)


def memo(owner: Hashable) -> dict[Any, Any]:
    """The results that `owner`, such as a parser, has already produced in the current call."""
    memos = _memos.get()
    return {} if memos is None else memos.setdefault(owner, {})
