"""Choosing a second level's kernel, and the share of the examples that reach it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from stratlib._support.parallel import progress
from stratlib.kernels import Kernel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def try_kernels(
    kernels: Mapping[str, Kernel], grid: Sequence[float], score: Callable[[Kernel, float], float]
) -> pd.DataFrame:
    """The score of each kernel, by row, at each value of C."""
    rows = [[score(kernel, C) for C in grid] for kernel in progress(kernels.values(), "kernels")]
    return pd.DataFrame(rows, pd.Index(list(kernels), name="Kernel"), [f"C = {C}" for C in grid])


def best_kernel(tried: pd.DataFrame, grid: Sequence[float]) -> tuple[str, float]:
    """The name and the C of the best entry of `try_kernels`."""
    name = tried.max(axis=1).idxmax()
    return name, grid[tried.loc[name].argmax()]


def best_within(frontier: pd.DataFrame, share: float) -> int:
    """The best-scoring row among those that send at most `share` to the second level."""
    return int(frontier.score[frontier.reach_2 <= share].idxmax())


def plot_reach(frontier: pd.DataFrame, chosen: dict[str, int], score: str, ax: "Axes") -> None:
    """The best held-out score at each share, with the `chosen` rows marked by name."""
    rows = frontier.sort_values(["reach_2", "score"], ascending=[True, False])
    rows = rows[(rows.score == rows.score.cummax()) | rows.yardstick]
    ax.step(rows.reach_2, rows.score.cummax(), where="post", label="best cascade")
    alone = frontier.score[frontier.yardstick].iloc[0]
    ax.axhline(alone, color="0.5", linestyle=":", label="second level alone")
    for (name, row), marker in zip(chosen.items(), "os", strict=False):
        point = frontier.loc[row]
        ax.plot(point.reach_2, point.score, marker, ms=7, fillstyle="none", mew=1.2, label=name)
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set(xlabel="Share that reaches the trees", ylabel=score, xlim=(-0.03, 1.03))
    ax.legend(loc="lower right")


def readable(scores: pd.DataFrame, measure: str, reference: str, digits: int) -> pd.DataFrame:
    """A table of scores with `reach` and intervals, under headings in words."""
    plain, signed = f".{digits}f", f"+.{digits}f"
    intervals, against = [], []
    for row in scores.itertuples():
        intervals.append(f"{row.low:{plain}} to {row.high:{plain}}")
        span = f"{row.difference_low:{signed}} to {row.difference_high:{signed}}"
        against.append("" if row.Index == reference else f"{row.difference:{signed}} ({span})")
    table = {
        "Reach the trees": [f"{share:.0%}" for share in scores.reach],
        measure: scores.score,
        "95% interval": intervals,
        f"Against “{reference}”": against,
    }
    return pd.DataFrame(table).rename_axis("Model")
