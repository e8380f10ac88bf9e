"""What a level is: the one place that fits and scores a classifier of any kind."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from stratlib._support.inputs import take
from stratlib._support.score_matrix import columns_of, score_columns, scores_by_label
from stratlib._support.types import Classifier, Indexable
from stratlib.cascade.gates import Gate
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.sample import Sample
from stratlib.cascade.wrappers import final_step, fit_model, last_step_of, raw_scores


@dataclass
class Trained:
    """A level, ready to score. Without a model, for lack of two classes, it gives no scores.

    `rows` are the examples that the model learnt from, in its own order, if it keeps any of them.
    """

    model: Any = None
    rows: list[int] | None = None


@dataclass(frozen=True)
class Level:
    """A classifier as the user gave it, with its name, its place and the cascade's `classes`.

    With a `target`, it decides only whether an example is of the class with that number.
    """

    name: str
    estimator: Any
    is_last: bool
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    target: int | None = None

    def parts(self, classes: np.ndarray, gate: Gate) -> list[Level]:
        """The level itself or, under the paper's gate, a binary one for each class."""
        per_class = gate.kind == "per_class" and len(classes) > 2
        targets = range(len(classes)) if per_class else [None]
        return [replace(self, classes=classes, target=target) for target in targets]

    @property
    def answers(self) -> np.ndarray:
        return self.classes if self.target is None else np.array([False, True])

    @property
    def columns(self) -> slice:
        """Where its scores stand among the whole cascade's."""
        return slice(None) if self.target is None else slice(self.target, self.target + 1)

    @property
    def frozen(self) -> bool:
        """Whether it learnt elsewhere, and is never fitted."""
        return isinstance(self.estimator, FrozenEstimator | Pretrained)

    @property
    def is_machine(self) -> bool:
        """Whether it is one of our kernel machines, and is fitted here."""
        return not self.frozen and hasattr(final_step(self.estimator), "reusing_values")

    @property
    def capacity(self) -> float:
        """The most examples that it can learn from."""
        return getattr(final_step(self.estimator), "max_examples", np.inf)

    @property
    def gives_margins(self) -> bool:
        """Otherwise its scores are log-odds, or stand for bare labels."""
        is_wrapped = isinstance(self.estimator, Pretrained)
        return hasattr(self.estimator.model if is_wrapped else self.estimator, "decision_function")

    def seeded(self, seed: int) -> Level:
        """A copy in which nothing is left to chance."""
        if self.frozen:
            return self
        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            if value is None and name.split("__")[-1] == "random_state":
                estimator.set_params(**{name: seed})
        return replace(self, estimator=estimator)

    def for_stream(self) -> Level:
        """With its fitted transformers kept through cloning."""
        if not hasattr(self.estimator, "for_stream") or self.frozen:
            return self
        return replace(self, estimator=self.estimator.for_stream())

    def reusing(self, for_new_examples: bool = False) -> AbstractContextManager:
        """Within this block a kernel machine computes no value twice, in any of its fits."""
        if not self.is_machine:
            return nullcontext()
        return final_step(self.estimator).reusing_values(for_new_examples)

    def untrained(self) -> Trained:
        return Trained(self.estimator if self.frozen else None)

    def fit(
        self, sample: Sample, rows: np.ndarray, learns_from: np.ndarray | None = None
    ) -> Trained:
        """Learn from `rows`. `learns_from[row, class]` may narrow them further for each class."""
        y = self._labels(sample.y[rows])
        seen = np.unique(y)
        if self.frozen or len(seen) < 2:
            return self.untrained()
        weights = None if sample.weights is None else sample.weights[rows]
        groups = None if sample.groups is None else sample.groups[rows]
        settings = {}
        if learns_from is not None and len(seen) > 2:
            settings["learns_from"] = learns_from[rows][:, np.searchsorted(self.classes, seen)]
        model = fit_model(self._copy(seen), take(sample.X, rows), y, weights, groups, **settings)
        return Trained(model, rows.tolist() if hasattr(final_step(model), "support_") else None)

    def learn(
        self, trained: Trained, sample: Sample, rows: np.ndarray, seen: int = 0
    ) -> np.ndarray:
        """Update an online model in place. Each score is from before its example's update.

        The sample follows `seen` earlier examples of the stream.
        """
        X, y = take(sample.X, rows), self._labels(sample.y[rows])
        if self.frozen or not len(y):
            return self.score(trained, X)
        model: Any = trained.model
        if model is None:
            model, trained.rows = self._copy(self.answers), []
        weights = {} if sample.weights is None else {"sample_weight": sample.weights[rows]}
        scores = np.zeros((len(y), score_columns(self.answers)))
        if hasattr(model, "score_then_learn"):
            scores.flat = model.score_then_learn(X, y, self.answers, complete=True, **weights)
        else:
            for step in range(len(y)):
                one = slice(step, step + 1)
                if trained.model is not None:
                    scores[one] = self.score(trained, take(X, one))
                own_weight = {name: values[one] for name, values in weights.items()}
                model.partial_fit(take(X, one), y[one], classes=self.answers, **own_weight)
                trained.model = model
        trained.model = model
        if trained.rows is not None and hasattr(model, "support_"):
            trained.rows += (seen + rows).tolist()
        return scores

    def score(self, trained: Trained, X: Indexable, asked: np.ndarray | None = None) -> np.ndarray:
        """A column for each of its scores, matched by label; NaN where it has none.

        A kernel machine works only for the classes that it is `asked` about.
        """
        model = trained.model
        if model is None or not X.shape[0]:
            return np.full((X.shape[0], score_columns(self.answers)), np.nan)
        if isinstance(model, Pretrained):
            raw, labels = model.scores(X, self.classes, self.is_last)
        else:
            if (own := self._asked_of(model, asked)) is None:
                raw, labels = raw_scores(model, X), model.classes_
            else:
                machine, X = last_step_of(model, X)
                raw, labels = machine.score_classes(X, own), model.classes_
            if np.isnan(raw).any():
                raise ValueError(f"the level {self.name!r} gave a score that is NaN")
        if self.frozen:  # it knows the cascade's classes, not one class's yes and no
            return scores_by_label(raw, labels, self.classes, self.name)[:, self.columns]
        return scores_by_label(raw, labels, self.answers, self.name)

    def work_shares(self, trained: Trained, asked: np.ndarray) -> np.ndarray:
        """For each example, the share of its full work that `score` does."""
        if (own := self._asked_of(trained.model, asked)) is None:
            return np.ones(len(asked))
        machine = final_step(trained.model)
        return machine.evaluations(own) / max(len(machine.support_), 1)

    def _asked_of(self, model: Any, asked: np.ndarray | None) -> np.ndarray | None:
        """`asked` in the order of the model's classes, if that lets it do less."""
        if asked is None or asked.all() or not hasattr(final_step(model), "score_classes"):
            return None
        own = columns_of(model.classes_, self.classes, self.name)
        return asked[:, own] if len(own) > 2 else None

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return y if self.target is None else y == self.classes[self.target]

    def _copy(self, seen: np.ndarray) -> Classifier:
        """A clone whose `class_weight` names only the classes that it will see."""
        model = clone(self.estimator)
        weights = getattr(final_step(model), "class_weight", None)
        if isinstance(weights, dict) and set(weights) <= set(self.classes.tolist()):
            if self.target is None:
                own = {label: weights[label] for label in seen.tolist() if label in weights}
            else:
                own = {True: weights.get(self.classes[self.target], 1), False: 1}
            final_step(model).set_params(class_weight=own)
        return model


def side_by_side(
    parts: list[Level], asked: np.ndarray, score: Callable[[int, np.ndarray], np.ndarray]
) -> np.ndarray:
    """A level's scores, from `score(part's number, places)` for the places that ask each part."""
    scores = np.full(asked.shape, np.nan)
    for number, part in enumerate(parts):
        places = np.flatnonzero(asked[:, part.columns].any(axis=1))
        scores[places, part.columns] = score(number, places)
    return scores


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
