"""The paper's experiments: its cascades, run on stored kernels, as one tidy table."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score

from stratlib._support.parallel import run_jobs
from stratlib._support.types import ClassWeight
from stratlib.cascade import StratifiedClassifier
from stratlib.experiments.pairs import distinct_pairs
from stratlib.experiments.paper_levels import Bags, LinearSVM
from stratlib.kernels import Kernel, LinearKernel, StoredKernel
from stratlib.learners import KernelPA, KernelSVC, LinearPA
from stratlib.scores.intervals import MeanF1, bootstrap_interval

RULES = {"MCompl": "last", "MConf": "confident", "Aver": "average"}


class Setting(NamedTuple):
    """`levels` reads as in the paper: "*LIN > LIN+RBF" is a linear learner, then a kernel sum."""

    learner: str  # "svm" or "pa"
    levels: str
    margin: float = 1.0
    routing: str = "paper"  # or "cross_validated"

    @property
    def names(self) -> list[str]:
        return self.levels.split(" > ")

    @property
    def is_cascade(self) -> bool:
        return len(self.names) > 1

    @property
    def label(self) -> str:
        return self.levels.replace(">", "→")

    def cost_names(self) -> list[str]:
        """Where each level's C is kept: under the name of the cascade that it ends."""
        return [" > ".join(self.names[: last + 1]) for last in range(len(self.names))]

    def monolithic(self) -> "Setting":
        return Setting(self.learner, self.names[-1])


class Trial(NamedTuple):
    """One model, trained and tested. The costs are those of its last level."""

    predictions: dict[str, np.ndarray]  # by rule; a single learner's rule is ""
    evaluations: np.ndarray  # for each test example, counted class by class
    pairs: int  # distinct pairs of a test example and a support vector
    texts: int  # test examples that reach the last level for any class
    support_vectors: int  # counted class by class
    training_evaluations: int  # counted class by class


class _Machine(NamedTuple):
    """One class's binary model: the `rows` that it learnt from, and which of those it kept."""

    rows: np.ndarray
    support: np.ndarray

    def evaluations(self, learner: str) -> int:
        """In training, an SVM needs every pair. PA compares a support vector with all after it."""
        count = len(self.rows)
        return count * (count - 1) // 2 if learner == "svm" else (count - 1 - self.support).sum()


@dataclass
class Task:
    """A data set whose examples are row numbers into `labels`, `bags` and the stored `kernels`.

    The first `train_size` rows are for training. `C[learner]` gives the cost of each level, by
    `Setting.cost_names`. `class_costs` weighs a class by negatives / positives among the examples
    that a level has "seen", or in the whole "training set" (PA only), or is "none".
    """

    labels: np.ndarray
    train_size: int
    bags: Bags
    kernels: dict[str, Kernel]
    C: dict[str, dict[str, float]] = field(default_factory=dict)
    f1: MeanF1 | None = None  # if None, the score is accuracy in per cent
    loss: str = "hinge"  # of a linear SVM
    class_costs: str = "seen"
    # Where the SVM solvers stop at their usual 0.001 depends on the CPU's rounding.
    tol: float = 1e-5

    @classmethod
    def of(
        cls,
        train: pd.DataFrame,
        test: pd.DataFrame,
        bag: BaseEstimator,
        kernels: dict[str, Kernel],
        C: dict[str, dict[str, float]] | None = None,
        f1: MeanF1 | None = None,
    ) -> Self:
        """Compute each kernel, and "LIN" on the bag of words, once for all pairs of examples."""
        both = pd.concat([train, test], ignore_index=True)
        bags = clone(bag).fit(train.text).transform(both.text)
        stored: dict[str, Kernel] = {"LIN": StoredKernel.of(LinearKernel(), bags)}
        stored |= {name: StoredKernel.of(kernel, both) for name, kernel in kernels.items()}
        return cls(both.label.to_numpy(str), len(train), Bags(bags), stored, C or {}, f1)

    @property
    def truth(self) -> np.ndarray:
        return self.labels[self.train_size :]

    @property
    def scale(self) -> int:
        return 1 if self.f1 else 100

    def score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        return self.scale * (self.f1 or accuracy_score)(truth, predicted)

    def level(self, learner: str, name: str, C: float) -> BaseEstimator:
        """A classifier on row numbers. PA keeps its last model, as in the paper."""
        weights: ClassWeight = None if self.class_costs == "none" else "balanced"
        if self.class_costs == "training set":
            counts = pd.Series(self.labels[: self.train_size]).value_counts()
            weights = ((self.train_size - counts) / counts).to_dict()
        if name == "*LIN" and learner == "pa":
            return LinearPA(C, self.bags, class_weight=weights, average=False)
        if name == "*LIN":
            return LinearSVM(self.bags, C, self.loss, balanced=weights is not None, tol=self.tol)
        kernel = reduce(add, (self.kernels[part] for part in name.split("+")))
        if learner == "pa":
            return KernelPA(kernel, C, class_weight=weights, average=False)
        return KernelSVC(kernel, C, class_weight=weights, tol=self.tol)

    def fit(self, setting: Setting, rows: np.ndarray, seed: int = 0) -> BaseEstimator:
        """One binary model or cascade per class, trained on `rows` by Algorithm 2 or 3."""
        learner = setting.learner
        levels = [
            self.level(learner, name, self.C[learner][cost])
            for name, cost in zip(setting.names, setting.cost_names(), strict=True)
        ]
        if setting.is_cascade or setting.levels == "*LIN":
            by_the_paper = "online" if learner == "pa" else "in_sample"
            train_on = by_the_paper if setting.routing == "paper" else setting.routing
            model = StratifiedClassifier(
                levels, setting.margin, gate="per_class", train_on=train_on, random_state=seed
            )
        else:
            (model,) = levels  # it solves all the classes on one Gram matrix
        if learner == "svm":
            return model.fit(rows[:, None], self.labels[rows])
        # A seed gives every setting the same stream, so that their scores can be paired.
        stream = np.random.default_rng(seed).permutation(rows)
        return model.partial_fit(stream[:, None], self.labels[stream], np.unique(self.labels[rows]))

    def trial(self, setting: Setting, seed: int = 0, rules: Iterable[str] = RULES) -> Trial:
        train, test = np.split(np.arange(len(self.labels)), [self.train_size])
        model = self.fit(setting, train, seed)
        if setting.is_cascade:
            predictions = {
                rule: model.set_params(rule=RULES[rule]).predict(test[:, None]) for rule in rules
            }
        else:
            predictions = {"": model.predict(test[:, None])}
        machines, reached = _last_level(model, len(train), test[:, None])
        supports = [machine.rows[machine.support] for machine in machines]
        sizes = np.array([len(support) for support in supports])
        return Trial(
            predictions,
            evaluations=reached @ sizes,
            pairs=distinct_pairs(supports, reached).sum(),
            texts=int(reached.any(axis=1).sum()),
            support_vectors=sizes.sum(),
            training_evaluations=sum(each.evaluations(setting.learner) for each in machines),
        )

    def run(self, settings: Iterable[Setting], shuffles: int = 10, seed: int = 0) -> pd.DataFrame:
        """A row per setting and rule, each beside its monolithic learner's row.

        The rules other than MCompl are tried only in the setting of the paper's tables. PA's
        figures are means over shuffles, and `spread` is their standard deviation. `low` and `high`
        bound the 95% bootstrap interval over test examples. Savings are in per cent.
        """
        trials: dict[Setting, list[Trial]] = {
            each: [] for setting in settings for each in (setting.monolithic(), setting)
        }
        jobs = [
            (setting, seed + shuffle)
            for setting in trials
            for shuffle in range(shuffles if setting.learner == "pa" else 1)
        ]
        for trial, (setting, _) in zip(run_jobs(_trial, self, jobs, "cascades"), jobs, strict=True):
            trials[setting].append(trial)
        rows = []
        for setting, own in trials.items():
            costs = _mean_costs(own)
            alone = _mean_costs(trials[setting.monolithic()])
            if setting.is_cascade and alone["pairs"]:
                for saving, count in _SAVINGS.items():
                    costs[saving] = 100 * (1 - np.sum(costs[count]) / np.sum(alone[count]))
            for rule in own[0].predictions:
                predicted = np.array([trial.predictions[rule] for trial in own])
                rows.append(setting._asdict() | {"rule": rule} | self._scores(predicted) | costs)
        return pd.DataFrame(rows)

    def _scores(self, predicted: np.ndarray) -> dict[str, object]:
        interval = bootstrap_interval(self.truth, predicted, self.f1, resamples=500)
        spread = pd.Series([self.score(self.truth, run) for run in predicted]).std()
        scores = {name: self.scale * value for name, value in interval._asdict().items()}
        return {**scores, "spread": spread, "predictions": predicted}

    def one_example(self) -> float:
        """How far the score falls from perfect when one test example, the worst, is mislabelled."""
        classes, first_rows = np.unique(self.truth, return_index=True)
        scores = []
        for row in first_rows:
            for label in classes:
                predicted = self.truth.copy()
                predicted[row] = label
                scores.append(self.score(self.truth, predicted))
        return max(scores) - min(scores)


_SAVINGS = {"saving": "evaluations", "pair_saving": "pairs", "text_saving": "texts"}


def _trial(task: Task, job: tuple[Setting, int]) -> Trial:
    setting, seed = job
    as_in_tables = setting == Setting(setting.learner, setting.levels)
    return task.trial(setting, seed, RULES if as_in_tables else ["MCompl"])


def _mean_costs(trials: list[Trial]) -> dict[str, np.ndarray]:
    names = [name for name in Trial._fields if name != "predictions"]
    return {name: np.mean([getattr(trial, name) for trial in trials], axis=0) for name in names}


def _last_level(
    model: BaseEstimator, train_size: int, test: np.ndarray
) -> tuple[list[_Machine], np.ndarray]:
    """Each class's model at the last level, and which test examples it scores, by class."""
    if not isinstance(model, StratifiedClassifier):
        rows = np.arange(train_size)
        machines = [_Machine(rows, model.support_[alphas != 0]) for alphas in model.dual_coef_]
        return machines, np.ones((len(test), len(machines)), bool)
    visits, reached = model.visits(test), np.zeros((len(test), len(model.trained_)), bool)
    if len(visits) == len(model.levels):
        reached[visits[-1].rows] = ~np.isnan(visits[-1].scores)
    machines = []
    for *_, last in model.trained_:
        support = getattr(last.model, "support_", [])  # a linear or untrained level has none
        machines.append(_Machine(np.array(last.rows or [], int), np.array(support, int)))
    return machines, reached


def pick(results: pd.DataFrame, setting: Setting, rule: str = "MCompl") -> pd.Series:
    """The row of `Task.run`'s table for one setting."""
    same = (results[list(Setting._fields)] == list(setting)).all(axis=1)
    return results[same & results.rule.isin([rule, ""])].iloc[0]
