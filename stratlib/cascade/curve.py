"""The paper's experiment: a cascade's score against the work that it saves, margin by margin."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import compress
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
    alone = pd.DataFrame(run.work for run in lasts).mean()
    for asked_for, (gates, _), own in zip(given, checked, runs, strict=True):
        work = pd.DataFrame(run.work for run in own).mean()
        kernel_work = ["evaluations", "pairs"] if alone["evaluations"] else ["examples"] * 2
        saving, pair_saving = 1 - work[kernel_work].to_numpy() / alone[kernel_work].to_numpy()
        shared = {"saving": saving, "reach": work["examples"] / len(test.y)}
        shared |= judge.blind_and_knowing(first, last, [run.work["examples"] for run in own])
        shared |= {"pair_saving": pair_saving, **work[["support_vectors", "training_evaluations"]]}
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
    work: pd.Series  # of its last level


def _runs(trainer: Trainer, margins: list, X_test: Indexable) -> list[_Run]:
    """The first level alone, the last alone, and then a run for each of `margins`."""
    count, known = len(trainer.levels), dict[tuple, np.ndarray]()
    shape = X_test.shape[0], score_columns(trainer.classes)

    def run(margins: np.ndarray, share: float | None = None) -> _Run:
        trained = trainer.train(margins, share)

        def score(level: int, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
            key = level, *(id(own.model) for own in trained[level])  # the trainer keeps them alive
            if key not in known:
                known[key] = trainer.score(level, trained[level], X_test)
            return known[key][rows]

        visits = answer(score, shape, margins, trainer.gate)
        asked = visits[-1].asked if len(visits) == count else np.zeros((0, shape[1]), bool)
        return _Run(visits, _work(trainer, trained[-1], asked))

    # Each level goes alone first, so that it then has every kernel value that it will need.
    gates = np.arange(count - 1)
    alone = [run(np.where(gates < level, np.inf, trainer.gate.end)) for level in range(count)]
    return [alone[0], alone[-1], *(run(*own) for own in progress(margins, "margins"))]


def _work(trainer: Trainer, trained: list[Trained], asked: np.ndarray) -> pd.Series:
    """What the last level does for the scores that it is `asked`, counted as the paper would."""
    uses, supports, training = [], [], 0
    for part, own in zip(trainer.levels[-1], trained, strict=True):
        for columns, rows, places in _binary_machines(part, own):
            uses.append(asked[:, columns].any(axis=1))
            supports.append(set(rows[places]))
            # An SVM needs every pair. PA compares a support vector with all that follow it.
            compared = places if trainer.train_on == "online" else np.arange(len(rows))
            training += int((len(rows) - 1 - compared).sum())
    patterns = Counter(zip(*uses, strict=True)).items()
    met = [(list(compress(supports, pattern)), count) for pattern, count in patterns]
    work = {
        "examples": len(asked),
        "evaluations": sum(count * sum(map(len, own)) for own, count in met),
        "pairs": sum(count * len(set().union(*own)) for own, count in met),
        "support_vectors": sum(map(len, supports)),
        "training_evaluations": training,
    }
    return pd.Series(work)


def _binary_machines(part: Level, trained: Trained) -> Iterator[tuple]:
    """For each: the scores that call on it, its training rows, and which of those it kept."""
    model = None if part.frozen else final_step(trained.model)
    for machine in getattr(model, "estimators_", [model]):
        if hasattr(machine, "dual_coef_") and hasattr(machine, "support_"):
            weights = sparse.csr_array(machine.dual_coef_).toarray()
            rows = np.array(trained.rows or range(machine.shape_fit_[0]))
            columns: list = [part.columns] * len(weights)
            if len(weights) > 1 and hasattr(machine, "score_classes"):
                columns = [[own] for own in columns_of(machine.classes_, part.classes, part.name)]
            for own, alphas in zip(columns, weights, strict=True):
                yield own, rows, machine.support_[alphas != 0]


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
