"""The tables and the figure of the notebook on relations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stratlib.report import bootstrap_interval, paired_test, proportion_interval
from stratlib.scores.metrics import RelationF1
from stratlib.text import MentionText, tokenize

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DISTANCES = {"0 to 1": 1, "2 to 3": 3, "4 to 6": 6, "7 to 9": 9, "10 or more": np.inf}


def compare(truth: pd.Series, predictions: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each column's official F1, and its difference from `reference`, in points with intervals."""
    classes = np.unique(np.append(truth, predictions).astype(str))
    score, actual = RelationF1(classes), np.searchsorted(classes, truth)
    numbers = {name: np.searchsorted(classes, labels) for name, labels in predictions.items()}
    rows = {}
    for name, predicted in numbers.items():
        own = bootstrap_interval(actual, predicted, score, resamples=1000)
        gap = paired_test(actual, predicted, numbers[reference], score, resamples=1000)
        rows[name] = [*own, gap.difference, gap.low, gap.high]
    columns = ["score", "low", "high", "difference", "difference_low", "difference_high"]
    return 100 * pd.DataFrame.from_dict(rows, "index", columns=columns)


def by_relation(truth: pd.Series, predictions: pd.DataFrame) -> pd.DataFrame:
    """Each column's F1 on each relation, in points."""
    classes = np.unique(np.append(truth, predictions).astype(str))
    score, actual = RelationF1(classes), np.searchsorted(classes, truth)
    table = {
        name: 100 * score.by_relation(actual, np.searchsorted(classes, labels))
        for name, labels in predictions.items()
    }
    return pd.DataFrame(table, pd.Index(score.relations, name="Relation")).dropna()


def by_distance(texts: pd.Series, right: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each model's accuracy, with its interval, by the number of tokens between the mentions."""
    marks = 2  # `_e1_` and `_e2_`
    tokens = [len(tokenize(text)) - marks for text in MentionText("between").transform(texts)]
    distance = pd.cut(tokens, [-1, *DISTANCES.values()], labels=list(DISTANCES))
    rows = [
        (model, band, len(hits), *proportion_interval(hits.sum(), len(hits)))
        for model in right
        for band, hits in pd.Series(np.asarray(right[model])).groupby(distance, observed=True)
    ]
    return pd.DataFrame(rows, columns=["model", "distance", "sentences", "accuracy", "low", "high"])


def plot_by_distance(table: pd.DataFrame, ax: "Axes") -> None:
    """Draw `by_distance`."""
    for number, (model, rows) in enumerate(table.groupby("model", sort=False)):
        places = np.arange(len(rows)) + 0.1 * number - 0.05
        errors = rows.accuracy - rows.low, rows.high - rows.accuracy
        ax.errorbar(places, rows.accuracy, errors, marker="os"[number % 2], label=model)
    bands = table.drop_duplicates("distance")
    labels = [f"{band}\n({count:,})" for band, count in bands[["distance", "sentences"]].values]
    ax.set_xticks(range(len(bands)), labels)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set(xlabel="Tokens between the mentions (test sentences)", ylabel="Accuracy")
    ax.legend(loc="lower left")
