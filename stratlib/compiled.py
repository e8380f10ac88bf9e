"""The one way in which loops are compiled."""

from collections.abc import Callable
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
