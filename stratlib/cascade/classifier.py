"""The stratified classifier."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stratlib.cascade.automatic import Search
from stratlib.cascade.frontier import cheapest_within, plan_of
from stratlib.cascade.guarantee import examples_needed
from stratlib.cascade.levels import Examples, seeded
from stratlib.cascade.parameters import check_rule, checked_margins
from stratlib.cascade.routing import Visit, combine, count_chains, route
from stratlib.cascade.trace import trace_table
from stratlib.inputs import (
    as_examples,
    as_labels,
    check_width,
    classes_of,
    forget_fit,
    stream_classes,
    take,
)
from stratlib.memory import one_call
from stratlib.scores import decisions, score_columns, winners

CERTIFYING_SHARE = 0.3


class StratifiedClassifier(ClassifierMixin, BaseEstimator):
    """A cascade: each level answers the examples that it is sure of and passes on the rest.

    Parameters
    ----------
    levels : classifiers from cheap to costly, each taking the raw examples.
    margins : an example goes on while its confidence is below the margin. A number, one per
        gate, or "auto": the cheapest levels and margins that keep `tolerance`.
    rule : how the scores of the levels that ran combine: "last", "confident" or "average".
    gate : "gap" (the best score minus the second) or "per_class" (one cascade per class, on |p|).
    train_on : what a level learns from: the examples that the level before is unsure of
        "cross_validated" or "in_sample" (the paper's Algorithm 2), "all" of them, or those that
        reach it "online" (Algorithm 3).
    tolerance : the score that "auto" may lose against the last level alone.
    confidence : if given, the probability with which the tolerance is guaranteed.
    scoring : the score meant, as a scikit-learn scorer or its name; by default accuracy.
    costs : the cost of one example at each level, or "kernel_evaluations" to count only those;
        by default all the work that each level counts.
    cv : a number of stratified folds, or a scikit-learn splitter.
    random_state : seeds the folds, and any level that has no seed.

    Attributes
    ----------
    levels_ : for each level its fitted classifiers: one, or one per class under the per-class
        gate. None stands for one that is skipped or had nothing to learn from.
    margins_ : one per gate. Infinity skips a level, and 0 makes it the last.
    frontier_, point_ : with "auto", the best score at each cost, and the row in use.
    """

    def __init__(
        self,
        levels: list,
        margins: Any = "auto",
        rule: str = "last",
        gate: str = "gap",
        train_on: str = "cross_validated",
        tolerance: float = 0.01,
        confidence: float | None = None,
        scoring: Any = None,
        costs: Any = None,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.levels = levels
        self.margins = margins
        self.rule = rule
        self.gate = gate
        self.train_on = train_on
        self.tolerance = tolerance
        self.confidence = confidence
        self.scoring = scoring
        self.costs = costs
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = all(get_tags(level).input_tags.sparse for level in self.levels)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "levels_")

    @one_call()
    def fit(self, X: Any, y: Any) -> Self:
        """Train level by level. Online, the first level's `passes` set the order of the stream."""
        margins = checked_margins(self)
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        data = Examples(X, y, classes_of(y))
        forget_fit(self)
        if self.train_on == "online":
            passes = getattr(self.levels[0], "passes", lambda count: [np.arange(count)])
            for order in passes(len(y)):
                self.partial_fit(take(X, order), y[order], data.classes)
            return self
        check_width(self, X, reset=True)
        self.classes_ = data.classes
        random = check_random_state(self.random_state)
        levels = [seeded(level, random.randint(2**31 - 1)) for level in self.levels]
        if margins is None:
            self._fit_automatic(levels, data, random.permutation(len(y)))
        else:
            self._fit_fixed(levels, data, random.permutation(len(y)), margins)
        return self

    def _fit_fixed(self, levels: list, data: Examples, shuffled: np.ndarray, margins: list) -> None:
        fitted = self._no_models()

        def train(level: int, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
            fitted[level] = data.fit(levels[level], rows, reach)
            if level == len(margins) or self.train_on == "all":
                return data.blank(rows)
            if self.train_on == "in_sample":
                return data.score(fitted[level], rows, reach)
            folds = data.folds(self.cv, shuffled)
            return data.cross_validate(levels[level], rows, reach, folds)[0][rows]

        gates = [np.inf] * len(margins) if self.train_on == "all" else margins
        route(train, data.blank(data.y).shape, gates, self.gate)
        self.levels_, self.margins_ = fitted, np.array(margins)

    def _fit_automatic(self, levels: list, data: Examples, shuffled: np.ndarray) -> None:
        search = Search(levels, self.gate, self.rule, self.train_on, self.scoring, self.costs)
        held_out, needed = shuffled[:0], 0.0
        if self.confidence is not None:
            needed = examples_needed(self.tolerance, self.confidence)
            if int(CERTIFYING_SHARE * len(shuffled)) >= needed:
                held_out = shuffled[: int(CERTIFYING_SHARE * len(shuffled))]
                held_out = held_out[np.isin(data.y[held_out], data.y[shuffled[len(held_out) :]])]
        rows = shuffled[~np.isin(shuffled, held_out)]
        found = search.run(data, rows, data.folds(self.cv, rows))
        self.frontier_, models, _ = found
        self.versions_ = [(*version, fitted) for version, fitted in models.items()]
        if self.confidence is None:
            self.move_to(tolerance=self.tolerance)
            return
        certified = self.frontier_.yardstick.to_numpy()
        if len(held_out):
            certified = search.certified(data, held_out, found, self.tolerance, self.confidence)
        self.frontier_["certified"] = certified
        self.move_to(int(certified.argmax()))
        if certified.sum() == 1 and self.point_:
            reason = f"none passed the test on the {len(held_out):,} examples held out"
            if not len(held_out):
                least = needed / CERTIFYING_SHARE
                reason = f"that takes at least {least:,.0f} examples, and there are {len(rows):,}"
            warnings.warn(
                f"Every example goes to the last level. No saving is certified at tolerance "
                f"{self.tolerance:g} and confidence {self.confidence:g}: {reason}.",
                stacklevel=4,
            )

    def move_to(
        self,
        point: int | None = None,
        *,
        tolerance: float | None = None,
        budget: float | None = None,
    ) -> Self:
        """Use another row of `frontier_`, without refitting.

        Give its number, a `tolerance`, or a `budget` in the units of the `cost` column. Only the
        rows marked `certified` carry a guarantee.
        """
        if not hasattr(self, "frontier_"):
            check_is_fitted(self)
            raise ValueError("only a cascade fitted with margins='auto' has a frontier")
        if [point, tolerance, budget].count(None) != 2:
            raise TypeError("give exactly one of point, tolerance and budget")
        frontier = self.frontier_
        if tolerance is not None:
            point = cheapest_within(frontier, tolerance)
        if budget is not None:
            if not budget >= frontier.cost[0]:
                raise ValueError(f"budget is {budget}; the cheapest point costs {frontier.cost[0]}")
            point = int(frontier.score[frontier.cost <= budget].idxmax())
        if point not in frontier.index:
            raise ValueError(f"point must be from 0 to {len(frontier) - 1}, got {point!r}")
        plan, fitted = plan_of(frontier.loc[point]), self._no_models()
        versions = {(level, share): models for level, share, models in self.versions_}
        for level in plan.used():
            fitted[level] = versions[plan.model(level)]
        self.levels_, self.margins_, self.point_ = fitted, np.array(plan.margins), point
        return self

    def _is_online(self) -> bool:
        if self.train_on != "online":
            raise AttributeError("partial_fit needs train_on='online'")
        return True

    @available_if(_is_online)
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Algorithm 3: each level scores, then learns from, each example that reaches it."""
        margins = checked_margins(self) or []
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        data, first = Examples(X, y, stream_classes(self, y, classes)), not hasattr(self, "levels_")
        check_width(self, X, reset=first)
        self.classes_ = data.classes
        fitted = self._no_models() if first else self.levels_

        def learn(level: int, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
            template = self.levels[level]
            if None in fitted[level]:
                template = seeded(
                    template, check_random_state(self.random_state).randint(2**31 - 1)
                )
            return data.learn(template, fitted[level], rows, reach)

        with one_call():
            route(learn, data.blank(y).shape, margins, self.gate)
        self.levels_, self.margins_ = fitted, np.array(margins)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return decisions(combine(self.visits(X), self.rule))

    def predict(self, X: Any) -> np.ndarray:
        best = winners(self.decision_function(X))
        return self.classes_[best]

    def trace(self, X: Any) -> pd.DataFrame:
        """One row per example: `prediction`, `level` (from 1), `kernel_evaluations`, `seconds`.

        For each level i there follow `decision_i`, its `score_i`, the `confidence_i` that the
        gate saw, `kernel_evaluations_i` and `seconds_i`. A batch's time is shared out equally.
        """
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        X = as_examples(X)
        bills = np.zeros((len(self.levels), X.shape[0], 2))
        visits = self.visits(X, bills)
        return trace_table(visits, bills, self.classes_, self.gate, self.rule, index)

    @one_call()
    def visits(self, X: Any, bills: np.ndarray | None = None) -> list[Visit]:
        """The rows that reached each level, and their scores for every class."""
        check_is_fitted(self)
        check_rule(self)
        data = Examples(as_examples(X), None, self.classes_)
        check_width(self, data.X, reset=False)

        def score(level: int, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
            bill = None if bills is None else bills[level]
            return data.score(self.levels_[level], rows, reach, bill)

        gate = "per_class" if len(self.levels_[0]) > 1 else "gap"  # as it was when fitted
        return route(score, (data.X.shape[0], score_columns(self.classes_)), self.margins_, gate)

    def _no_models(self) -> list[list]:
        chains = count_chains(score_columns(self.classes_), self.gate)
        return [[None] * chains for _ in self.levels]
