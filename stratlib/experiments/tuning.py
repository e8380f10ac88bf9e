"""Choosing parameters as the paper does: by their mean score over random splits."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from stratlib.experiments.paper_task import Setting, Task
from stratlib.parallel import run_jobs


def _validate(shared: tuple[Task, Setting], job: tuple[int, tuple]) -> float:
    (task, setting), (seed, (train, validation)) = shared, job
    if setting.levels == "*LIN" or ">" in setting.levels:
        model = task.cascade(setting, seed)
    else:  # the same model as a cascade of one level, with one Gram matrix for all classes
        model = task.level(*setting[:2], task.C[setting.learner][setting.levels], seed)
    model.fit(train[:, None], task.labels[train])
    return task.score(task.labels[validation], model.predict(validation[:, None]))


def try_costs(
    task: Task, setting: Setting, name: str, costs: Iterable[float], splits: int = 10, seed: int = 0
) -> pd.DataFrame:
    """The setting's validation score for each value of the cost `name`. No test row is read."""
    labels = task.labels[: task.train_size]
    splitter = StratifiedShuffleSplit(splits, test_size=0.3, random_state=seed)
    jobs = list(enumerate(splitter.split(labels, labels)))
    rows: list[dict[str, Any]] = []
    for C in costs:
        known = task.C.get(setting.learner, {}) | {name: C}
        # A last level that has no cost of its own yet borrows the one that it has alone.
        known.setdefault(setting.levels, known.get(setting.monolithic().levels, C))
        shared = replace(task, C={setting.learner: known}), setting
        scores = list(run_jobs(_validate, shared, jobs, "splits"))
        rows.append(
            {"learner": setting.learner, "levels": name, "C": C}
            | {"score": np.mean(scores), "spread": np.std(scores, ddof=1)}
        )
    return pd.DataFrame(rows)
