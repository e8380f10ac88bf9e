"""Running independent jobs on several cores or a cluster, with a progress bar if they take long.

`on_threads` is for work that releases Python's lock, and `on_processes` for work that holds it.
Inside another parallel loop every core is busy, so both then do their jobs one after another.
"""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from multiprocessing.connection import Connection

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_JOBS_FOR_A_PROCESS = 8  # fewer would be done before it had started
_IDLE_SECONDS = 60  # then a worker ends, and gives its memory back
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_in_job = ContextVar("in_job", default=False)
# A pipe that nothing is written to. The system closes it when this process ends, however it ends.
_lifeline = cache(partial(multiprocessing.Pipe, duplex=False))
_limiting = threading.Lock()
_cores = cache(joblib.cpu_count)
_blas = cache(lambda: ThreadpoolController().select(user_api="blas"))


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


def thread_count() -> int:
    """How many cores to use: `STRATLIB_THREADS`, or all."""
    wanted = os.environ.get("STRATLIB_THREADS") or str(_cores())
    if not wanted.strip().isdecimal() or not int(wanted):
        raise ValueError(f"STRATLIB_THREADS must be a whole number above 0, got {wanted!r}")
    return int(wanted)


def has_cluster() -> bool:
    """Whether the caller is inside `joblib.parallel_config(backend="dask")`."""
    return "Dask" in type(get_active_backend()[0]).__name__


def on_threads[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], label: str
) -> Iterator[Result]:
    """Yield `function(job)` for each job, in order, from this process's threads.

    A job shares its caller's `memo` and adds to its counts, as it would with no threads.
    """
    if len(jobs) < 2 or _nested():
        return map(function, jobs)
    threads = min(thread_count(), len(jobs))
    results = _from_threads(function, jobs, threads) if threads > 1 else map(function, jobs)
    return iter(progress(results, label, len(jobs)))


def on_processes[Shared, Job, Result](
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Sequence[Job],
    label: str,
    most_workers: int = 15,
) -> Iterator[Result]:
    """Yield `function(shared, job)` for each job.

    A cluster yields them in order, and `shared` travels once to each of its workers. Without one,
    this process does them in no fixed order and, if they are many, up to `most_workers` help it.
    """
    results: Iterator[Result] = (function(shared, job) for job in jobs)
    if len(jobs) < 2 or _nested():
        return results
    workers = min(_spare_cores(), len(jobs) // _JOBS_FOR_A_PROCESS, most_workers)
    if has_cluster():
        results = _from_cluster(function, shared, jobs)
    elif workers:
        results = _from_workers(function, shared, jobs, workers)
    return iter(progress(results, label, len(jobs)))


@contextmanager
def meanwhile[Result](
    function: Callable[..., Result], *arguments: object
) -> Iterator[Callable[[], Result]]:
    """Start one job in another process while the block runs, and yield what waits for its result.

    With no core to spare, or if that process fails, the waiting does the job. When the block
    ends, so does the process.
    """
    future = None

    def result() -> Result:
        return future.result() if future and not future.exception() else function(*arguments)

    with ExitStack() as stack:
        if _spare_cores():
            with suppress(OSError):
                worker = _workers.__wrapped__(1)
                stack.callback(worker.shutdown, kill_workers=True)
                future = worker.submit(function, *arguments)
        yield result


def interruptibly[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Make one long call into compiled code that releases Python's lock, and still hear Ctrl-C.

    Python hears it only between its own steps, and so while it waits for another thread. An
    interrupted call runs on to its end, or to the program's.
    """
    future: Future[Result] = Future()

    def call() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()  # a pool would take a millisecond to start
    return future.result()


def _nested() -> bool:
    """Whether this is a job of a parallel loop, such as GridSearchCV's or our own."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return bool(sys.modules["distributed"].get_worker())
    return _in_job.get() or bool(get_active_backend()[0].nesting_level)


def _spare_cores() -> int:
    """For other processes. Some pool's worker starts none, or that pool would wait for them."""
    return 0 if _nested() or multiprocessing.parent_process() else thread_count() - 1


def _from_threads(function: Callable, jobs: Sequence, threads: int) -> Iterator:
    """Only a few jobs run ahead of the reader, which bounds memory and lets Ctrl-C end them.

    These are joblib's threads without its `Parallel`, which looks for results only every 10 ms.
    They are daemons, so a script can end while one is still inside LIBSVM.
    """
    pool = ThreadingBackend()
    pool.configure(threads)
    waiting: deque = deque()
    try:
        with single_threaded_blas():
            for job in jobs:
                context = copy_context()
                context.run(_in_job.set, True)
                waiting.append(pool.submit(partial(context.run, function, job)))
                if len(waiting) > 4 * threads:
                    yield pool.retrieve_result_callback(waiting.popleft().get())
            for last in waiting:
                yield pool.retrieve_result_callback(last.get())
    finally:
        pool.terminate()


def _from_workers(function: Callable, shared: object, jobs: Sequence, workers: int) -> Iterator:
    """A worker needs seconds to start, so the caller never waits for one.

    It works from the end of the list while they work from the start, and does any job that they
    have not finished. One that is slow, fails or is killed costs nothing but its share.
    """
    try:
        waiting = deque((job, _workers(workers).submit(function, shared, job)) for job in jobs)
    except BrokenProcessPool, OSError:  # one was killed, or the system allows no more processes
        _workers.cache_clear()
        waiting = deque((job, Future()) for job in jobs)
    try:
        while waiting:
            job, future = waiting.popleft() if waiting[0][1].done() else waiting.pop()
            is_done = not future.cancel() and future.done() and not future.exception()
            yield future.result() if is_done else function(shared, job)
    finally:
        for _, future in waiting:
            future.cancel()


@lru_cache(maxsize=1)
def _workers(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=_serve, initargs=_lifeline()[:1], env=_ONE_THREAD
    )


def _serve(lifeline: Connection) -> None:
    """Leave Ctrl-C to the caller, and end when the caller does."""

    def end_with_caller() -> None:
        with suppress(OSError):
            lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_caller, daemon=True).start()


@dataclass(eq=False, repr=False)
class _Shared:
    """A function with the large input that is common to all its jobs."""

    function: Callable
    value: object

    def do(self, job: object) -> object:
        return self.function(self.value, job)

    def __sizeof__(self) -> int:
        return 1 << 20  # joblib sends an argument to each Dask worker only once if it looks large


def _from_cluster(function: Callable, shared: object, jobs: Sequence) -> Iterator:
    done = 0
    for attempts_left in reversed(range(5)):
        wrapped = _Shared(function, shared)
        calls = [joblib.delayed(_Shared.do)(wrapped, job) for job in jobs[done:]]
        try:
            for result in joblib.Parallel(-1, return_as="generator", batch_size=1)(calls):
                done += 1
                yield result
            return
        except CancelledError:
            # Dask reruns a dead worker's jobs, unless it held the only copy of their input.
            if not attempts_left:
                raise
