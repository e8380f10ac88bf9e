"""Fitting and scoring one level, whatever classifier it is.

A fitted level is a list of classifiers: one for all classes or, under the per-class gate, one
for each. An entry is None if its examples held fewer than two classes; it then gives no score.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from stratlib.costs import count_costs
from stratlib.inputs import check_number, take
from stratlib.scores import score_columns

Folds = list[tuple[np.ndarray, np.ndarray]]


def final_step(level: Any) -> Any:
    return final_step(level.steps[-1][1]) if isinstance(level, Pipeline) else level


def seeded(level: Any, seed: int) -> Any:
    """A copy of the level in which nothing is left to chance."""
    level = clone(level)
    unset = [name for name, value in level.get_params().items() if value is None]
    return level.set_params(**{n: seed for n in unset if n.split("__")[-1] == "random_state"})


def _against_the_rest(level: Any) -> Any:
    """LIBSVM's multiclass scores are votes, which say little of its confidence."""
    if isinstance(level, Pipeline):
        name, last = level.steps[-1]
        return level.set_params(**{name: _against_the_rest(last)})
    return OneVsRestClassifier(level) if isinstance(level, SVC | NuSVC) else level


def _raw_scores(model: Any, X: Any) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    odds = logit(np.clip(model.predict_proba(X).astype(float), 1e-12, 1 - 1e-12))
    return odds[:, 1] if odds.shape[1] == 2 else odds


@dataclass
class Examples:
    """The examples of one call. Methods take `rows` and `reach` as `route` gives them."""

    X: Any
    y: Any
    classes: np.ndarray

    def blank(self, rows: np.ndarray) -> np.ndarray:
        return np.full((len(rows), score_columns(self.classes)), np.nan)

    def _chains(self, reach: np.ndarray) -> Iterator[tuple[int, np.ndarray, slice]]:
        """Each cascade that has examples here: its number, their places and its score columns."""
        for chain, mask in enumerate(reach.T):
            columns = slice(chain, chain + 1) if reach.shape[1] > 1 else slice(None)
            if mask.any():
                yield chain, np.flatnonzero(mask), columns

    def _labels(self, rows: np.ndarray, chain: int, reach: np.ndarray) -> np.ndarray:
        return self.y[rows] == self.classes[chain] if reach.shape[1] > 1 else self.y[rows]

    def _copy(self, level: Any, seen: np.ndarray, chain: int, reach: np.ndarray) -> Any:
        """A clone whose `class_weight` names only the classes that it will see."""
        model = clone(level)
        weights = getattr(final_step(model), "class_weight", None)
        if isinstance(weights, dict) and set(weights) <= set(self.classes.tolist()):
            own = {label: weights[label] for label in seen.tolist() if label in weights}
            if reach.shape[1] > 1:
                own = {True: weights.get(self.classes[chain], 1), False: 1}
            final_step(model).set_params(class_weight=own)
        return model

    def folds(self, cv: Any, rows: np.ndarray) -> Folds:
        """Training and test rows, from `rows` in random order."""
        if isinstance(cv, Integral):
            check_number("cv", cv, above=1, kind=Integral)
            # Dealt out class by class; StratifiedKFold objects to classes smaller than cv.
            dealt = rows[np.argsort(self.y[rows], kind="stable")]
            tests = [dealt[fold :: int(cv)] for fold in range(int(cv))]
            return [(np.setdiff1d(rows, test), test) for test in tests]
        rows = np.sort(rows)
        splits = check_cv(cv, classifier=True).split(take(self.X, rows), self.y[rows])
        folds = [(rows[train], rows[test]) for train, test in splits]
        if not np.array_equal(np.sort(np.concatenate([test for _, test in folds])), rows):
            raise ValueError("cv must put every example in exactly one test fold")
        return folds

    def fit(self, level: Any, rows: np.ndarray, reach: np.ndarray) -> list:
        models = [None] * reach.shape[1]
        for chain, places, _ in self._chains(reach):
            y = self._labels(rows[places], chain, reach)
            if len(seen := np.unique(y)) > 1:
                model = self._copy(level, seen, chain, reach)
                model = _against_the_rest(model) if len(seen) > 2 else model
                models[chain] = model.fit(take(self.X, rows[places]), y)
        return models

    def score(
        self, models: list, rows: np.ndarray, reach: np.ndarray, bill: np.ndarray | None = None
    ) -> np.ndarray:
        """`bill`, if given, receives each row's kernel evaluations and seconds."""
        scores = self.blank(rows)
        for chain, places, columns in self._chains(reach):
            if models[chain] is None:
                continue
            start = perf_counter()
            with count_costs() as costs:
                raw = _raw_scores(models[chain], take(self.X, rows[places]))
            if bill is not None:
                spent = costs["kernel_evaluations"], perf_counter() - start
                bill[rows[places]] += np.divide(spent, len(places))
            if scores[:, columns].shape[1] == 1:
                scores[places, columns] = raw.reshape(-1, 1)
            else:
                seen = np.searchsorted(self.classes, models[chain].classes_)
                scores[np.ix_(places, seen)] = np.c_[-raw, raw] if raw.ndim == 1 else raw
        return scores

    def cross_validate(
        self, level: Any, rows: np.ndarray, reach: np.ndarray, folds: Folds, everyone: bool = False
    ) -> tuple[np.ndarray, Counter]:
        """Scores from models that did not train on the example, and what scoring cost.

        Each fold scores its own share of `rows`, or with `everyone` all of its examples.
        The scores have a row for every example of the call.
        """
        scores, total = self.blank(self.y), Counter[str]()
        scored = np.full((len(self.y), reach.shape[1]), everyone)
        scored[rows] |= reach
        for train, test in folds:
            learning = np.isin(rows, train)
            models = self.fit(level, rows[learning], reach[learning])
            with count_costs() as costs:
                scores[test] = self.score(models, test, scored[test])
            total.update(costs)
        return scores, total

    def learn(self, level: Any, models: list, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Update online models in place; each score is from before its example's update."""
        scores = self.blank(rows)
        for chain, places, columns in self._chains(reach):
            X, y = take(self.X, rows[places]), self._labels(rows[places], chain, reach)
            classes = np.array([False, True]) if reach.shape[1] > 1 else self.classes
            untrained = models[chain] is None
            model = self._copy(level, classes, chain, reach) if untrained else models[chain]
            if hasattr(model, "score_then_learn"):
                scores[places, columns] = model.score_then_learn(X, y, classes).reshape(len(y), -1)
            else:
                for step, place in enumerate(places):
                    one = take(X, slice(step, step + 1))
                    scores[place, columns] = 0 if untrained else _raw_scores(model, one).ravel()
                    model.partial_fit(one, y[step : step + 1], classes=classes)
                    untrained = False
            models[chain] = model
        return scores
