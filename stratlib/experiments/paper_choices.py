"""The paper's main cascade under every combination of the choices that it leaves unstated."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from stratlib._support.parallel import run_jobs
from stratlib.experiments.paper import published
from stratlib.experiments.paper_levels import Bags
from stratlib.experiments.paper_task import Setting, Task, Trial
from stratlib.experiments.verdicts import NEGLIGIBLE, lead, verdict
from stratlib.kernels import Kernel, StoredKernel
from stratlib.text import tokenize

CASCADE = "*LIN > SPTK"
CLAIMED_SAVING, NEAR = 90, 3  # per cent
_SHARED = {
    "trees": ["spaCy's", "the authors'"],
    "bags": ["words", "the authors' lemmas"],
    "scaling": ["unit length", "binary"],
}
OPTIONS: dict[str, dict[str, list]] = {
    "svm": _SHARED
    | {"loss": ["hinge", "squared hinge"], "C": [0.3, 1.0, 3.0], "class_costs": ["seen", "none"]},
    "pa": _SHARED | {"C": [0.3, 3.0], "class_costs": ["seen", "training set", "none"]},
}
_TITLES = {name: name for name in _SHARED}
_TITLES |= {"loss": "loss function", "C": "C of the first level", "class_costs": "class costs"}


class Choice(NamedTuple):
    learner: str
    trees: str
    bags: str
    scaling: str
    C: float  # of the first level, for bags of unit length
    class_costs: str
    loss: str = "hinge"


def every_choice(options: dict[str, dict[str, list]]) -> list[Choice]:
    return [
        Choice(learner, **dict(zip(own, values, strict=True)))
        for learner, own in options.items()
        for values in product(*own.values())
    ]


@dataclass
class Choices:
    """The questions with each kind of tree and of bag. `base` lends its labels and tuned costs."""

    base: Task
    trees: dict[str, Kernel]
    bags: dict[tuple[str, str], Bags]

    @classmethod
    def of(
        cls,
        train: pd.DataFrame,
        test: pd.DataFrame,
        kernels: dict[str, Kernel],
        C: dict[str, dict[str, float]],
    ) -> Self:
        """`train` and `test` have the columns `text`, `label` and `bow`, the authors' bags."""
        both = pd.concat([train, test], ignore_index=True)
        words = [dict.fromkeys(tokenize(text.lower()), 1) for text in both.text]
        bags = {}
        for name, counts in {"words": words, "the authors' lemmas": list(both.bow)}.items():
            # A column that only test questions have keeps a weight of zero, so nothing leaks.
            binary = DictVectorizer().fit_transform(counts).sign()
            binary.indices, binary.indptr = binary.indices.astype("i4"), binary.indptr.astype("i4")
            bags[name, "binary"], bags[name, "unit length"] = Bags(binary), Bags(normalize(binary))
        base = Task(both.label.to_numpy(str), len(train), bags["words", "unit length"], {}, C)
        return cls(base, {name: StoredKernel.of(k, both) for name, k in kernels.items()}, bags)

    def task(self, choice: Choice) -> Task:
        bags = self.bags[choice.bags, choice.scaling]
        # Longer vectors act as a larger C would. Dividing it out keeps the two choices apart.
        mean_square = bags.matrix[: self.base.train_size].power(2).sum() / self.base.train_size
        first = {"*LIN": choice.C / mean_square}
        return replace(
            self.base,
            bags=bags,
            kernels={"SPTK": self.trees[choice.trees]},
            C={choice.learner: self.base.C[choice.learner] | first},
            loss=choice.loss.replace(" ", "_"),
            class_costs=choice.class_costs,
        )

    def run(self, choices: list[Choice], shuffles: int = 3, seed: int = 0) -> pd.DataFrame:
        """A row for each choice: the paper's four figures, then the loss near 90% saved.

        `low` and `high` bound that loss, and `verdict` is on its being negligible. A choice is
        `near` if some margin brought it close enough to 90%.
        """
        seeds = {"svm": [seed], "pa": [seed + shuffle for shuffle in range(shuffles)]}
        alone: dict[tuple, list[Trial]] = {}
        jobs = []
        for choice in choices:
            key = choice.learner, choice.trees, choice.class_costs
            if key not in alone:
                setting = Setting(choice.learner, "SPTK")
                alone[key] = _trials(self.task(choice), setting, seeds[choice.learner])
            jobs.append((choice, alone[key], seeds[choice.learner]))
        return pd.DataFrame(run_jobs(_measure, self, jobs, "choices"))


def _trials(task: Task, setting: Setting, seeds: list[int]) -> list[Trial]:
    return [task.trial(setting, seed, ["MCompl"]) for seed in seeds]


def _predictions(trials: list[Trial]) -> np.ndarray:
    return np.array([run for trial in trials for run in trial.predictions.values()])


def _measure(choices: Choices, job: tuple[Choice, list[Trial], list[int]]) -> dict[str, object]:
    choice, alone, seeds = job
    task = choices.task(choice)

    def accuracy(trials: list[Trial]) -> float:
        return float(np.mean([task.score(task.truth, run) for run in _predictions(trials)]))

    def saving(trials: list[Trial]) -> float:
        spent, all_of_it = (sum(t.evaluations.sum() for t in side) for side in (trials, alone))
        return 100 * (1 - spent / all_of_it)

    # The saving falls as the margin grows, so bisect, from m = 1. No test label is read for this.
    tried: dict[float, list[Trial]] = {}
    narrow, wide = 0.0, 2.0
    for _ in range(7):
        margin = (narrow + wide) / 2
        tried[margin] = _trials(task, Setting(choice.learner, CASCADE, margin), seeds)
        surplus = saving(tried[margin]) - CLAIMED_SAVING
        if abs(surplus) <= NEAR / 2:
            break
        narrow, wide = (margin, wide) if surplus > 0 else (narrow, margin)
    margin = min(tried, key=lambda margin: abs(saving(tried[margin]) - CLAIMED_SAVING))
    loss = lead(task, _predictions(alone), _predictions(tried[margin]))
    return choice._asdict() | {
        "linear": accuracy(_trials(task, Setting(choice.learner, "*LIN"), seeds)),
        "kernel": accuracy(alone),
        "cascade": accuracy(tried[1.0]),
        "saving": saving(tried[1.0]),
        "margin": margin,
        "margin_saving": saving(tried[margin]),
        "near": abs(saving(tried[margin]) - CLAIMED_SAVING) <= NEAR,
        "lost": loss.score,
        "low": loss.low,
        "high": loss.high,
        "verdict": verdict(loss, "below", 100 * NEGLIGIBLE),
    }


def published_figures(learner: str) -> pd.Series:
    """The paper's `linear`, `kernel`, `cascade` and `saving`, from its Table 1."""
    cells = published(1).query("learner == @learner and rule in ('', 'MCompl')").set_index("levels")
    scores = cells.score[["*LIN", "SPTK", CASCADE]].set_axis(["linear", "kernel", "cascade"])
    return pd.concat([scores, pd.Series({"saving": cells.saving_percent[CASCADE]})])


def closest(results: pd.DataFrame, learner: str) -> pd.Series:
    """The choice nearest the published figures; five points of saving count as one of accuracy."""
    target = published_figures(learner)
    gaps = results.loc[results.learner == learner, target.index] - target
    gaps["saving"] /= 5
    return results.loc[(gaps**2).sum(axis=1).idxmin()]


def in_words(choice: pd.Series) -> str:
    options = (f"{_TITLES[name]}: **{choice[name]}**" for name in OPTIONS[choice.learner])
    return "; ".join(options)


def ranges(results: pd.DataFrame, learner: str) -> pd.DataFrame:
    """The published figures and the loss near 90% saved, beside their range over the choices."""
    paper = published_figures(learner)
    own = results.assign(lost=results.lost.where(results.near))
    figures = own.loc[own.learner == learner, [*paper.index, "lost"]]
    columns = {"Published": paper, "Lowest": figures.min(), "Median": figures.median()}
    columns |= {"Highest": figures.max(), "Closest": closest(own, learner)[figures.columns]}
    return pd.DataFrame(columns, figures.columns).astype(float)


def effects(results: pd.DataFrame, learner: str) -> pd.DataFrame:
    """Each option's mean loss near 90% saved, and the share of variance its choice explains."""
    own = results[(results.learner == learner) & results.near]
    rows = {}
    for choice in OPTIONS[learner]:
        losses = own.groupby(choice, sort=False).lost
        means = "; ".join(f"{option}: {lost:.1f}" for option, lost in losses.mean().items())
        rows[_TITLES[choice]] = means, 100 * losses.transform("mean").var() / own.lost.var()
    table = pd.DataFrame(rows.values(), list(rows), ["Mean points lost", "Explains (%)"])
    return table.rename_axis("Choice").sort_values("Explains (%)", ascending=False)


def tally(results: pd.DataFrame) -> pd.DataFrame:
    """By learner, how the choices near 90% saved fare by our verdict and by the paper's test."""
    counts = {"Readings": results.near}
    for word in ("holds", "not shown", "fails"):
        counts[word.capitalize()] = results.near & (results.verdict == word)
    counts["Loss not significant"] = results.near & (results.low <= 0)
    learners = results.learner.str.upper().rename("Learner")
    return pd.DataFrame(counts).groupby(learners, sort=False).sum()
