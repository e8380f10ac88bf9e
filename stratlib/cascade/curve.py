"""The paper's experiment: a cascade's score against the work that it saves, margin by margin."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.base import clone

from stratlib._support.inputs import as_examples, as_labels, check_number
from stratlib._support.memory import one_call
from stratlib._support.parallel import progress
from stratlib._support.score_matrix import columns_of, score_columns, winners
from stratlib._support.types import Examples, Indexable, Labels
from stratlib.cascade.classifier import StratifiedClassifier
from stratlib.cascade.level import Level, Trained, named_levels
from stratlib.cascade.parameters import check_rule, checked_margins, trainer_for
from stratlib.cascade.plan import Plan
from stratlib.cascade.routing import Visit, answer, combine
from stratlib.cascade.sample import Sample
from stratlib.cascade.scoring import Metric, Scoring, metric_on
from stratlib.cascade.training import Trainer
from stratlib.cascade.wrappers import final_step
from stratlib.scores.intervals import Jackknife

PAPERS_MARGINS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_DRAWS = 20  # of the examples that chance sends on


@one_call()
def saving_curve(
    cascade: StratifiedClassifier,
    X: Examples,
    y: Labels,
    X_test: Examples,
    y_test: Labels,
    margins: Iterable[float | Sequence[float] | Plan] = PAPERS_MARGINS,
    rules: Iterable[str] | None = None,
    seeds: int = 1,
    scoring: Scoring = None,
    *,
    return_predictions: bool = False,
) -> pd.DataFrame:
    """Train and test a cascade at each of several margins, as in the paper's figures.

    A row is what that cascade, fitted alone, would score. But no level is fitted twice on the same
    examples and, if a kernel's features learn nothing, none of its values is computed twice.

    Parameters
    ----------
    cascade : StratifiedClassifier
        It is left as it is, and its own `margins` are not used.
    X, y, X_test, y_test
        The examples and labels to train on, and those to test on.
    margins : list, default=(0.1, 0.2, ..., 1)
        Each is a number, a tuple with one for each gate, or a `Plan`.
    rules : list of str, optional
        By default the cascade's own `rule`.
    seeds : int, default=1
        The runs to average. Run i adds i to the `random_state` of the cascade and of its levels.
    scoring : str, scorer or MeanF1, optional
        By default the cascade's own, or accuracy.
    return_predictions : bool, default=False
        Add the column `predictions`, whose cells are arrays with a row for each seed.

    Returns
    -------
    DataFrame
        A row for each `margin` and `rule`, with these columns.

        - `score`, its 95% interval over test sets from `low` to `high`, and its standard deviation
          over the seeds, `spread`.
        - `saving`: the share of the last level's work that is avoided. A kernel machine's work is
          its kernel evaluations, class by class as in the paper; any other's is the examples.
        - `reach`: the share of the examples that get to the last level.
        - `random`, `oracle`: the scores if as many went from the first level alone to the last
          alone, chosen by chance, or by one who knew the labels.
        - `first_alone`, `last_alone`: those two levels' scores; and `loss` against the latter,
          from `loss_low` to `loss_high`.
        - `pair_saving`: as `saving`, but a support vector that classes share counts once.
        - `support_vectors`, `training_evaluations`: the last level's, class by class.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.svm import SVC, LinearSVC
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> cascade = StratifiedClassifier([LinearSVC(), SVC()], train_on="all")
    >>> saving_curve(cascade, X[:500], y[:500], X[500:], y[500:], [0, 1]).score.round(1).tolist()
    [0.9, 1.0]
    """
    if not isinstance(cascade, StratifiedClassifier) or len(named_levels(cascade.levels)) < 2:
        raise TypeError("cascade must be a StratifiedClassifier with two or more levels")
    check_number("seeds", seeds, kind=Integral)
    given = list(margins) if isinstance(margins, Iterable) and not isinstance(margins, str) else []
    if not given:
        raise ValueError(f"margins must be a list of one or more margins, got {margins!r}")
    checked = [checked_margins(each, len(cascade.levels), cascade.gate) for each in given]
    rules = [cascade.rule] if rules is None else [rules] if isinstance(rules, str) else list(rules)
    for rule in rules:
        check_rule(rule, named_levels(cascade.levels))
    X_test = as_examples(X_test)
    test = Sample(X_test, as_labels(y_test, X_test.shape[0]))
    with ExitStack() as stack:
        cascade = clone(cascade).set_params(margins=1, confidence=None)
        for level in named_levels(cascade.levels):
            stack.enter_context(level.reusing(for_new_examples=True))
        by_seed = []
        for seed in progress(range(seeds), "seeds"):
            trainer = trainer_for(_reseeded(cascade, seed), X, y)
            judge = _Judge(test, trainer, cascade.scoring if scoring is None else scoring)
            by_seed.append(_runs(trainer, checked, X_test))
    firsts, lasts, *runs = zip(*by_seed, strict=True)

    rows, first, last = [], judge.finals(firsts, "last"), judge.finals(lasts, "last")
    alone = np.mean([run.work for run in lasts], axis=0)
    for asked_for, (gates, _), own in zip(given, checked, runs, strict=True):
        reached, evaluations, pairs, kept, training = np.mean([run.work for run in own], axis=0)
        reach, is_machine = reached / len(test.y), alone[1] > 0
        shared = {
            "saving": 1 - (evaluations / alone[1] if is_machine else reach),
            "reach": reach,
            **judge.blind_and_knowing(first, last, [int(run.work[0]) for run in own]),
            "pair_saving": 1 - (pairs / alone[2] if is_machine else reach),
            "support_vectors": kept,
            "training_evaluations": training,
        }
        margin = gates[0] if len(gates) == 1 or np.isscalar(asked_for) else tuple(gates.tolist())
        for rule in rules:
            scores = judge.finals(own, rule)
            row = {"margin": margin, "rule": rule} | judge.score(scores) | shared
            rows.append(row | judge.loss(scores, last))
            if return_predictions:
                rows[-1]["predictions"] = trainer.classes[list(map(winners, scores))]
    return pd.DataFrame(rows)


def _reseeded(cascade: StratifiedClassifier, offset: int) -> StratifiedClassifier:
    copy = clone(cascade)
    frozen = tuple(f"{level.name}__" for level in named_levels(copy.levels) if level.frozen)
    for name, value in copy.get_params().items():
        is_seed = name.split("__")[-1] == "random_state" and isinstance(value, Integral)
        if is_seed and not name.startswith(frozen):
            copy.set_params(**{name: value + offset})
    return copy


class _Run(NamedTuple):
    """One cascade on the test set."""

    visits: list[Visit]
    work: list[float]  # of its last level: see `_work`


def _runs(trainer: Trainer, margins: list, X_test: Indexable) -> list[_Run]:
    """The first level alone, the last alone, and then a run for each of `margins`."""
    count, end, known = len(trainer.levels), trainer.gate.end, dict[tuple, np.ndarray]()
    # Each level goes alone first, so that it then has every kernel value that it will need.
    alone = [(np.where(np.arange(count - 1) < level, np.inf, end), None) for level in range(count)]
    runs = [_run(trainer, *own, X_test, known) for own in progress(alone + margins, "margins")]
    return [runs[0], *runs[count - 1 :]]


def _run(
    trainer: Trainer, margins: np.ndarray, share: float | None, X_test: Indexable, known: dict
) -> _Run:
    trained = trainer.train(margins, share)

    def score(level: int, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
        key = level, *(id(own.model) for own in trained[level])  # the trainer keeps them alive
        if key not in known:
            known[key] = trainer.score(level, trained[level], X_test)
        return known[key][rows]

    shape = X_test.shape[0], score_columns(trainer.classes)
    visits = answer(score, shape, margins, trainer.gate)
    asked = visits[-1].asked if len(visits) == len(trained) else np.zeros((0, shape[1]), bool)
    return _Run(visits, _work(trainer.levels[-1], trained[-1], asked, trainer.train_on == "online"))


def _work(parts: list[Level], trained: list[Trained], asked: np.ndarray, online: bool) -> list:
    """Examples, evaluations, distinct pairs, support vectors, and evaluations in training."""
    uses, supports, training = [], [], 0
    for part, own in zip(parts, trained, strict=True):
        model = None if part.frozen else final_step(own.model)
        for machine in getattr(model, "estimators_", [model]):
            if not hasattr(machine, "dual_coef_") or not hasattr(machine, "support_"):
                continue
            weights = sparse.csr_array(machine.dual_coef_).toarray()
            rows = np.arange(machine.shape_fit_[0]) if own.rows is None else np.array(own.rows)
            by_class = len(weights) > 1 and hasattr(machine, "score_classes")
            for number, alphas in enumerate(weights):
                columns = part.columns
                if by_class:
                    columns = columns_of(machine.classes_[[number]], part.classes, part.name)
                places = machine.support_[alphas != 0]
                uses.append(asked[:, columns].any(axis=1))
                supports.append(rows[places])
                # An SVM needs every pair. PA compares a support vector with all that follow it.
                training += (len(rows) - 1 - (places if online else np.arange(len(rows)))).sum()
    if not supports:
        return [len(asked), 0, 0, 0, 0]
    sizes = np.array([len(own) for own in supports])
    patterns, counts = np.unique(np.column_stack(uses), axis=0, return_counts=True)
    met = [{*np.concatenate([[], *(supports[i] for i in np.flatnonzero(row))])} for row in patterns]
    return [
        len(asked),
        counts @ patterns @ sizes,
        counts @ list(map(len, met)),
        sizes.sum(),
        training,
    ]


class _Judge:
    """Scores lists of final scores, one for each seed, against the test set's labels."""

    def __init__(self, test: Sample, trainer: Trainer, scoring: Scoring) -> None:
        self.gate, self.rows = trainer.gate, np.arange(len(test.y))
        self.metric: Metric = metric_on(test, self.rows, trainer.classes, scoring)
        self.truth = pd.Index(trainer.classes).get_indexer(test.y)
        if (self.truth < 0).all():
            raise ValueError(f"no test label is among the classes, {trainer.classes.tolist()}")
        self.is_accuracy = scoring in (None, "accuracy")
        self.jackknife = Jackknife(test.y, self.rows)
        self.t = stats.t.ppf(0.975, self.jackknife.freedom)

    def finals(self, runs: Iterable[_Run], rule: str) -> list[np.ndarray]:
        return [combine(run.visits, rule, self.gate) for run in runs]

    def _mean(self, scores: Iterable[np.ndarray]) -> float:
        return float(np.mean([self.metric(own, self.rows) for own in scores]))

    def _samples(self, scores: list[np.ndarray]) -> np.ndarray:
        return self.jackknife.scores(lambda rows: np.mean([self.metric(s, rows) for s in scores]))

    def score(self, scores: list[np.ndarray]) -> dict[str, Any]:
        value, error = self.jackknife.estimate(self._samples(scores))
        spread = pd.Series([self.metric(own, self.rows) for own in scores]).std()
        high = min(value + self.t * error, max(value, 1))
        return {"score": value, "low": value - self.t * error, "high": high, "spread": spread}

    def loss(self, scores: list[np.ndarray], last: list[np.ndarray]) -> dict[str, float]:
        loss, error = self.jackknife.estimate(self._samples(last) - self._samples(scores))
        return {"loss": loss, "loss_low": loss - self.t * error, "loss_high": loss + self.t * error}

    def blind_and_knowing(self, first: list, last: list, counts: list[int]) -> dict[str, float]:
        """The two levels' scores, and theirs together if `counts` examples were sent on."""
        chance = np.random.default_rng(0).permutation(self.rows)
        blind, knowing = [], []
        for early, late, count in zip(first, last, counts, strict=True):
            if self.is_accuracy:  # its mean over all draws is known
                share = count / len(self.rows)
                blind.append((1 - share) * self._mean([early]) + share * self._mean([late]))
            else:
                turns = (np.roll(chance, n * len(chance) // _DRAWS) for n in range(_DRAWS))
                blind.append(
                    self._mean(np.where(turn[:, None] < count, late, early) for turn in turns)
                )
            gains = 1.0 * (winners(late) == self.truth) - (winners(early) == self.truth)
            ranks = stats.rankdata(-gains, "ordinal")
            knowing.append(np.where(ranks[:, None] <= count, late, early))
        alone = {"first_alone": self._mean(first), "last_alone": self._mean(last)}
        return {"random": float(np.mean(blind)), "oracle": self._mean(knowing)} | alone
