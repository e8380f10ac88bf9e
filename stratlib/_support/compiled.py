"""The one way in which loops are compiled.

A compiled function fills arrays that its caller made. Arrays made inside it take long to compile,
and numba runs Python code to return one, which Ctrl-C can turn into a crash.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# These keep no reference counts, which threads would contend for at every slice of a shared array.
_BARE = {"_nrt": False, "fastmath": {"contract"}}


def compiled[F: Callable](**options: Any) -> Callable[[F], F]:
    """`numba.njit` without the GIL, cached on disk if numba finds a folder to write in."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}

    def decorate(function: F) -> Any:
        # numba files machine code under this name, and watches only the function's own source.
        function.__qualname__ += f"_{_sources_digest()}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install with no home: each process compiles for itself
            return numba.njit(**options)(function)

    return decorate


def outer_loop[F: Callable](function: F) -> F:
    """Compile a function that Python calls, and that makes no array."""
    return compiled(**_BARE)(function)


def inner_loop[F: Callable](function: F) -> F:
    """Let compiled code call a function. It gets no entry from Python, which is slow to compile."""
    return register_jitable(forceinline=True, **_BARE)(function)


@cache
def _sources_digest() -> str:
    """A digest of this file and of all that import it."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return sha256(b"".join(s for s in sources if b"_support.compiled" in s)).hexdigest()[:12]
