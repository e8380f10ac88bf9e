"""The one way in which loops are compiled."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba


def compiled[F: Callable](**options: Any) -> Callable[[F], F]:
    """`numba.njit` without the GIL, cached on disk if numba finds a folder to write in."""

    def decorate(function: F) -> Any:
        try:
            return numba.njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # a read-only install with no home: each process compiles for itself
            return numba.njit(nogil=True, **options)(function)

    return decorate


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until a short compiled step has ended. Also works as a decorator.

    numba runs Python code to return a named tuple, and crashes if that code is interrupted.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    heard: list[tuple] = []
    signal.signal(signal.SIGINT, lambda *arguments: heard.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if heard:
            handler(*heard[0])
