"""Running independent jobs through joblib, with a progress bar once they take long."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm


def progress(items: Iterable, label: str, total: int | None = None) -> Iterable:
    """Show a bar after two seconds, unless `STRATLIB_PROGRESS` is 0."""
    hidden = os.environ.get("STRATLIB_PROGRESS") == "0"
    return tqdm(items, label, total, leave=False, delay=2, disable=hidden)


class Shared:
    """A large input common to all jobs."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        # joblib sends an argument to each Dask worker only once if it looks large.
        return 1 << 20


def _on_cluster() -> bool:
    return "distributed" in sys.modules and "Dask" in type(get_active_backend()[0]).__name__


def _threads() -> int:
    if get_active_backend()[0].nesting_level:
        return 1  # inside someone else's parallel loop, such as GridSearchCV's
    return int(os.environ.get("STRATLIB_THREADS") or _cores())


_cores = cache(joblib.cpu_count)
_blas = cache(lambda: ThreadpoolController().select(user_api="blas"))


def _apply(function: Callable, shared: Shared, job: Any) -> Any:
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
    cluster = where != "here" and len(jobs) > 1 and _on_cluster()
    threads = 1 if len(jobs) < 2 or where == "cluster" else _threads()
    if not cluster and threads == 1:
        for job in progress(jobs, label) if len(jobs) > 1 else jobs:
            yield function(shared, job)
        return
    wrapped = Shared(shared)
    calls = (joblib.delayed(_apply)(function, wrapped, job) for job in jobs)
    if cluster:
        results = joblib.Parallel(-1, return_as="generator", batch_size=1)(calls)
        yield from progress(results, label, len(jobs))
        return
    with _blas().limit(limits=1):
        pool = joblib.Parallel(threads, backend="threading", return_as="generator", batch_size=1)
        yield from progress(pool(calls), label, len(jobs))
