"""What a level is: the one place that fits, scores and prices a classifier of any kind."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from stratlib._support.costs import counting, spend
from stratlib._support.inputs import take
from stratlib._support.score_matrix import columns_of, scores_by_label
from stratlib._support.types import Classifier, Indexable
from stratlib.cascade.folds import Folds, Sample
from stratlib.cascade.gates import Question
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.wrappers import final_step, fit_model, raw_scores, vectorising_work


@dataclass
class Trained:
    """A level, ready to score. Without a model, for lack of two classes, it gives no scores.

    `rows` are the examples that the model learnt from, in its own order, if it keeps any of them.
    """

    model: Any = None
    rows: list[int] | None = None


@dataclass(frozen=True)
class Level:
    """A classifier as the user gave it, with its name and its place."""

    name: str
    estimator: Any
    is_last: bool

    @property
    def frozen(self) -> bool:
        """Whether it learnt elsewhere, and is never fitted."""
        return isinstance(self.estimator, FrozenEstimator | Pretrained)

    @property
    def capacity(self) -> float:
        """The most examples that it can learn from."""
        return getattr(final_step(self.estimator), "max_examples", np.inf)

    @property
    def gives_margins(self) -> bool:
        """Otherwise its scores are log-odds, or stand for bare labels."""
        is_wrapped = isinstance(self.estimator, Pretrained)
        return hasattr(self.estimator.model if is_wrapped else self.estimator, "decision_function")

    def seeded(self, seed: int) -> "Level":
        """A copy in which nothing is left to chance."""
        if self.frozen:
            return self
        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            if value is None and name.split("__")[-1] == "random_state":
                estimator.set_params(**{name: seed})
        return Level(self.name, estimator, self.is_last)

    def check_classes(self, classes: np.ndarray) -> None:
        """Refuse a frozen level with other labels, before anything is trained or paid for."""
        if self.frozen:
            is_wrapped = isinstance(self.estimator, Pretrained)
            own = self.estimator.known_classes() if is_wrapped else self.estimator.classes_
            columns_of(classes if own is None else own, classes, self.name)

    def fit(self, sample: Sample, rows: np.ndarray, question: Question) -> Trained:
        if self.frozen:
            return Trained(self.estimator)
        y = question.labels(sample.y[rows])
        seen = np.unique(y)
        if len(seen) < 2:
            return Trained()
        weights = None if sample.weights is None else sample.weights[rows]
        groups = None if sample.groups is None else sample.groups[rows]
        model = fit_model(self._copy(seen, question), take(sample.X, rows), y, weights, groups)
        return Trained(model, rows.tolist() if hasattr(final_step(model), "support_") else None)

    def _copy(self, seen: np.ndarray, question: Question) -> Classifier:
        """A clone whose `class_weight` names only the classes that it will see."""
        model = clone(self.estimator)
        weights = getattr(final_step(model), "class_weight", None)
        if isinstance(weights, dict) and set(weights) <= set(question.classes.tolist()):
            if question.target is None:
                own = {label: weights[label] for label in seen.tolist() if label in weights}
            else:
                own = {True: weights.get(question.classes[question.target], 1), False: 1}
            final_step(model).set_params(class_weight=own)
        return model

    def score(self, trained: Trained, X: Indexable, question: Question) -> np.ndarray:
        """A column for each of the question's scores, matched by label; NaN where it has none."""
        if trained.model is None or not X.shape[0]:
            return np.full((X.shape[0], question.width), np.nan)
        if isinstance(trained.model, Pretrained):
            raw, labels = trained.model.scores(X, question.classes, self.is_last)
        else:
            raw, labels = raw_scores(trained.model, X), trained.model.classes_
        if np.isnan(raw).any():
            raise ValueError(f"the level {self.name!r} gave a score that is NaN")
        if self.frozen:  # it knows the cascade's classes, not one chain's yes and no
            return scores_by_label(raw, labels, question.classes, self.name)[:, question.columns]
        return scores_by_label(raw, labels, question.answers, self.name)

    def cross_validate(
        self, sample: Sample, rows: np.ndarray, folds: Folds, question: Question
    ) -> tuple[np.ndarray, Counter]:
        """Scores for each fold's test rows after learning from its share of `rows`, and their cost.

        The scores have a row for every example of the sample.
        """
        scores, total = np.full((len(sample.y), question.width), np.nan), Counter[str]()
        for train, test in folds:
            trained = self.fit(sample, rows[np.isin(rows, train)], question)
            X = take(sample.X, test)
            with counting() as costs:
                scores[test] = self.score(trained, X, question)
                spend(work=vectorising_work(self.estimator, X))
            total.update(costs)
        return scores, total

    def cost(self, counted: Counter, examples: int, before: float) -> float:
        """The nominal microseconds of one example, given those of the level `before`."""
        cost = 0.1 + counted["work"] / examples
        # By key, not by amount: a text already parsed or encoded in this call counts as 0.
        if {"kernel_values", "texts_parsed", "texts_encoded"} & counted.keys():
            return cost
        is_linear = type(final_step(self.estimator)).__name__.startswith(_LINEAR)
        if counted["work"] and (is_linear or isinstance(self.estimator, Pretrained)):
            return cost
        # All that we know of the rest of its work is that the user put it later.
        return max(cost, before * (1000 if isinstance(self.estimator, Pretrained) else 10))

    def check_stream(self) -> None:
        """Refuse a level that cannot learn a little at a time."""
        if not self.frozen and not hasattr(self.estimator, "partial_fit"):
            raise TypeError(f"train_on='online' needs partial_fit, which {self.name} lacks")

    def for_stream(self) -> "Level":
        """With its fitted transformers kept through cloning."""
        if not hasattr(self.estimator, "for_stream") or self.frozen:
            return self
        return Level(self.name, self.estimator.for_stream(), self.is_last)

    def learn(
        self, trained: Trained, sample: Sample, rows: np.ndarray, question: Question
    ) -> np.ndarray:
        """Update an online model in place. Each score is from before its example's update."""
        X, y = take(sample.X, rows), question.labels(sample.y[rows])
        if self.frozen:
            trained.model = self.estimator
            return self.score(trained, X, question)
        model: Any = trained.model
        model = self._copy(question.answers, question) if model is None else model
        weights = {} if sample.weights is None else {"sample_weight": sample.weights[rows]}
        if hasattr(model, "score_then_learn"):
            scores = model.score_then_learn(X, y, question.answers, complete=True, **weights)
            trained.model = model
            return scores.reshape(len(y), question.width)
        scores = np.zeros((len(y), question.width))
        for step in range(len(y)):
            one = slice(step, step + 1)
            if trained.model is not None:
                scores[one] = self.score(trained, take(X, one), question)
            own_weight = {name: values[one] for name, values in weights.items()}
            model.partial_fit(take(X, one), y[one], classes=question.answers, **own_weight)
            trained.model = model
        return scores


_LINEAR = ("Linear", "Logistic", "Ridge", "SGD", "Perceptron", "MultinomialNB", "ComplementNB")


def named_levels(levels: object) -> list[Level]:
    """Levels from classifiers and (name, classifier) pairs."""
    if not isinstance(levels, list | tuple) or not levels:
        raise ValueError("levels must be a list of one or more classifiers")
    named = []
    for number, level in enumerate(levels, 1):
        is_pair = isinstance(level, tuple | list) and len(level) == 2
        name, estimator = level if is_pair else (f"level{number}", level)
        named.append(Level(name, estimator, number == len(levels)))
    return named
