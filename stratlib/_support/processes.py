"""Other processes that share work which holds Python's lock, such as parsing with spaCy.

A worker needs seconds to start. So the caller never waits for one: it works from the end of the
list of jobs while the workers work from the start, and does any job itself that they have not
finished. A worker that is slow, fails or is killed therefore costs nothing but its share.
"""

import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

_IDLE_SECONDS = 60  # then a worker ends, and gives its memory back
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def with_workers[Shared, Job, Result](
    function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], workers: int
) -> Iterator[Result]:
    """Yield `function(shared, job)` once for each job, in no fixed order."""
    try:
        waiting = deque((job, _pool(workers).submit(function, shared, job)) for job in jobs)
    except (BrokenProcessPool, OSError):  # one was killed, or the system allows no more processes
        _pool.cache_clear()
        yield from (function(shared, job) for job in jobs)
        return
    try:
        while waiting:
            job, future = waiting.popleft() if waiting[0][1].done() else waiting.pop()
            is_done = not future.cancel() and future.done() and not future.exception()
            yield future.result() if is_done else function(shared, job)
    finally:
        for _, future in waiting:
            future.cancel()


@lru_cache(maxsize=1)
def _pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is the caller's to handle
        env=_ONE_THREAD,
    )
