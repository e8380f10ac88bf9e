"""The tables and the figure of the notebook on answer selection."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stratlib.ranking import mean_average_precision, mean_reciprocal_rank
from stratlib.report import bootstrap
from stratlib.scores.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def with_both_kinds(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of the questions that have a right and a wrong candidate, so that order matters."""
    return pairs[pairs.groupby("group").label.transform("nunique") == 2]


def by_question(pairs: pd.DataFrame, scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The average precision, and the reciprocal rank, of each question under each column."""
    precision, rank = [], []
    for rows in pairs.groupby("group").indices.values():
        labels, groups, own = pairs.label.iloc[rows], pairs.group.iloc[rows], scores.iloc[rows]
        precision.append([mean_average_precision(labels, own[name], groups) for name in own])
        rank.append([mean_reciprocal_rank(labels, own[name], groups) for name in own])
    return pd.DataFrame(precision, columns=list(scores)), pd.DataFrame(rank, columns=list(scores))


def compare(precision: pd.DataFrame, rank: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each model's MAP, its difference from `reference`, and its MRR. Questions are resampled."""
    rows = {
        name: [*_mean(own), *_mean(own - precision[reference]), rank[name].mean()]
        for name, own in precision.items()
    }
    columns = ["score", "low", "high", "difference", "difference_low", "difference_high", "mrr"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns)


def _mean(values: pd.Series) -> Interval:
    return bootstrap(lambda drawn: drawn @ values.to_numpy() / len(values), len(values))


def verdict(low: float, high: float) -> str:
    """What the interval of the trees' gain shows."""
    if low <= 0 <= high:
        return "So trees show no gain here, though the questions are too few to rule one out."
    return f"So the trees {'help' if low > 0 else 'do harm'}."


def plot_changes(changes: pd.Series, ax: "Axes") -> None:
    """A bar for each question's change in average precision, from the worst to the best."""
    ordered = np.sort(changes)
    places = np.arange(1, len(ordered) + 1)
    for label, which in {"better with trees": ordered > 0, "worse": ordered < 0}.items():
        ax.bar(places[which], ordered[which], label=f"{label} ({which.sum()})")
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xlabel="Test questions, in order of change", ylabel="Change in average precision")
    ax.legend(loc="upper left")
