"""Timing statements in new processes: held to AVX2 and natively, beside a peer or earlier code."""

import json
import os
import pickle
import platform
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd
import psutil
from llvmlite import binding

from stratlib._support.files import cache_folder
from stratlib.report.run import HOME

EARLIER_COMMIT = "d60c1d7"  # the code that was once timed beside KeLP
NATIVE, AVX2 = "native", "AVX2"
# Each library that picks its instructions at run time has a switch of its own.
HELD_TO_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,-avx512f",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_PACKAGE_PARENT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Job:
    """A statement to time, and what to set it beside.

    Parameters
    ----------
    statement : str
        Python, as for `timeit`.
    peer : str, optional
        A statement that does the same work in another way.
    earlier : bool
        Whether to time the statement with the code of `EARLIER_COMMIT` too.
    needs : str, optional
        A module without which the peer cannot run.
    setup : str
        Runs first, untimed.
    warm_up : str, optional
        Runs next, untimed. By default it is the timed statement itself.
    repeats : int
        How often to time it, unless three seconds have passed before that.
    per : float
        The times are divided by this, such as the number of steps in the statement's loop.
    threads : tuple of int
        The numbers of threads to time it with.
    report : str
        An expression, evaluated at the end, whose value is kept beside the times.
    """

    statement: str
    peer: str | None = None
    earlier: bool = False
    needs: str | None = None
    setup: str = ""
    warm_up: str | None = None
    repeats: int = 3
    per: float = 1
    threads: tuple[int, ...] = (2,)
    report: str = "None"


@dataclass
class Stopwatch:
    """Times jobs, in one new process for each version of the code and each instruction set.

    Parameters
    ----------
    setup : str
        Runs once in each process: imports, and what several jobs share.
    inputs : dict
        Variables for the statements. They travel by pickle.
    quick : bool
        Time each job once, natively, and without the earlier code.
    """

    setup: str
    inputs: dict[str, object] = field(default_factory=dict)
    quick: bool = False

    def instruction_sets(self) -> list[str]:
        """AVX2 if this CPU has it, and the CPU's own."""
        has_avx2 = binding.get_host_cpu_features().get("avx2")
        return [AVX2, NATIVE] if has_avx2 and not self.quick else [NATIVE]

    def time(
        self, jobs: Mapping[str, Job], both_sets: bool = True, memory: bool = False
    ) -> pd.DataFrame:
        """A row for each job, side (`ours`, `peer` or `earlier`), instruction set and thread count.

        It holds the median `seconds`, the `fastest` and `slowest`, and the job's `report`. A side
        that cannot run has no times, and says why it is `absent`. With `memory`, `gigabytes` is
        the peak resident size of the process and its children. Without `both_sets`, only the
        first of `instruction_sets` is used.
        """
        rows = []
        for instructions in self.instruction_sets()[: 2 if both_sets else 1]:
            planned = [
                {"job": name, "side": side, "instructions": instructions, "threads": threads}
                | {"absent": self._why_absent(job, side)}
                for name, job in jobs.items()
                for threads in job.threads
                for side in ["ours", *["peer"] * bool(job.peer), *["earlier"] * job.earlier]
            ]
            for sides in (("ours", "peer"), ("earlier",)):
                if own := [row for row in planned if row["side"] in sides and not row["absent"]]:
                    self._fill(own, jobs, memory)
            rows += planned
        return pd.DataFrame(rows)

    def _why_absent(self, job: Job, side: str) -> str:
        if side == "peer" and job.needs and not find_spec(job.needs):
            return f"{job.needs} is not installed"
        if side == "earlier" and self.quick:
            return "not timed in a quick run"
        if side == "earlier" and not earlier_code():
            return f"commit {EARLIER_COMMIT} is not in this copy"
        return ""

    def _fill(self, rows: list[dict], jobs: Mapping[str, Job], memory: bool) -> None:
        """Add the times to rows that one process can measure."""
        environment = {"PYTHONPATH": str(_PACKAGE_PARENT), "STRATLIB_PROGRESS": "0"}
        if rows[0]["side"] == "earlier":
            folder = str(earlier_code())
            environment |= {"PYTHONPATH": folder, "STRATLIB_CACHE": folder}
        if rows[0]["instructions"] == AVX2:
            environment |= HELD_TO_AVX2
        orders = [self._order(jobs[row["job"]], row["side"], row["threads"]) for row in rows]
        results, peak = _run_child((self.inputs, self.setup, orders), environment, memory)
        for row, result in zip(rows, results, strict=True):
            seconds = np.divide(result["seconds"], jobs[row["job"]].per)
            row |= {"seconds": np.median(seconds), "fastest": min(seconds), "slowest": max(seconds)}
            row |= {"report": result["report"]} | ({"gigabytes": peak / 1e9} if memory else {})

    def _order(self, job: Job, side: str, threads: int) -> dict:
        statement = job.peer if side == "peer" else job.statement
        return {
            "setup": job.setup,
            "warm_up": statement if job.warm_up is None else job.warm_up,
            "statement": statement,
            "report": job.report,
            "repeats": 1 if self.quick else job.repeats,
            "threads": threads,
        }


def _run_child(orders: tuple, environment: dict[str, str], memory: bool) -> tuple[list[dict], int]:
    script, peak = Path(__file__).with_name("stopwatch_child.py"), 0
    with TemporaryDirectory() as folder, TemporaryFile() as log:
        Path(folder, "orders").write_bytes(pickle.dumps(orders))
        command = [sys.executable, "-P", "-X", "faulthandler", script, "orders", "results"]
        child = psutil.Popen(
            command, cwd=folder, env=_absolute_paths() | environment, stdout=log, stderr=log
        )
        try:
            while child.poll() is None:
                with suppress(psutil.Error):  # one ended as we looked, or the time is up
                    family = [child, *child.children(recursive=True)] if memory else []
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                    child.wait(0.25)
        finally:
            with suppress(psutil.Error):
                child.kill()
        if not Path(folder, "results").exists():
            log.seek(0)
            output = log.read().decode(errors="replace")
            raise RuntimeError(f"a timed job failed with status {child.returncode}:\n{output}")
        return json.loads(Path(folder, "results").read_text()), peak


def _absolute_paths() -> dict[str, str]:
    """This process's environment, for a child that works in another folder."""
    folders = [name for name in ("STRATLIB_DATA", "STRATLIB_CACHE") if os.environ.get(name)]
    return os.environ | {name: os.path.abspath(os.environ[name]) for name in folders}


def earlier_code(commit: str = EARLIER_COMMIT, repository: Path = HOME) -> Path | None:
    """A folder that holds the package as it was at a commit; None where git cannot supply it."""
    folder = cache_folder().absolute() / "versions" / commit
    if not folder.exists():
        command = ["git", "-C", str(repository), "archive", commit, "stratlib"]
        try:
            archive = subprocess.run(command, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory(dir=folder.parent) as draft,
            tarfile.open(fileobj=BytesIO(archive)) as files,
        ):
            files.extractall(Path(draft, commit), filter="data")
            Path(draft, commit).rename(folder)
    return folder


def machine() -> str:
    """The cores and the kind of CPU, as the compiler names it."""
    widest = " with AVX-512" if binding.get_host_cpu_features().get("avx512f") else ""
    return f"{os.cpu_count()} cores, {platform.machine()}, {binding.get_host_cpu_name()}{widest}"
