"""Running independent jobs on threads or a cluster, with a progress bar once they take long."""

import os
import shutil
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_ATTEMPTS = 5
_THREAD_NAME = "stratlib-job"
_limiting = threading.Lock()


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar after two seconds, unless `STRATLIB_PROGRESS` is 0.

    All bars have one width and share one line, so an inner loop's bar covers the outer one's.
    Jupyter cannot move the cursor up, and would print a new line for each update of a second bar.
    """
    hidden = os.environ.get("STRATLIB_PROGRESS") == "0"
    width = min(shutil.get_terminal_size().columns, 80) - 1
    return tqdm(items, label, total, leave=False, delay=2, disable=hidden, position=0, ncols=width)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's own threads gain nothing on blocks, and spin on cores that other work needs."""
    if not _limiting.acquire(blocking=False):  # an overlapping limit would be restored wrongly
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()


class _Shared:
    """A large input common to all jobs."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        # joblib sends an argument to each Dask worker only once if it looks large.
        return 1 << 20


def _nested() -> bool:
    """Inside a parallel loop, such as GridSearchCV's or our own, every core is already busy."""
    if threading.current_thread().name.startswith(_THREAD_NAME):
        return True
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return bool(sys.modules["distributed"].get_worker())
    return bool(get_active_backend()[0].nesting_level)


_cores = cache(joblib.cpu_count)
_blas = cache(lambda: ThreadpoolController().select(user_api="blas"))


def _apply(function: Callable, shared: _Shared, job: Any) -> Any:
    return function(shared.value, job)


def run_jobs(
    function: Callable[[Any, Any], Any],
    shared: Any,
    jobs: Sequence,
    label: str,
    where: str = "anywhere",
) -> Iterator:
    """Yield `function(shared, job)` for each job, in order.

    Under `joblib.parallel_config(backend="dask")` the jobs go to the cluster, and `shared`
    travels once to each worker. Otherwise they run on threads. `where="here"` keeps them on
    this machine's threads; `where="cluster"` is for work that holds the GIL, which without a
    cluster runs one job after another.
    """
    results: Iterator = (function(shared, job) for job in jobs)
    if len(jobs) > 1 and not _nested():
        threads = int(os.environ.get("STRATLIB_THREADS") or _cores())
        if where != "here" and "Dask" in type(get_active_backend()[0]).__name__:
            results = _on_cluster(function, shared, jobs)
        elif where != "cluster" and threads > 1:
            results = _on_threads(function, shared, jobs, threads)
        results = iter(progress(results, label, len(jobs)))
    return results


def _on_threads(function: Callable, shared: Any, jobs: Sequence, threads: int) -> Iterator:
    """Only a few jobs run ahead of the reader, which bounds memory and lets Ctrl-C end them."""
    pool = ThreadPoolExecutor(threads, _THREAD_NAME)
    waiting: deque[Future] = deque()
    with single_threaded_blas():
        try:
            for job in jobs:
                waiting.append(pool.submit(function, shared, job))
                if len(waiting) > 4 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(function: Callable, shared: Any, jobs: Sequence) -> Iterator:
    done = 0
    for attempts_left in reversed(range(_ATTEMPTS)):
        wrapped = _Shared(shared)
        calls = [joblib.delayed(_apply)(function, wrapped, job) for job in jobs[done:]]
        try:
            for result in joblib.Parallel(-1, return_as="generator", batch_size=1)(calls):
                done += 1
                yield result
            return
        except CancelledError:
            # Dask reruns a dead worker's jobs, unless it held the only copy of their input.
            if not attempts_left:
                raise
