"""What the benchmark scripts share: their options, a timer, a memory gauge, and their CSV files."""

import argparse
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import perf_counter

import pandas as pd
import psutil

ENOUGH_SECONDS = 1.5  # a slower job is steady enough to need no repeats


def options(description: str | None, parts: Collection[str] = ()) -> argparse.Namespace:
    """The command line: `quick`, `out`, and the `parts` to run, by default all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="a trial on small inputs")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results"))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"no part is called {min(unknown)!r}; choose from {', '.join(parts)}")
    given.parts = given.parts or list(parts)
    return given


def timed[T](job: Callable[[], T]) -> tuple[T, float]:
    """The result of one call, and its seconds."""
    start = perf_counter()
    return job(), perf_counter() - start


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median time of a job, over fewer repeats if it is slow."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < ENOUGH_SECONDS:
        times.append(timed(job)[1])
    return median(times)


def with_peak[T](job: Callable[[], T]) -> tuple[T, float]:
    """The result of a call, and the most gigabytes that this process and its children then held."""
    process, done, sizes = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while True:
            with suppress(psutil.Error):  # a child ended as we looked
                family = [process, *process.children(recursive=True)]
                sizes.append(sum(member.memory_info().rss for member in family))
            if done.wait(0.1):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return job(), max(sizes) / 1e9
    finally:
        done.set()
        watcher.join()


def write(table: pd.DataFrame, name: str, out: Path) -> None:
    """Print a table, and keep it as `out/NAME.csv`."""
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / f"{name}.csv", index=False, float_format="%.6g")
