"""From the stopwatch's timings to the tables and ratios of the benchmark notebooks."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from stratlib.experiments.stopwatch import AVX2

# Stated, not measured here: microseconds for a pair of training questions, all on one two-core
# Zen 3 machine with AVX2. KeLP has one thread; its figures are the best of three rounds over
# 186,000 pairs, in each of two runs. The earlier code is commit d60c1d7, on one and two threads.
STATED = pd.DataFrame(
    {
        "Smoothed, GRCT": (17.7, 19.1, 0.11, 0.062),
        "Smoothed, LCT": (22.1, 23.7, 0.15, 0.081),
        "Partial tree": (3.4, 4.7, 0.032, 0.019),
        "Subset tree": (1.3, 2.1, 0.016, 0.011),
    },
    index=["KeLP, faster run", "KeLP, slower run", "Earlier, 1 thread", "Earlier, 2 threads"],
).T


def pick(
    timings: pd.DataFrame,
    job: str,
    side: str = "ours",
    threads: int = 2,
    instructions: str | None = None,
) -> pd.Series:
    """One row of the timings. By default it is that of the first instruction set that was timed."""
    wanted = (timings.job == job) & (timings.side == side) & (timings.threads == threads)
    if instructions:
        wanted &= timings.instructions == instructions
    return timings[wanted].iloc[0]


def speed_up(
    timings: pd.DataFrame, job: str, side: str, threads: int = 2, instructions: str | None = None
) -> float:
    """How many times faster we are than `side`; NaN if it is absent."""
    theirs, ours = (pick(timings, job, own, threads, instructions) for own in (side, "ours"))
    return theirs.seconds / ours.seconds


def rounded(number: float, absent: str = "not timed") -> str:
    """Three significant digits, as far as a timing can be trusted, and no exponent."""
    if np.isnan(number):
        return absent
    return f"{float(f'{number:.3g}'):,f}".rstrip("0").rstrip(".")


def times(ratio: float) -> str:
    """A ratio for a sentence, to two significant digits."""
    return "an unknown number of times" if np.isnan(ratio) else f"{_two_digits(ratio)} times"


def _two_digits(ratio: float) -> str:
    return f"{ratio:.1f}" if 0.995 <= ratio < 9.95 else rounded(float(f"{ratio:.2g}"))


def comparison(timings: pd.DataFrame, jobs: Iterable[str], side: str, name: str) -> pd.DataFrame:
    """Our milliseconds beside those of `side`, which the table calls `name`."""
    rows = []
    for job in jobs:
        for _, ours in timings[(timings.job == job) & (timings.side == "ours")].iterrows():
            theirs = pick(timings, job, side, ours.threads, ours.instructions)
            ratio = theirs.seconds / ours.seconds
            rows.append(
                {"Job": job, "Instructions": ours.instructions, "Threads": ours.threads}
                | {"stratlib (ms)": rounded(1e3 * ours.seconds)}
                | {f"{name} (ms)": rounded(1e3 * theirs.seconds, theirs.absent)}
                | {"Times faster": "" if theirs.absent else _two_digits(ratio)}
            )
    return pd.DataFrame(rows)


def milliseconds(timings: pd.DataFrame, jobs: Iterable[str]) -> pd.DataFrame:
    """Our own times on two threads, with a column for each instruction set."""
    return pd.DataFrame(
        {"Job": job}
        | {
            f"{own} (ms)": rounded(1e3 * pick(timings, job, instructions=own).seconds)
            for own in timings.instructions.unique()
        }
        for job in jobs
    )


def against_kelp(timings: pd.DataFrame) -> pd.DataFrame:
    """How many times faster than KeLP's one thread we would be, as a range over KeLP's two runs.

    It is the stated ratio of KeLP to the earlier code, times the ratio of the earlier code to ours
    that was measured under AVX2. Each factor has both of its sides from one machine.
    """
    rows = []
    for job, stated in STATED.iterrows():
        row = {"Kernel": job}
        for threads, label in [(1, "1 thread"), (2, "2 threads")]:
            measured = np.nan
            if AVX2 in timings.instructions.to_numpy():
                measured = speed_up(timings, job, "earlier", threads, AVX2)
            ends = stated.filter(like="KeLP") / stated[f"Earlier, {label}"] * measured
            row[label] = "not timed" if np.isnan(measured) else " to ".join(map(_two_digits, ends))
        rows.append(row)
    return pd.DataFrame(rows)


def per_pair_of_nodes(timings: pd.DataFrame, forests: Mapping[str, list]) -> pd.DataFrame:
    """The rate of each Gram matrix, and its multiple of the first's. Half of each is computed."""
    rows, sets = [], timings.instructions.unique()
    for job, forest in forests.items():
        nodes = sum(tree.size for tree in forest)
        rows.append(
            {"Trees": job, "How many": len(forest), "Nodes in each": round(nodes / len(forest))}
            | {
                f"{own} (ns)": 2e9 * pick(timings, job, instructions=own).seconds / nodes**2
                for own in sets
            }
        )
    table = pd.DataFrame(rows)
    for own in sets:
        table[f"Against the first row, {own}"] = table[f"{own} (ns)"] / table[f"{own} (ns)"][0]
    return table


def tenfold(timings: pd.DataFrame, jobs: Iterable[str]) -> pd.DataFrame:
    """Each job's time beside that of the job of the same name that ends in " x10"."""
    rows = []
    for job in jobs:
        usual, large = pick(timings, job), pick(timings, f"{job} x10")
        rows.append(
            {"Job": job, "Usual size (ms)": rounded(1e3 * usual.seconds)}
            | {"Ten times the size (ms)": rounded(1e3 * large.seconds)}
            | {"Times as long": round(large.seconds / usual.seconds, 1)}
        )
    return pd.DataFrame(rows)


def overhead(timings: pd.DataFrame, jobs: Iterable[str]) -> pd.DataFrame:
    """A search against its peer, one fit. Each has reported its count of kernel evaluations."""
    rows = []
    for job in jobs:
        for own in timings.instructions.unique():
            search, alone = (pick(timings, job, side, 2, own) for side in ("ours", "peer"))
            rows.append(
                {"Job": job, "Instructions": own}
                | {"Search (s)": search.seconds, "Alone (s)": alone.seconds}
                | {"Times as long": search.seconds / alone.seconds}
                | {"Times the evaluations": search.report / alone.report}
            )
    return pd.DataFrame(rows)
