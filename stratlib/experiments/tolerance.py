"""How often the default cascade breaks its tolerance on awkward training sets."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from stratlib import KernelSVC, StratifiedClassifier
from stratlib._support.parallel import progress
from stratlib._support.types import Matrix
from stratlib.experiments.gates import last_level_alone
from stratlib.kernels import Kernel, StoredKernel
from stratlib.report import proportion_interval
from stratlib.text import BagOfWords

ENDINGS = ("", " Thanks", " Please")


class Kind(NamedTuple):
    """How a training set is drawn."""

    distinct: int
    endings: tuple[int, ...]  # each text appears once with each of these
    grouped: bool = False


KINDS = {
    "40 texts": Kind(40, (0,)),
    "150 texts": Kind(150, (0,)),
    "1,200 texts": Kind(1200, (0,)),
    "400 texts, each three times": Kind(400, (0, 0, 0)),
    "400 groups of three": Kind(400, (0, 1, 2), grouped=True),
    "The same, groups not given": Kind(400, (0, 1, 2)),
}


@dataclass
class World:
    """Texts whose bags and kernel values are computed once. An example is a row number.

    The rows are the `pool` of texts with each ending in turn, and then the fresh texts.
    """

    bags: Matrix
    kernel: StoredKernel
    labels: np.ndarray
    pool: int

    @classmethod
    def of(cls, examples: pd.DataFrame, kernel: Kernel, pool: int) -> Self:
        """Train on the first `pool` examples, and measure on the others."""
        first = examples[:pool]
        copies = [first.assign(text=first.text + ending) for ending in ENDINGS]
        rows = pd.concat([*copies, examples[pool:]])
        bags = BagOfWords().fit_transform(rows.text)  # no value depends on the vocabulary
        return cls(bags, StoredKernel.of(kernel, rows.text), rows.label.to_numpy(str), pool)

    def trial(self, kind: Kind, seed: int) -> tuple[float, float]:
        """One fit's loss on the fresh texts, and the share of them that its first level answers."""
        drawn = np.random.default_rng(seed).permutation(self.pool)[: kind.distinct]
        rows = np.concatenate([drawn + ending * self.pool for ending in kind.endings])
        words = FunctionTransformer(lambda numbers: self.bags[numbers])
        levels = [make_pipeline(words, LinearSVC()), KernelSVC(self.kernel, C=10)]
        cascade = StratifiedClassifier(levels, costs=[1, 100], random_state=seed)
        cascade.fit(rows, self.labels[rows], groups=rows % self.pool if kind.grouped else None)
        fresh = np.arange(len(ENDINGS) * self.pool, len(self.labels))
        trace, truth = cascade.trace(fresh), self.labels[fresh]
        loss = last_level_alone(cascade).score(fresh, truth) - np.mean(trace.prediction == truth)
        return float(loss), float(np.mean(trace.level == 1))

    def trials(self, kinds: dict[str, Kind], fits: int, seed: int = 0) -> pd.DataFrame:
        """`fits` trials of each kind."""
        jobs = [(name, own) for name in kinds for own in range(seed, seed + fits)]
        rows = [(name, *self.trial(kinds[name], own)) for name, own in progress(jobs, "fits")]
        return pd.DataFrame(rows, columns=["kind", "loss", "cheap"])


def summarize(trials: pd.DataFrame, tolerance: float = 0.01) -> pd.DataFrame:
    """For each kind of training set: how often the loss passed the tolerance, and the saving."""
    rows = {}
    for kind, own in trials.groupby("kind", sort=False):
        broken = proportion_interval(int((own.loss > tolerance).sum()), len(own))
        rows[kind] = {
            "Fits past the tolerance": broken.score,
            "At most (95%)": broken.high,
            "Mean loss (points)": 100 * own.loss.mean(),
            "Worst loss (points)": 100 * own.loss.max(),
            "Answered by words": own.cheap.mean(),
        }
    return pd.DataFrame(rows).T.rename_axis("Training set")
