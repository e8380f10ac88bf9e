"""The stratified classifier."""

import warnings
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stratlib._support.inputs import (
    as_examples,
    as_groups,
    as_labels,
    as_weights,
    check_width,
    classes_of,
    forget_fit,
    stream_classes,
)
from stratlib._support.memory import one_call
from stratlib._support.score_matrix import decisions, winners
from stratlib._support.types import Classifier, Examples, Indexable, Labels, Seed
from stratlib.cascade import guarantee
from stratlib.cascade.calibration import fit_temperatures, probabilities
from stratlib.cascade.chain import Chain
from stratlib.cascade.folds import Sample, Splitter
from stratlib.cascade.frontier import cheapest_within, find_frontier
from stratlib.cascade.gates import GATES, Question
from stratlib.cascade.level import Level, Trained, named_levels
from stratlib.cascade.parameters import (
    check_rule,
    check_tolerance,
    checked_levels,
    checked_margins,
    is_automatic,
)
from stratlib.cascade.plan import Plan, Replay, Version
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.routing import Visit, answering_level, combine, side_by_side
from stratlib.cascade.scoring import Scoring, independent_count, metric_on
from stratlib.cascade.search import Costs, Search, versions_of
from stratlib.cascade.trace import trace_table


class StratifiedClassifier(ClassifierMixin, BaseEstimator):
    """A cascade: each level answers the examples that it is sure of, and passes on the rest.

    Parameters
    ----------
    levels : list of classifiers or of (name, classifier) pairs
        From cheap to costly, each taking the raw examples. As in a `Pipeline`, `NAME__C` is then a
        parameter. Unnamed levels are `level1`, `level2` and so on.
    margins : "auto", float, list of float or Plan, default="auto"
        An example goes on while its confidence is below the margin. Infinity skips a level, and 0
        makes it the last. "auto" finds the cheapest plan that keeps `tolerance`.
    rule : {"last", "confident", "average"}, default="last"
        How the scores of the levels that ran combine.
    gate : {"gap", "per_class"}, default="gap"
        Confidence is the best score minus the second or, in one chain of levels for each class,
        the size of that class's score.
    train_on : {"cross_validated", "in_sample", "all", "online"}, default="cross_validated"
        A level learns from the examples that the level before is unsure of when they are held
        out; or after learning them (the paper's Algorithm 2); from all; or from those that reach
        it in a stream (Algorithm 3).
    tolerance : float, default=0.01
        The score that "auto" may lose against the last level alone; 0.01 is one point.
    confidence : float, optional
        The probability with which the tolerance is guaranteed.
    scoring : str or scorer, optional
        The score meant; by default accuracy. Beside scikit-learn's there are "map" and "mrr",
        which rank within `groups`, and "relation_f1".
    costs : list of float or "kernel_evaluations", optional
        The cost of one example at each level; by default, the work that each level counts.
    cv : int, splitter or list of splits, default=5
        The folds. A number deals each class evenly.
    random_state : int, default=0
        Seeds the folds, the order of a stream, and any level that has no seed.

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    margins_ : ndarray
        One for each gate. To fit a chosen cascade again, give `plan_` as `margins`: it also
        says what the later levels learnt from.
    frontier_ : DataFrame
        With "auto", the best score at each cost.
    point_ : int
        The row of `frontier_` in use.
    held_out_ : DataFrame
        With "auto", what each level alone predicted for held-out examples, by their row in X.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.svm import SVC, LinearSVC
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> cascade = StratifiedClassifier([("line", LinearSVC()), ("curve", SVC())]).fit(X, y)
    >>> cascade.trace([[-0.5, 1.0], [0.9, 0.2]]).level_name.tolist()
    ['line', 'curve']
    """

    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    gate_: str
    margins_: np.ndarray
    trained_: list[list[Trained]]  # by chain, then by level
    seen_: int  # examples of a stream
    frontier_: pd.DataFrame
    point_: int
    versions_: dict[Version, list[Trained]]  # all that the frontier needs, a model for each chain
    temperatures_: np.ndarray  # by row of the frontier, then by level
    held_out_: pd.DataFrame

    def __init__(
        self,
        levels: Sequence[Classifier | tuple[str, Classifier]],
        margins: str | float | Sequence[float] | np.ndarray | Plan = "auto",
        rule: str = "last",
        gate: str = "gap",
        train_on: str = "cross_validated",
        tolerance: float = 0.01,
        confidence: float | None = None,
        scoring: Scoring = None,
        costs: Costs = None,
        cv: Splitter = 5,
        random_state: Seed = 0,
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

    def _by_name(self) -> dict[str, Any]:
        if not isinstance(self.levels, list | tuple) or not self.levels:
            return {}  # scikit-learn leaves all complaints to fit
        return {level.name: level.estimator for level in named_levels(self.levels)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also each level and its own, by the level's name."""
        params = super().get_params(deep)
        for name, estimator in self._by_name().items() if deep else ():
            own = estimator.get_params() if hasattr(estimator, "get_params") else {}
            params |= {name: estimator} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a level's as `NAME__parameter`, or replace a level by its name."""
        self.levels = params.pop("levels", self.levels)
        levels = self._by_name()
        if levels.keys() & params.keys():
            self.levels = [(name, params.pop(name, old)) for name, old in levels.items()]
        return super().set_params(**params)

    def _sk_visual_block_(self) -> Any:
        return Pipeline(list(self._by_name().items()))._sk_visual_block_()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        levels = self._by_name().values()
        tags.input_tags.sparse = all(get_tags(level).input_tags.sparse for level in levels)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trained_")

    @property
    def level_names_(self) -> list[str]:
        """The levels' names, in order."""
        return [level.name for level in named_levels(self.levels)]

    @property
    def levels_(self) -> list[list]:
        """For each level, its fitted classifiers: one, or one for each class's chain.

        None stands for one that is skipped, or had nothing to learn from.
        """
        return [[trained.model for trained in level] for level in zip(*self.trained_, strict=True)]

    @property
    def plan_(self) -> Plan:
        """The plan in use. Give it as `margins` to fit it again, with no search."""
        return Plan.of(self.frontier_.loc[self.point_])

    @one_call()
    def fit(
        self,
        X: Examples,
        y: Labels | None = None,
        sample_weight: Labels | None = None,
        groups: Labels | None = None,
    ) -> Self:
        """Train level by level, and with "auto" choose the margins.

        Parameters
        ----------
        X : list, array, Series or DataFrame
            The raw examples.
        y : array-like, optional
            Their labels. Without them the last level must be a `Pretrained`: its answers are the
            labels, and `tolerance` is the share of disagreement with it.
        sample_weight : array-like, optional
            Weights, for the levels and for the score.
        groups : array-like, optional
            Examples of a group never lie on both sides of a fold, and neither do repeats.
        """
        levels = checked_levels(self)
        margins = None if is_automatic(self.margins) else checked_margins(self.margins, len(levels))
        X = as_examples(X)
        weights, groups = as_weights(sample_weight, X.shape[0]), as_groups(groups, X.shape[0])
        y, classes = _labels_and_classes(levels[-1].estimator, X, y)
        for level in levels:
            level.check_classes(classes)
        forget_fit(self)
        check_width(self, X, reset=True)
        self.classes_, self.gate_ = classes, self.gate
        sample, random = Sample(X, y, weights, groups), check_random_state(self.random_state)
        levels = [level.seeded(random.randint(2**31 - 1)) for level in levels]
        seed = random.randint(2**31 - 1)
        if margins is None or (isinstance(self.margins, Plan) and self.train_on != "online"):
            self._fit_plan(levels, sample, seed)
            return self
        chains = self._chains(levels, margins, self._untrained())
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        if self.train_on == "online":
            shuffle = np.random.default_rng(seed).permutation
            passes = getattr(levels[0].estimator, "passes", lambda count: [shuffle(count)])
            for order in passes(len(rows)):
                for chain in chains:
                    chain.learn(sample, rows[order], seen=0)
            self.seen_ = len(y)
        else:
            folds = sample.folds(self.cv, rows, seed) if self.train_on == "cross_validated" else []
            for chain in chains:
                chain.fit(sample, rows, self.train_on, folds)
        self.margins_, self.trained_ = margins, [chain.trained for chain in chains]
        return self

    def _fit_plan(self, levels: list[Level], sample: Sample, seed: int) -> None:
        """Train the plan that was given, or search for one."""
        rows = sample.shuffled(seed)
        rows = rows if sample.weights is None else rows[sample.weights[rows] > 0]
        aside = rows[:0]
        if self.confidence is not None:
            needed = guarantee.examples_needed(self.tolerance, self.confidence)
            aside = guarantee.set_aside(sample, rows, needed)
            rows = rows[~np.isin(rows, aside)]
        folds = sample.folds(self.cv, np.sort(rows), seed)
        search = Search(levels, self._questions(), sample, rows, folds, self.train_on)
        if isinstance(self.margins, Plan):
            self._use(self.margins, {v: search.fit(v) for v in versions_of([self.margins])})
            return
        held_out = search.held_out
        metric = metric_on(sample, held_out, self.classes_, self.scoring)
        replay = search.replay(self.rule)
        independent = independent_count(sample, held_out, self.scoring)
        costs, units = search.costs(self.costs), sample.units[held_out]
        self.frontier_ = find_frontier(replay, costs, metric, units, independent)
        plans = [Plan.of(point) for _, point in self.frontier_.iterrows()]
        self.versions_ = {version: search.fit(version) for version in versions_of(plans)}
        weights = np.ones(len(held_out)) if sample.weights is None else sample.weights[held_out]
        self.temperatures_ = np.array([fit_temperatures(replay, plan, weights) for plan in plans])
        alone = {
            level.name: self.classes_[winners(replay.scores[number, 1.0])]
            for number, level in enumerate(levels)
        }
        self.held_out_ = pd.DataFrame(alone, held_out).sort_index()
        if self.confidence is None:
            self.move_to(tolerance=self.tolerance)
        else:
            self._certify(search, replay, plans, aside, self.confidence)

    def _certify(
        self, search: Search, replay: Replay, plans: list[Plan], aside: np.ndarray, level: float
    ) -> None:
        """Use the cheapest plan that keeps the tolerance on rows that nothing has seen."""
        certified = self.frontier_.yardstick.to_numpy(copy=True)
        cheaper = plans[: certified.argmax()]  # the others are no saving, and not worth a test
        if cheaper and len(aside):
            unseen = search.replay_on(aside, list(self.versions_), self.rule)
            ordering, testing = (
                guarantee.unit_losses(scores, cheaper, search.sample, rows, self.tolerance)
                for scores, rows in [(replay, search.held_out), (unseen, aside)]
            )
            certified[: len(cheaper)] = guarantee.certify(ordering, testing, self.tolerance, level)
        self.frontier_["certified"] = certified
        self.move_to(int(certified.argmax()))
        if cheaper and certified.sum() == 1:
            reason = f"none passed the test on the {len(aside):,} examples held out"
            if not len(aside):
                needed = guarantee.examples_needed(self.tolerance, level)
                reason = (
                    f"that takes at least {needed / guarantee.CERTIFYING_SHARE:,.0f} examples, and "
                    f"there are {search.sample.units.max() + 1:,}, counting a group as one"
                )
            warnings.warn(
                f"Every example goes to the last level. No saving is certified at tolerance "
                f"{self.tolerance:g} and confidence {level:g}: {reason}.",
                stacklevel=5,
            )

    def move_to(
        self,
        point: int | None = None,
        *,
        tolerance: float | None = None,
        budget: float | None = None,
    ) -> Self:
        """Use another row of `frontier_`, without refitting.

        Only the rows marked `certified` carry a guarantee.

        Parameters
        ----------
        point : int, optional
            The row's number.
        tolerance : float, optional
            Or take the cheapest row that keeps this tolerance.
        budget : float, optional
            Or the best row whose `cost` is at most this.
        """
        if not hasattr(self, "frontier_"):
            check_is_fitted(self)
            raise ValueError("only a cascade fitted with margins='auto' has a frontier")
        if [point, tolerance, budget].count(None) != 2:
            raise TypeError("give exactly one of point, tolerance and budget")
        frontier = self.frontier_
        if tolerance is not None:
            check_tolerance(tolerance)
            point = cheapest_within(frontier, tolerance)
        if budget is not None:
            if not budget >= frontier.cost[0]:
                raise ValueError(f"budget is {budget}; the cheapest point costs {frontier.cost[0]}")
            point = int(frontier.score[frontier.cost <= budget].idxmax())
        if point is None or point not in frontier.index:
            raise ValueError(f"point must be from 0 to {len(frontier) - 1}, got {point!r}")
        self.point_ = point
        self._use(self.plan_, self.versions_)
        return self

    def _use(self, plan: Plan, versions: dict[Version, list[Trained]]) -> None:
        self.margins_, self.trained_ = np.array(plan.margins), self._untrained()
        for level in plan.used():
            for chain, trained in zip(self.trained_, versions[plan.version(level)], strict=True):
                chain[level] = trained

    def _is_online(self) -> bool:
        if self.train_on != "online":
            raise AttributeError("partial_fit needs train_on='online'")
        return True

    @available_if(_is_online)
    def partial_fit(
        self,
        X: Examples,
        y: Labels,
        classes: Labels | None = None,
        sample_weight: Labels | None = None,
    ) -> Self:
        """Algorithm 3: each level scores, then learns from, each example that reaches it.

        The first call fixes the `classes`, which are those of its labels unless they are given.
        """
        levels = checked_levels(self)
        margins = checked_margins(self.margins, len(levels))
        X = as_examples(X)
        weights = as_weights(sample_weight, X.shape[0], may_vanish=True)
        sample = Sample(X, as_labels(y, X.shape[0]), weights)
        classes, first = stream_classes(self, sample.y, classes), not hasattr(self, "trained_")
        random = check_random_state(copy(self.random_state))
        for number, seed in enumerate(random.randint(2**31 - 1, size=len(levels)).tolist()):
            if first or None in self.levels_[number]:
                levels[number] = levels[number].for_stream().seeded(seed)
        check_width(self, X, reset=first)
        if first:
            self.classes_, self.gate_, self.seen_ = classes, self.gate, 0
        chains = self._chains(levels, margins, self._untrained() if first else self.trained_)
        with one_call():
            for chain in chains:
                chain.learn(sample, np.arange(len(sample.y)), self.seen_)
        self.margins_, self.trained_ = margins, [chain.trained for chain in chains]
        self.seen_ += len(sample.y)
        return self

    def decision_function(self, X: Examples) -> np.ndarray:
        """A score for each class or, with two classes, one that favours the second."""
        return decisions(combine(self.visits(X), self.rule))

    def predict(self, X: Examples) -> np.ndarray:
        """The label of each example."""
        best = winners(self.decision_function(X))
        return self.classes_[best]

    def _is_calibrated(self) -> bool:
        if hasattr(self, "trained_"):
            return hasattr(self, "temperatures_")
        return is_automatic(self.margins)

    @available_if(_is_calibrated)
    def predict_proba(self, X: Examples) -> np.ndarray:
        """Probabilities, calibrated on the search's held-out scores; so only with "auto".

        The largest of a row is its prediction's.
        """
        return self._probabilities(self.visits(X))

    def _probabilities(self, visits: list[Visit]) -> np.ndarray:
        temperatures = self.temperatures_[self.point_, answering_level(visits)]
        return probabilities(combine(visits, self.rule), temperatures)

    def trace(self, X: Examples) -> pd.DataFrame:
        """What happened to each example.

        Returns
        -------
        DataFrame
            The `prediction`, the `level` that gave it (from 1) and its `level_name`, the
            `kernel_evaluations` and `seconds`, and with "auto" the prediction's `probability`.
            For each level i there follow `decision_i`, its `score_i`, the `confidence_i` that the
            gate saw, `kernel_evaluations_i` and `seconds_i`. A batch's time is shared out equally.
        """
        examples = as_examples(X)
        bills = np.zeros((len(self.levels), examples.shape[0], 2))
        visits = self.visits(examples, bills)
        table = trace_table(visits, bills, self._questions(), self.level_names_, self.rule)
        if self._is_calibrated():
            table.insert(5, "probability", self._probabilities(visits).max(axis=1))
        return table.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else table

    @one_call()
    def visits(self, X: Examples, bills: np.ndarray | None = None) -> list[Visit]:
        """The rows that reached each level, and their scores for every class."""
        check_is_fitted(self)
        levels, X = named_levels(self.levels), as_examples(X)
        check_rule(self.rule, levels)
        check_width(self, X, reset=False)
        chains = self._chains(levels, self.margins_, self.trained_)
        return side_by_side([chain.visits(X, bills) for chain in chains])

    def _questions(self) -> list[Question]:
        return GATES[self.gate_](self.classes_)

    def _untrained(self) -> list[list[Trained]]:
        return [[Trained() for _ in self.levels] for _ in self._questions()]

    def _chains(
        self, levels: list[Level], margins: np.ndarray, trained: list[list[Trained]]
    ) -> list[Chain]:
        pairs = zip(self._questions(), trained, strict=True)
        return [Chain(levels, question, margins, own) for question, own in pairs]


def _labels_and_classes(last: Any, X: Indexable, y: Labels | None) -> tuple[np.ndarray, np.ndarray]:
    """Without labels, a pretrained last level supplies them, and any class that it never chose."""
    if y is None and isinstance(last, Pretrained):
        answers, known = last.predict(X), last.known_classes()
        return answers, classes_of(answers if known is None else np.append(answers, known))
    labels = as_labels(y, X.shape[0])
    return labels, classes_of(labels)
