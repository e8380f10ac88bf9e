"""Choosing among candidate models on training folds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import FeatureUnion

from stratlib._support.parallel import progress
from stratlib._support.types import Classifier, Indexable
from stratlib.cascade.folds import Sample
from stratlib.report import bootstrap_interval
from stratlib.scores.intervals import Metric


class Folds:
    """The same folds of a training set for every candidate. Copies of a text share a fold."""

    def __init__(
        self, train: pd.DataFrame, count: int, seed: int, metric: Metric | None = None
    ) -> None:
        self.texts, self.labels = train.text.to_numpy(object), train.label.to_numpy(str)
        self.metric = metric
        self.rows = np.arange(len(train))  # the examples of a model on a `StoredKernel`
        self.splits = Sample(self.texts, self.labels).folds(count, self.rows, seed)

    def score(self, model: Classifier, X: Indexable | None = None) -> pd.Series:
        """The cross-validated score in points, with its 95% interval. X is `rows` by default."""
        X = self.rows if X is None else X
        answers = cross_val_predict(model, X, self.labels, cv=self.splits)
        interval = bootstrap_interval(self.labels, answers, self.metric, resamples=500)
        return 100 * pd.Series(interval, ["Score", "from", "to"])

    def score_features(
        self, features: FeatureUnion, candidates: list[str], models: Mapping[float, Classifier]
    ) -> pd.DataFrame:
        """Score each candidate, which names parts of `features` as in `only`, at each C.

        Each part is computed once, so a text's values must not depend on the other texts.
        """
        blocks = {
            name: sparse.csr_matrix(only(features, name).fit_transform(self.texts))
            for name in dict.fromkeys(" + ".join(candidates).split(" + "))
        }
        scores: dict[tuple[str, float], float] = {}
        for candidate in progress(candidates, "features"):
            X = sparse.hstack([blocks[name] for name in candidate.split(" + ")], "csr")
            scores |= {(candidate, C): self.score(model, X) for C, model in models.items()}
        return pd.DataFrame(scores).T.rename_axis(["Features", "C"])


def only(features: FeatureUnion, candidate: str) -> FeatureUnion:
    """The union of just the parts that a name such as "words + vectors" lists."""
    names, parts = candidate.split(" + "), dict(features.transformer_list)
    weights = {name: w for name, w in (features.transformer_weights or {}).items() if name in names}
    return FeatureUnion([(name, parts[name]) for name in names], transformer_weights=weights)


def with_choice(scores: pd.DataFrame, spare: float = 0) -> pd.DataFrame:
    """Mark the first row that comes within `spare` points of the best. List the simplest first."""
    chosen = np.argmax(scores.Score >= scores.Score.max() - spare)
    return scores.assign(Chosen=np.where(np.arange(len(scores)) == chosen, "yes", ""))


def chosen(scores: pd.DataFrame) -> pd.Series:
    """The row that `with_choice` marked. Its `name` is its label."""
    return scores[scores.Chosen == "yes"].iloc[0]
