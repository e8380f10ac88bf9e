"""Doing nothing twice within one call: parses, encodings, kernel values and paid answers."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_memos: ContextVar[dict | None] = ContextVar("memos", default=None)
_between_fits: ContextVar[dict | None] = ContextVar("between_fits", default=None)


@contextmanager
def one_call() -> Iterator[None]:
    """Keep every `memo` until the outermost such block ends. Also works as a decorator."""
    memos = _memos.get()
    token = _memos.set({} if memos is None else memos)
    try:
        yield
    finally:
        _memos.reset(token)


def memo(owner: Hashable) -> dict:
    """The results that `owner`, such as a parser, has already produced in the current call."""
    memos = _memos.get()
    return {} if memos is None else memos.setdefault(owner, {})


@contextmanager
def repeated_fits() -> Iterator[None]:
    """Tell learners that they will be fitted on parts of the same examples, many times."""
    token = _between_fits.set({})
    try:
        yield
    finally:
        _between_fits.reset(token)


def between_fits() -> dict | None:
    """Where a learner keeps work for its next fit; None outside `repeated_fits`."""
    return _between_fits.get()
