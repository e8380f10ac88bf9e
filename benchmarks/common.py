"""What the benchmark scripts share: options, a timer, a memory gauge, CSV files and sentences."""

import argparse
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import median
from time import perf_counter

import pandas as pd
import psutil

from stratlib.datasets import corpus_folder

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


def run_parts(description: str | None, *parts: Callable[[bool], Iterable[dict]]) -> None:
    """Write each chosen part's rows. Outside a trial, each has a new process to itself."""
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    given = options(description, by_name)
    for name in given.parts:
        if given.quick or len(given.parts) == 1:
            table = pd.DataFrame(by_name[name](given.quick))
            write(table, f"{Path(sys.argv[0]).stem}-{name}", given.out)
        else:
            subprocess.run([sys.executable, sys.argv[0], name, "--out", given.out], check=True)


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
        result = job()
    finally:
        done.set()
        watcher.join()
    return result, max(sizes) / 1e9


def write(table: pd.DataFrame, name: str, out: Path) -> None:
    """Print a table, and keep it as `out/NAME.csv`."""
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / f"{name}.csv", index=False, float_format="%.6g")


def sentences(size: int) -> pd.DataFrame:
    """Distinct sentences: `pos` or `neg` from film reviews, and `fiction` or `fact` from Brown."""
    return _all_sentences().sample(size, random_state=0, ignore_index=True)


@cache
def _all_sentences() -> pd.DataFrame:
    rows = []
    for path in sorted(corpus_folder("brown").glob("c[a-r][0-9][0-9]")):
        label = "fiction" if path.name[1] >= "k" else "fact"
        for line in path.read_text("latin-1").splitlines():
            rows.append((" ".join(word.rpartition("/")[0] for word in line.split()), label))
    for path in sorted(corpus_folder("movie_reviews").glob("*/*.txt")):
        rows += [(line, path.parent.name) for line in path.read_text("latin-1").splitlines()]
    table = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    return table[table.text.str.len() > 1]
