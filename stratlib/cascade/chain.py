"""One chain of levels with fixed margins: the paper's Algorithms 2 and 3, and prediction."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from stratlib._support.costs import counting
from stratlib._support.inputs import take
from stratlib._support.memory import repeated_fits
from stratlib._support.types import Indexable
from stratlib.cascade.folds import Folds, Sample
from stratlib.cascade.gates import Question
from stratlib.cascade.level import Level, Trained
from stratlib.cascade.routing import Visit, route

# An SVM scores its free support vectors 1 only to within its solver's tolerance. At a margin of
# 1, rounding would decide which of them go on. With this much more, they all do.
TIE = 0.005


@dataclass
class Chain:
    """Levels that answer one question. `trained` has an entry for each, and is filled in place."""

    levels: list[Level]
    question: Question
    margins: np.ndarray
    trained: list[Trained]

    def fit(self, sample: Sample, rows: np.ndarray, train_on: str, folds: Folds) -> None:
        """Train each level on those of `rows` that the level before is unsure of."""
        margins = [*self.margins, 0]

        def train(number: int, places: np.ndarray) -> np.ndarray:
            level, own = self.levels[number], rows[places]
            if margins[number] == 0 or train_on == "all":
                self.trained[number] = level.fit(sample, own, self.question)
                return np.full((len(own), self.question.width), np.nan)  # so that all go on
            if train_on == "in_sample":
                self.trained[number] = level.fit(sample, own, self.question)
                return level.score(self.trained[number], take(sample.X, own), self.question)
            own_folds = [(train, test[np.isin(test, own)]) for train, test in folds]
            with repeated_fits():
                self.trained[number] = level.fit(sample, own, self.question)
                return level.cross_validate(sample, own, own_folds, self.question)[0][own]

        widened = np.where(self.margins > 0, self.margins + TIE, 0)
        shape = len(rows), self.question.width
        route(train, shape, widened if train_on == "in_sample" else self.margins)

    def learn(self, sample: Sample, rows: np.ndarray, seen: int) -> None:
        """Each level scores, then learns from, each of `rows` that reaches it.

        The sample follows `seen` earlier examples of the stream.
        """

        def step(number: int, places: np.ndarray) -> np.ndarray:
            trained, own = self.trained[number], rows[places]
            if trained.model is None:
                trained.rows = []
            scores = self.levels[number].learn(trained, sample, own, self.question)
            if trained.rows is not None and hasattr(trained.model, "support_"):
                trained.rows += (seen + own).tolist()
            return scores

        if len(rows):
            route(step, (len(rows), self.question.width), self.margins)

    def visits(self, X: Indexable, bills: np.ndarray | None) -> list[Visit]:
        """Predict. `bills[level, row]`, if given, gains the kernel evaluations and the seconds."""

        def score(number: int, rows: np.ndarray) -> np.ndarray:
            start, reached = perf_counter(), X if len(rows) == X.shape[0] else take(X, rows)
            with counting() as costs:
                scores = self.levels[number].score(self.trained[number], reached, self.question)
            if bills is not None and len(rows):
                spent = costs["kernel_evaluations"], perf_counter() - start
                bills[number, rows] += np.divide(spent, len(rows))
            return scores

        return route(score, (X.shape[0], self.question.width), self.margins)
