"""Running independent jobs on several cores or a cluster, with a progress bar if they take long."""

import os
import shutil
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cache
from itertools import starmap
from multiprocessing import current_process
from queue import SimpleQueue
from typing import Any, Literal

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from stratlib._support.processes import with_workers

_ATTEMPTS = 5
_JOBS_FOR_A_PROCESS = 8  # fewer would be done before it had started
_MOST_PROCESSES = 15  # each takes about 400 MB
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


class _Shared[Shared]:
    """A large input common to all jobs."""

    def __init__(self, value: Shared) -> None:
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


def thread_count() -> int:
    """How many cores to use: `STRATLIB_THREADS`, or all."""
    wanted = os.environ.get("STRATLIB_THREADS") or str(_cores())
    if not wanted.strip().isdecimal() or not int(wanted):
        raise ValueError(f"STRATLIB_THREADS must be a whole number above 0, got {wanted!r}")
    return int(wanted)


def _apply[Shared, Job, Result](
    function: Callable[[Shared, Job], Result], shared: _Shared[Shared], job: Job
) -> Result:
    return function(shared.value, job)


def run_jobs[Shared, Job](
    function: Callable[[Shared, Job], object],
    shared: Shared,
    jobs: Sequence[Job],
    label: str,
    where: Literal["anywhere", "here", "cluster", "processes"] = "anywhere",
    then: Callable[[Job, Any], Any] = lambda job, result: result,
) -> Iterator[Any]:
    """Yield `function(shared, job)` for each job, in order unless `where` is "processes".

    Under `joblib.parallel_config(backend="dask")` the jobs go to the cluster, and `shared`
    travels once to each worker. Without a cluster, `where` decides:

    - "anywhere": on threads. So does "here", which never uses a cluster.
    - "cluster": one after another, for work that has threads of its own.
    - "processes": in this process and, if there are many, in others; for work that holds the GIL.

    `then(job, result)` replaces each result. It runs in this process, in the job's thread if the
    job ran here. It does not combine with "processes".
    """

    def whole(shared: Shared, job: Job) -> object:
        return then(job, function(shared, job))

    results: Iterator = (whole(shared, job) for job in jobs)
    if len(jobs) < 2 or _nested():
        return results
    threads = thread_count()
    workers = min(threads - 1, len(jobs) // _JOBS_FOR_A_PROCESS, _MOST_PROCESSES)
    if where != "here" and "Dask" in type(get_active_backend()[0]).__name__:
        results = starmap(then, zip(jobs, _on_cluster(function, shared, jobs), strict=True))
    elif where in ("anywhere", "here") and threads > 1:
        results = _on_threads(whole, shared, jobs, threads)
    elif where == "processes" and workers and not current_process().daemon:
        results = with_workers(function, shared, jobs, workers)
    return iter(progress(results, label, len(jobs)))


def _on_threads(function: Callable, shared: object, jobs: Sequence, threads: int) -> Iterator:
    """Only a few jobs run ahead of the reader, which bounds memory and lets Ctrl-C end them.

    The threads are daemons, unlike a ThreadPoolExecutor's, so that a script can end while one is
    still inside LIBSVM.
    """
    queue: SimpleQueue[tuple[Future, object] | None] = SimpleQueue()
    waiting: deque[Future] = deque()

    def work() -> None:
        for future, job in iter(queue.get, None):
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(function(shared, job))
            except BaseException as error:
                future.set_exception(error)

    with single_threaded_blas():
        try:
            for _ in range(min(threads, len(jobs))):
                threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()
            for job in jobs:
                waiting.append(Future())
                queue.put((waiting[-1], job))
                if len(waiting) > 4 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()
            for _ in range(threads):
                queue.put(None)


def _on_cluster(function: Callable, shared: object, jobs: Sequence) -> Iterator:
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
