"""The stratified classifier."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import counting
from stratlib._support.inputs import (
    as_examples,
    as_labels,
    as_weights,
    check_width,
    forget_fit,
    stream_classes,
    take,
)
from stratlib._support.memory import one_call
from stratlib._support.score_matrix import (
    BestScoreWins,
    decisions,
    score_columns,
    winners,
)
from stratlib._support.types import Classifier, Examples, Labels, Seed
from stratlib.cascade import guarantee
from stratlib.cascade.calibration import fit_temperatures, probabilities
from stratlib.cascade.gates import Gate, GateKind
from stratlib.cascade.level import Trained, named_levels, side_by_side
from stratlib.cascade.parameters import (
    check_rule,
    check_tolerance,
    checked_levels,
    checked_margins,
    is_automatic,
    trainer_for,
)
from stratlib.cascade.plan import Plan, Version
from stratlib.cascade.routing import Visit, answer, answering_level, combine
from stratlib.cascade.sample import Sample, Splitter
from stratlib.cascade.scoring import Scoring, independent_count, metric_on
from stratlib.cascade.search import (
    Costs,
    cheapest_within,
    compared_rows,
    cross_validate,
    find_frontier,
)
from stratlib.cascade.trace import trace_table
from stratlib.cascade.training import Trainer, levels_that_run
from stratlib.scores.intervals import Jackknife


class StratifiedClassifier(BestScoreWins, BaseEstimator):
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
    gate : {"gap", "per_class", "contenders"} or function, default="gap"
        "gap": the confidence is the best score minus the second. "per_class", the paper's: each
        class has its own binary levels, and goes on while its score is within the margin of 0.
        "contenders": as "gap", but only the classes within the margin of the leader go on, and
        one of them is the answer. A function takes a level's scores, with a row for each example
        and a column for each class, and gives each row a confidence of either sign.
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
    gate_: GateKind
    margins_: np.ndarray
    trained_: list[list[Trained]]  # by part (one, or one for each class), then by level
    seen_: int  # examples of a stream
    frontier_: pd.DataFrame
    point_: int
    versions_: dict[Version, list[Trained]]  # each level alone, and all that the frontier needs
    temperatures_: np.ndarray  # by row of the frontier, then by level
    held_out_: pd.DataFrame

    def __init__(
        self,
        levels: Sequence[Classifier | tuple[str, Classifier]],
        margins: str | float | Sequence[float] | np.ndarray | Plan = "auto",
        rule: str = "last",
        gate: GateKind = "gap",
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
        """For each level, its fitted classifiers: one, or one for each class.

        None stands for one that is skipped, or had nothing to learn from.
        """
        return [[trained.model for trained in level] for level in _transposed(self.trained_)]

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
        trainer = trainer_for(self, X, y, sample_weight, groups)
        forget_fit(self)
        check_width(self, trainer.sample.X, reset=True)
        self.classes_, self.gate_ = trainer.classes, self.gate
        if is_automatic(self.margins):
            return self._search(trainer)
        self.margins_, share = checked_margins(self.margins, len(self.levels), self.gate)
        self.trained_ = _transposed(trainer.train(self.margins_, share))
        if self.train_on == "online":
            self.seen_ = len(trainer.sample.y)
        return self

    def _search(self, trainer: Trainer) -> Self:
        sample, aside = trainer.sample, trainer.rows[:0]
        if self.confidence is not None:
            needed = guarantee.examples_needed(self.tolerance, self.confidence)
            aside = guarantee.set_aside(sample, trainer.shuffled, needed)
            trainer = replace(trainer, rows=np.setdiff1d(trainer.rows, aside))
        rows = compared_rows(trainer)
        metric, y = metric_on(sample, rows, self.classes_, self.scoring), sample.y[rows]
        replay, bill = cross_validate(trainer, rows, self.rule, self.costs)
        jackknife = Jackknife(y, sample.units[rows], independent_count(sample, rows, self.scoring))
        self.frontier_ = find_frontier(replay, bill, metric, jackknife)
        plans = [Plan.of(point) for _, point in self.frontier_.iterrows()]
        alone = {name: (level, 1.0) for level, name in enumerate(self.level_names_)}
        versions = {*alone.values(), *(own for plan in plans for own in trainer.versions(plan))}
        self.versions_ = {version: trainer.fit(version) for version in sorted(versions)}
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
        truth = np.searchsorted(self.classes_, y)
        self.temperatures_ = np.array([fit_temperatures(replay, p, truth, weights) for p in plans])
        answers = {name: self.classes_[winners(replay.scores[own])] for name, own in alone.items()}
        self.held_out_ = pd.DataFrame(answers, rows).sort_index()
        if self.confidence is None:
            return self.move_to(tolerance=self.tolerance)
        promise = self.tolerance, self.confidence
        self.frontier_["certified"] = guarantee.certified(
            trainer, replay, plans, rows, aside, *promise
        )
        return self.move_to(int(self.frontier_.certified.idxmax()))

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
        plan, levels, gate = self.plan_, named_levels(self.levels), Gate(self.gate_)
        trained = [[Trained() for _ in level.parts(self.classes_, gate)] for level in levels]
        for level in levels_that_run(plan, levels, gate):
            trained[level] = self.versions_.get(plan.version(level), trained[level])
        self.margins_, self.trained_ = np.array(plan.margins), _transposed(trained)
        return self

    def _is_online(self) -> bool:
        if self.train_on != "online":
            raise AttributeError("partial_fit needs train_on='online'")
        return True

    @available_if(_is_online)
    @one_call()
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
        margins, _ = checked_margins(self.margins, len(levels), self.gate)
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
        gate, rows = Gate(self.gate_), np.arange(len(sample.y))
        parts = [level.parts(classes, gate) for level in levels]
        trainer = Trainer(parts, gate, sample, rows, "online", seen=self.seen_)
        trained = trainer.train(margins, so_far=None if first else _transposed(self.trained_))
        self.margins_, self.trained_ = margins, _transposed(trained)
        self.seen_ += len(sample.y)
        return self

    def decision_function(self, X: Examples) -> np.ndarray:
        """A score for each class or, with two classes, one that favours the second."""
        return decisions(combine(self.visits(X), self.rule, Gate(self.gate_)))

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
        return probabilities(combine(visits, self.rule, Gate(self.gate_)), temperatures)

    def trace(self, X: Examples) -> pd.DataFrame:
        """What happened to each example.

        Returns
        -------
        DataFrame
            The `prediction`, the `level` that gave it (from 1) and its `level_name`, the
            `kernel_evaluations` and `seconds`, and with "auto" the prediction's `probability`.
            For each level i there follow `decision_i`, its `score_i`, the `confidence_i` that the
            gate saw, `kernel_evaluations_i` and `seconds_i`. A batch's time is shared out by work.
            Last, `unanswered` marks an example that reached a level which had no answer for it.
        """
        examples = as_examples(X)
        bills = np.zeros((len(self.levels), examples.shape[0], 2))
        visits = self.visits(examples, bills)
        names, gate = self.level_names_, Gate(self.gate_)
        table = trace_table(visits, bills, self.classes_, names, self.rule, gate)
        if self._is_calibrated():
            table.insert(5, "probability", self._probabilities(visits).max(axis=1))
        return table.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else table

    @one_call()
    def visits(self, X: Examples, bills: np.ndarray | None = None) -> list[Visit]:
        """The rows that reached each level, their scores, and which of those were asked for.

        `bills[level, row]`, if given, gains the kernel evaluations and the seconds.
        """
        check_is_fitted(self)
        levels, X, gate = named_levels(self.levels), as_examples(X), Gate(self.gate_)
        check_rule(self.rule, levels)
        check_width(self, X, reset=False)

        def score(level: int, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
            parts = levels[level].parts(self.classes_, gate)

            def score_part(number: int, own: np.ndarray) -> np.ndarray:
                part, trained, start = parts[number], self.trained_[number][level], perf_counter()
                reached = X if len(own) == X.shape[0] else take(X, rows[own])
                wanted = asked[own][:, part.columns]
                with counting() as costs:
                    scores = part.score(trained, reached, wanted)
                if bills is not None and len(own):
                    spent = costs["kernel_evaluations"], perf_counter() - start
                    shares = part.work_shares(trained, wanted)
                    bills[level, rows[own]] += np.outer(shares / (shares.sum() or 1), spent)
                return scores

            return side_by_side(parts, asked, score_part)

        return answer(score, (X.shape[0], score_columns(self.classes_)), self.margins_, gate)


def _transposed(table: list[list[Trained]]) -> list[list[Trained]]:
    return [list(row) for row in zip(*table, strict=True)]
