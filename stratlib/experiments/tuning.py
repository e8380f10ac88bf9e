"""Choosing parameters as the paper does: by their mean score over random splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from stratlib._support.parallel import run_jobs
from stratlib.experiments.paper_task import Setting, Task
from stratlib.kernels import Kernel, StoredKernel

COSTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)


def climb[T](
    scores_of: Callable[[T], np.ndarray], ladder: Sequence[T], start: T
) -> tuple[T, dict[T, np.ndarray]]:
    """Step along a ladder of values until neither neighbour is better, so none ends on its edge.

    `scores_of` gives a value's score on each split. A step must gain more than the gain's standard
    error. Returns the value reached, and the scores of all that were tried.
    """
    tried: dict[T, np.ndarray] = {}
    place = ladder.index(start)
    while True:
        around = ladder[max(place - 1, 0) : place + 2]
        tried |= {value: scores_of(value) for value in around if value not in tried}
        best = max(around, key=lambda value: tried[value].mean())
        gains = tried[best] - tried[ladder[place]]
        if gains.mean() <= gains.std(ddof=1) / np.sqrt(len(gains)):
            return ladder[place], tried
        place = ladder.index(best)


@dataclass
class Tuner:
    """Chooses a task's kernels and costs on splits of its training rows, and logs each trial."""

    task: Task
    splits: int = 10
    seed: int = 0
    log: list[dict[str, object]] = field(default_factory=list)

    def validate(self, setting: Setting, C: float) -> np.ndarray:
        """The score on each split, 70% to train and 30% to test, with `C` at the last level."""
        labels = self.task.labels[: self.task.train_size]
        splitter = StratifiedShuffleSplit(self.splits, test_size=0.3, random_state=self.seed)
        costs = self.task.C.get(setting.learner, {}) | {setting.levels: C}
        # A mean over splits needs no more than the solvers' usual precision.
        shared = replace(self.task, C={setting.learner: costs}, tol=1e-3), setting
        jobs = list(enumerate(splitter.split(labels, labels)))
        return np.array(list(run_jobs(_validate, shared, jobs, "splits")))

    def choose_kernel[T](
        self,
        name: str,
        parameter: str,
        kernel_for: Callable[[T], Kernel],
        ladder: Sequence[T],
        start: T,
        examples: pd.DataFrame,
        judged_as: str,
        C: float,
    ) -> T:
        """Climb to the best parameter of the kernel `name`, judged by the SVM `judged_as`."""
        setting = Setting("svm", judged_as)

        def scores_of(value: T) -> np.ndarray:
            self.task.kernels[name] = StoredKernel.of(kernel_for(value), examples)
            return self.validate(setting, C)

        chosen, tried = climb(scores_of, ladder, start)
        self.task.kernels[name] = StoredKernel.of(kernel_for(chosen), examples)
        self._log(setting, parameter, chosen, tried)
        return chosen

    def choose_costs(self, settings: list[Setting]) -> dict[str, dict[str, float]]:
        """Tune each learner alone, then the last level of each cascade, shortest first."""
        for setting in sorted(settings, key=lambda setting: len(setting.names)):
            costs = self.task.C.setdefault(setting.learner, {})
            start = costs.get(setting.monolithic().levels, 1.0)
            chosen, tried = climb(partial(self.validate, setting), COSTS, start)
            costs[setting.levels] = chosen
            self._log(setting, "C", chosen, tried)
        return self.task.C

    def _log[T](
        self, setting: Setting, parameter: str, chosen: T, tried: dict[T, np.ndarray]
    ) -> None:
        self.log += [
            {"learner": setting.learner.upper(), "levels": setting.label, "parameter": parameter}
            | {"value": value, "chosen": value == chosen}
            | {"score": scores.mean(), "spread": scores.std(ddof=1)}
            for value, scores in tried.items()
        ]

    def choices(self) -> pd.DataFrame:
        """A row for each choice, with the range of values tried and its validation score."""
        rows = []
        searches = pd.DataFrame(self.log).groupby(["learner", "levels", "parameter"], sort=False)
        for (learner, levels, parameter), tried in searches:
            chosen = tried[tried.chosen].iloc[0]
            rows.append(
                {"Learner": learner, "Levels": levels, "Parameter": parameter}
                | {"Chosen": f"{chosen.value:g}"}
                | {"Tried": f"{tried.value.min():g} to {tried.value.max():g}"}
                | {"Score": chosen.score, "Spread": chosen.spread}
                | {"on_edge": chosen.value in (tried.value.min(), tried.value.max())}
            )
        table = pd.DataFrame(rows).sort_values("Learner", ascending=False, kind="stable")
        return table.set_index(["Learner", "Levels"])


def _validate(shared: tuple[Task, Setting], job: tuple[int, tuple]) -> float:
    (task, setting), (seed, split) = shared, job
    train, validation = map(np.sort, split)  # rows in order are faster to look up
    model = task.fit(setting, train, seed)
    return task.score(task.labels[validation], model.predict(validation[:, None]))
