"""Threads, interrupts, and a real Dask cluster with worker processes."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from jupyter_client.manager import start_new_kernel
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from stratlib import KernelSVC
from stratlib._support import parallel
from stratlib._support.costs import count_costs, spend
from stratlib._support.memory import memo, one_call
from stratlib._support.parallel import interruptibly, meanwhile, on_processes, on_threads, progress
from stratlib.datasets import load_questions
from stratlib.kernels import PartialTreeKernel
from stratlib.text import DependencyTrees
from stratlib.text import trees as text_trees
from stratlib.text.parsers import SpacyParser


def threads_used():
    def which(job):
        time.sleep(0.01)
        return threading.get_ident()

    return len(set(on_threads(which, range(8), "")))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_no_threads_start_inside_another_parallel_loop(backend, monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    assert threads_used() == 2
    assert list(on_threads(lambda _: threads_used(), range(2), "")) == [1, 1]
    pool = joblib.Parallel(2, backend=backend)
    assert pool(joblib.delayed(threads_used)() for _ in range(2)) == [1, 1]


def test_a_wrong_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", "all")
    with pytest.raises(ValueError, match="STRATLIB_THREADS.*'all'"):
        threads_used()


def test_a_script_ends_though_a_thread_is_still_at_work():
    script = """if True:
        import threading
        from stratlib._support.parallel import on_threads
        started = threading.Event()
        def job(number):
            if number:
                started.set()
                threading.Event().wait()
            started.wait()
            raise KeyboardInterrupt
        list(on_threads(job, range(2), ""))"""
    two = os.environ | {"STRATLIB_THREADS": "2"}
    ended = subprocess.run([sys.executable, "-c", script], env=two, capture_output=True, timeout=60)
    assert b"KeyboardInterrupt" in ended.stderr


@pytest.mark.parametrize("fate", ["fails", "is killed", "works"])
def test_each_job_is_done_once_whatever_becomes_of_a_worker(fate, monkeypatch, tmp_path):
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    caller = os.getpid()

    def job(reached, number):
        if os.getpid() != caller:
            if number or fate != "works":
                reached.touch()
            if fate == "is killed":
                os.kill(os.getpid(), 9)
            assert fate == "works"
        for _ in range(6000):
            if not reached.exists() and os.getpid() == caller:
                time.sleep(0.01)
        time.sleep(0.02)
        return number, os.getpid()

    parallel._workers.cache_clear()
    results = list(on_processes(job, tmp_path / "reached", range(12), ""))
    assert sorted(number for number, _ in results) == list(range(12))
    assert len({process for _, process in results}) == (2 if fate == "works" else 1)
    assert sorted(on_processes(pow, 2, range(9), "")) == [2**n for n in range(9)]


def test_few_jobs_run_ahead_of_the_reader_and_none_after_it_stops(monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    started = []
    results = on_threads(lambda job: started.append(job) or job, range(1000), "")
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    results.close()
    time.sleep(0.1)
    assert len(started) < 20


@pytest.mark.parametrize("threads", ["1", "2"])
def test_jobs_share_the_callers_counts_and_memory(threads, monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", threads)
    with count_costs() as costs, one_call():
        list(on_threads(lambda job: memo("jobs").update({job: spend(work=job)}), range(9), ""))
        assert (costs["work"], len(memo("jobs"))) == (36, 9)


def test_ctrl_c_is_heard_during_a_compiled_call():
    assert interruptibly(pow, 2, 3) == 8
    with pytest.raises(ZeroDivisionError):
        interruptibly(divmod, 1, 0)
    script = """if True:
        import hashlib, signal, threading
        from stratlib._support.parallel import interruptibly
        signal.signal(signal.SIGINT, signal.default_int_handler)
        press = threading.main_thread().ident, signal.SIGINT
        threading.Timer(0.3, signal.pthread_kill, press).start()
        interruptibly(hashlib.pbkdf2_hmac, "sha256", b"", b"", 2**31 - 1)"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert b"KeyboardInterrupt" in ended.stderr


def test_a_job_done_meanwhile_falls_to_the_caller_and_ends_with_its_block(monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    caller = os.getpid()
    with meanwhile(os.getpid) as result:
        worker = result()
    assert worker != caller and not psutil.pid_exists(worker)
    with meanwhile(lambda: os.getpid() == caller or os.kill(os.getpid(), 9)) as result:
        assert result() is True
    with meanwhile(time.sleep, 3600):
        pass
    monkeypatch.setenv("STRATLIB_THREADS", "1")
    with meanwhile(os.getpid) as result:
        assert result() == caller


WORKERS = """
import os, sys, time
from concurrent.futures import ProcessPoolExecutor
from stratlib._support.parallel import on_processes

def which(seconds, job):
    time.sleep(seconds)
    return os.getpid()

def processes():
    return set(on_processes(which, 0.1, range(30), ""))

if __name__ == "__main__" and sys.argv[1] == "inside a pool":
    with ProcessPoolExecutor(1) as pool:
        print(len(pool.submit(processes).result()))
elif __name__ == "__main__":
    for process in on_processes(which, 0.1, range(3000), ""):
        if process != os.getpid():
            print(process, flush=True)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    (tmp_path / "workers.py").write_text(WORKERS)
    return [sys.executable, tmp_path / "workers.py"]


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_no_worker_outlives_its_caller(script, end):
    with subprocess.Popen([*script, "alone"], stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        getattr(caller, end)()
    with suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        worker.kill()
        pytest.fail("the worker lives on")


def test_another_pools_worker_starts_none_of_its_own(script):
    assert subprocess.check_output([*script, "inside a pool"], timeout=50).split() == [b"1"]


def test_a_worker_parses_as_the_caller_does(monkeypatch):
    texts, parser = load_questions()[1].text[:40].tolist(), SpacyParser("en", None)
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    monkeypatch.setattr(text_trees, "_BATCH_CHARACTERS", 100)
    parallel._workers.cache_clear()  # loky takes a worker that grows by a model for a leak
    expected = parser.parse(texts)
    assert parallel._workers(1).submit(parser.parse, texts).result() == expected
    assert DependencyTrees(cache=False).parses(texts) == expected


def test_nested_bars_share_one_line(monkeypatch, capsys):
    monkeypatch.delenv("STRATLIB_PROGRESS", raising=False)
    monkeypatch.setattr("tqdm.std.time", count().__next__)  # a second passes at every look
    for _ in progress(range(3), "folds"):
        list(progress(range(9), "kernel blocks"))
    shown = capsys.readouterr().err
    assert "folds" in shown and "kernel blocks" in shown
    assert "\n" not in shown and "\x1b" not in shown
    assert len({len(line) for line in shown.split("\r") if line}) == 1


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as c:
        yield c


def test_a_cluster_parses_computes_and_searches_as_one_process_does(client, monkeypatch):
    monkeypatch.setattr("stratlib.kernels.tree_kernel._BLOCK_NODES", 400)
    monkeypatch.setattr(text_trees, "_BATCH_CHARACTERS", 2000)
    questions, kernel = load_questions()[1][:150], PartialTreeKernel()
    search = GridSearchCV(KernelSVC(kernel, 10), {"kernel__lam": [0.2, 0.9]}, cv=2, n_jobs=-1)

    def work():
        parsed = DependencyTrees(cache=False).transform(questions.text)
        gram = kernel(parsed)
        finished = len(client.get_task_stream())
        return parsed, gram, finished, search.fit(parsed, questions.label == "DESC").cv_results_

    with joblib.parallel_config(backend="sequential"):
        alone = work()
    with joblib.parallel_config(backend="dask"):
        spread = work()
    assert_array_equal(spread[0], alone[0])
    assert_allclose(spread[1], alone[1], rtol=1e-12)
    assert spread[2] > alone[2] + 30
    assert_array_equal(spread[3]["mean_test_score"], alone[3]["mean_test_score"])


class Traveller:
    """Leaves a line in a file whenever it arrives in a process."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with self.log.open("a") as file:
            print(os.getpid(), file=file)


def test_a_shared_input_travels_once_to_each_worker(client, tmp_path):
    log = tmp_path / "arrivals"
    with joblib.parallel_config(backend="dask"):
        workers = set(
            on_processes(lambda *_: time.sleep(0.05) or os.getpid(), Traveller(log), range(20), "")
        )
    arrivals = [int(pid) for pid in log.read_text().split()]
    assert [arrivals.count(pid) for pid in workers] == [1] * len(workers)


@pytest.mark.parametrize("victim", [0, 9])
def test_a_killed_worker_changes_nothing(client, tmp_path, victim):
    client.wait_for_workers(2)
    tester = os.getpid()

    def row_of_gram(shared, row):
        if row == victim and os.getpid() != tester and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return PartialTreeKernel()(shared[row : row + 1], shared)

    examples = [f"(S (A w{i % 3}) (B w{i % 5}))" for i in range(16)]
    with joblib.parallel_config(backend="dask"):
        rows = list(on_processes(row_of_gram, examples, range(16), ""))
    assert (tmp_path / "killed").exists()
    assert_allclose(np.vstack(rows), PartialTreeKernel()(examples))


def test_jupyters_kernel_survives_an_interrupted_gram_matrix(tmp_path):
    manager, jupyter = start_new_kernel()
    started = Path(tmp_path, "started")
    set_up = """if True:
        import numpy as np
        from stratlib import Tree
        from stratlib.kernels import PartialTreeKernel
        words = np.random.default_rng(0).integers(50, size=(9000, 60)).astype(str).tolist()
        trees, kernel = [Tree("S", row) for row in words], PartialTreeKernel()
        before, prepared = kernel(trees[:3]), kernel.prepare(trees)
        kernel.diag(prepared)"""
    try:
        assert jupyter.execute_interactive(set_up, timeout=120)["content"]["status"] == "ok"
        endless = "while True: kernel.dot(prepared, prepared, np.ones((9000, 1)))"
        jupyter.execute(f"open({str(started)!r}, 'w').close()\n{endless}")
        while not started.exists():
            time.sleep(0.05)
        time.sleep(0.3)
        manager.interrupt_kernel()
        assert jupyter.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
        time.sleep(0.3)  # ipykernel aborts requests that closely follow an error
        again = "assert abs(kernel(trees[:600])[:3, :3] - before).max() < 1e-12"
        assert jupyter.execute_interactive(again, timeout=60)["content"]["status"] == "ok"
    finally:
        jupyter.stop_channels()
        manager.shutdown_kernel(now=True)
