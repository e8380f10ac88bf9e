"""The paper's experiments: its cascades, run on stored kernels, as one tidy table."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib.cascade import StratifiedClassifier
from stratlib.cascade.routing import combine
from stratlib.costs import count_costs
from stratlib.experiments.pairs import distinct_pairs
from stratlib.kernels import Kernel, LinearKernel, StoredKernel
from stratlib.learners import KernelPA, KernelSVC, LinearPA
from stratlib.parallel import run_jobs
from stratlib.report.statistics import bootstrap_interval
from stratlib.scores import winners

RULES = {"MCompl": "last", "MConf": "confident", "Aver": "average"}
MARGINS = [round(0.1 * step, 1) for step in range(1, 11)]
_LIBLINEAR = threading.Lock()  # its random generator is global, so threads would disturb each other


class Setting(NamedTuple):
    """`levels` reads as in the paper: "*LIN > LIN+RBF" is a linear learner, then a kernel sum."""

    learner: str  # "svm" or "pa"
    levels: str
    margin: float = 1.0
    routing: str = "paper"  # or "cross_validated"

    def cost_names(self) -> list[str]:
        """Where each level's C is kept: under the cascade that it ends, or "*LIN >" if first."""
        names = self.levels.split(" > ")
        later = [" > ".join(names[:depth]) for depth in range(2, len(names) + 1)]
        return [f"{names[0]} >", *later] if later else names

    def monolithic(self) -> "Setting":
        return Setting(self.learner, self.levels.split(" > ")[-1])


class _Rows(TransformerMixin, BaseEstimator):
    """Row numbers to the rows of a matrix, which clones share."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        return self

    def transform(self, X: np.ndarray) -> Any:
        return self.matrix[X.ravel()]


class _BalancedLinearSVC(LinearSVC):
    """C(+) = C · negatives / positives; scikit-learn's "balanced" would also rescale C(−)."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        positive = y == np.unique(y)[-1]
        with _LIBLINEAR:
            return super().fit(X, y, np.where(positive, (~positive).sum() / positive.sum(), 1))


@dataclass
class Task:
    """A data set whose examples are row numbers into `labels`, `bags` and the stored `kernels`.

    The first `train_size` rows are for training. `C[learner]` gives the cost of each level, by
    `Setting.cost_names`.
    """

    labels: np.ndarray
    train_size: int
    bags: Any
    kernels: dict[str, Kernel]
    C: dict[str, dict[str, float]] = field(default_factory=dict)
    metric: Any = None  # accuracy
    scale: float = 1  # 100 for per cent

    @classmethod
    def of(
        cls,
        train: pd.DataFrame,
        test: pd.DataFrame,
        bag: Any,
        kernels: dict[str, Kernel],
        **fields: Any,
    ) -> Self:
        """Compute each kernel, and "LIN" on the bag of words, once for all pairs of examples."""
        both = pd.concat([train, test], ignore_index=True)
        bags = clone(bag).fit(train.text).transform(both.text)
        stored = {name: StoredKernel.of(kernel, both) for name, kernel in kernels.items()}
        stored["LIN"] = StoredKernel.of(LinearKernel(), bags)
        return cls(both.label.to_numpy(str), len(train), bags, dict(stored), **fields)

    @property
    def truth(self) -> np.ndarray:
        return self.labels[self.train_size :]

    def score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        return self.scale * (self.metric or accuracy_score)(truth, predicted)

    def level(self, learner: str, name: str, C: float, seed: int = 0) -> Any:
        """A classifier on row numbers, with the paper's higher cost for the rarer side."""
        online = {"class_weight": "balanced", "random_state": seed}
        if name != "*LIN":
            kernel: Any = sum(self.kernels[part] for part in name.split("+"))
            if learner == "pa":
                return KernelPA(kernel, C, **online)  # type: ignore[arg-type]
            return KernelSVC(kernel, C, class_weight="balanced")
        if learner == "pa":
            return LinearPA(C, _Rows(self.bags), **online)  # type: ignore[arg-type]
        svm = _BalancedLinearSVC(loss="hinge", C=C, max_iter=100_000, tol=1e-3)
        return make_pipeline(_Rows(self.bags), svm)

    def cascade(self, setting: Setting, seed: int = 0) -> StratifiedClassifier:
        """One binary cascade per class, trained by Algorithm 2 or 3."""
        learner, names = setting.learner, setting.levels.split(" > ")
        levels = [
            self.level(learner, name, self.C[learner][cost], seed)
            for name, cost in zip(names, setting.cost_names(), strict=True)
        ]
        paper = "online" if learner == "pa" else "in_sample"
        train_on = paper if setting.routing == "paper" else setting.routing
        return StratifiedClassifier(
            levels, setting.margin, gate="per_class", train_on=train_on, random_state=seed
        )

    def run(self, settings: Iterable[Setting], shuffles: int = 10, seed: int = 0) -> pd.DataFrame:
        """A row per setting and rule, each beside its monolithic learner's rows.

        PA's figures are means over shuffles, and `spread` is their standard deviation. `low` and
        `high` bound the 95% bootstrap interval over test examples. Savings are in per cent.
        """
        asked = list(dict.fromkeys(each for s in settings for each in (s.monolithic(), s)))
        jobs = [(s, seed + i) for s in asked for i in range(shuffles if s.learner == "pa" else 1)]
        trials: dict[Setting, list[dict]] = {setting: [] for setting in asked}
        for found, (setting, _) in zip(run_jobs(_trial, self, jobs, "cascades"), jobs, strict=True):
            trials[setting].append(found)

        def mean(setting: Setting, name: str) -> Any:
            return np.mean([trial[name] for trial in trials[setting]], axis=0)

        rows = []
        for setting in asked:
            costs = {name: mean(setting, name) for name in _COUNTS}
            alone = setting.monolithic()
            for saving, name in _SAVINGS.items() if setting != alone else ():
                if mean(alone, "pairs"):
                    costs[saving] = 100 * (1 - np.sum(costs[name]) / np.sum(mean(alone, name)))
            for rule in RULES if setting != alone else [""]:
                predicted = np.array([trial[rule or "MCompl"] for trial in trials[setting]])
                interval = bootstrap_interval(self.truth, predicted, self.metric, resamples=500)
                scores = pd.Series([self.score(self.truth, run) for run in predicted])
                rows.append(
                    setting._asdict()
                    | {"rule": rule, "spread": scores.std(), "predictions": predicted}
                    | {name: self.scale * value for name, value in interval._asdict().items()}
                    | costs
                )
        return pd.DataFrame(rows)


_COUNTS = ("evaluations", "pairs", "texts", "support_vectors", "training_evaluations")
_SAVINGS = {"saving": "evaluations", "pair_saving": "pairs", "text_saving": "texts"}


def _trial(task: Task, job: tuple[Setting, int]) -> dict[str, Any]:
    """Train and test once. The costs of testing are those of the last level."""
    train, test = np.split(np.arange(len(task.labels))[:, None], [task.train_size])
    cascade = task.cascade(*job)
    with count_costs() as training:
        cascade.fit(train, task.labels[: task.train_size])
    bills = np.zeros((len(cascade.levels), len(test), 2))
    visits = cascade.visits(test, bills)
    reached = np.zeros((len(test), len(cascade.levels_[-1])), bool)
    if len(visits) == len(cascade.levels):
        reached[visits[-1].rows] = ~np.isnan(visits[-1].scores)
    supports = [
        model.support_vectors_.rows if hasattr(model, "support_") else ()
        for model in cascade.levels_[-1]
    ]
    supports = [_first_part(rows) for rows in supports]
    return {name: cascade.classes_[winners(combine(visits, r))] for name, r in RULES.items()} | {
        "evaluations": bills[-1, :, 0],
        "pairs": distinct_pairs(supports, reached).sum(),
        "texts": reached.any(axis=1).sum(),
        "support_vectors": sum(map(len, supports)),
        "training_evaluations": training["kernel_evaluations"],
    }


def _first_part(rows: Any) -> Any:
    """Every part of a sum of stored kernels holds the same row numbers."""
    return _first_part(rows[0]) if isinstance(rows, tuple) and rows else rows


def pick(results: pd.DataFrame, setting: Setting, rule: str = "MCompl") -> pd.Series:
    """The row of `Task.run`'s table for one setting."""
    same = (results[list(Setting._fields)] == list(setting)).all(axis=1)
    return results[same & results.rule.isin([rule, ""])].iloc[0]
