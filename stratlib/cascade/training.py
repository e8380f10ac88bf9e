"""Training: the paper's Algorithms 2 and 3, and the versions of a level that a plan needs."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stratlib._support.costs import counting, spend
from stratlib._support.inputs import take
from stratlib._support.related import Folds
from stratlib._support.score_matrix import score_columns
from stratlib.cascade.gates import Gate, behind
from stratlib.cascade.level import Level, Trained, side_by_side
from stratlib.cascade.plan import Plan, Version
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.routing import route
from stratlib.cascade.sample import Sample, Splitter
from stratlib.cascade.wrappers import learns_by_class, vectorising_work

# An SVM scores its free support vectors 1 only to within its solver's tolerance. At a margin of
# 1, rounding would decide which of them go on. With this much more, they all do.
TIE = 0.005


@dataclass
class Trainer:
    """Fits the levels on `rows` of the sample, for any number of margins and plans.

    No level depends on those after it, so nothing is fitted or scored twice on the same rows.
    """

    levels: list[list[Level]]  # each in its `parts`
    gate: Gate
    sample: Sample
    rows: np.ndarray
    train_on: str
    cv: Splitter = 5
    seed: int = 0
    seen: int | None = None  # with partial_fit, the examples of the stream before these
    _done: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def folds(self) -> Folds:
        return self.sample.folds(self.cv, self.rows, self.seed)

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The rows in random order, with related ones together."""
        rows = self.sample.shuffled(self.seed)
        return rows[np.isin(rows, self.rows)]

    @property
    def classes(self) -> np.ndarray:
        return self.levels[0][0].classes

    def train(
        self, margins: np.ndarray, share: float | None = None, so_far: list | None = None
    ) -> list[list[Trained]]:
        """The parts of each level, trained on what reaches it or else on a plan's `share`.

        A stream goes on from the levels that were trained `so_far`.
        """
        trained = so_far or [[part.untrained() for part in parts] for parts in self.levels]
        versions = self.versions(Plan(share or 1.0, tuple(margins)))
        if share and self.train_on != "online":
            for version in versions:
                trained[version[0]] = self.fit(version)
            return trained
        count = len(self.rows)
        if self.train_on == "online" and self.seen is None:
            count *= len(self._passes)

        def train_level(level: int, places: np.ndarray, asked: np.ndarray) -> np.ndarray:
            gates = level < len(margins) and margins[level] > self.gate.end

            def train_part(number: int, own: np.ndarray) -> np.ndarray:
                part = self.levels[level][number]
                if self.seen is not None:
                    return part.learn(trained[level][number], self.sample, places[own], self.seen)
                trained[level][number], scores = self._train(part, places[own], gates)
                return scores

            return side_by_side(self.levels[level], asked, train_part)

        shape = count, score_columns(self.classes)
        tie = TIE * (margins > self.gate.end) if self.train_on == "in_sample" else 0
        route(train_level, shape, margins + tie, self.gate)
        if np.inf in margins[:1] and (0, 1.0) in versions:
            train_level(0, np.arange(count), np.ones(shape, bool))
        return trained

    def _train(self, part: Level, places: np.ndarray, gates: bool) -> tuple:
        """One part, trained on the rows that reach it; and the scores that say which go on."""
        if self.train_on == "online":
            return self._once(self._stream, part, places)
        rows = self.rows[places]
        if not gates or self.train_on == "all":
            return self._once(self._fit, part, rows), np.nan  # without a score, all go on
        if self.train_on == "in_sample":
            return self._once(self._fit, part, rows), self._once(self._score_own, part, rows)
        with part.reusing():
            trained = self._once(self._fit, part, rows)
            return trained, self._cross_validate(part, rows, rows)[0][rows]

    def _once(self, work: Callable, part: Level, *arguments: Any) -> Any:
        contents = [each.tobytes() if hasattr(each, "tobytes") else each for each in arguments]
        key = work.__name__, part.name, part.target, *contents
        if key not in self._done:
            self._done[key] = work(part, *arguments)
        return self._done[key]

    def _fit(self, part: Level, rows: np.ndarray, *learns_from: np.ndarray) -> Trained:
        return part.fit(self.sample, rows, *learns_from)

    def _score_own(self, part: Level, rows: np.ndarray) -> np.ndarray:
        return part.score(self._once(self._fit, part, rows), take(self.sample.X, rows))

    def _cross_validate(
        self,
        part: Level,
        rows: np.ndarray,
        wanted: np.ndarray,
        *learns_from: np.ndarray,
        folds: int | None = None,
    ) -> tuple[np.ndarray, Counter]:
        """Held-out scores of the `wanted` rows, NaN for the sample's others, and their work."""
        scores = np.full((len(self.sample.y), score_columns(part.answers)), np.nan)
        total = Counter[str]()
        for train, test in [(rows, wanted)] if part.frozen else self.folds[:folds]:
            if len(test := test[np.isin(test, wanted)]):
                own = rows[np.isin(rows, train)]
                scores[test], costs = self._once(self._hold_out, part, own, test, *learns_from)
                total.update(costs)
        return scores, total

    def _hold_out(
        self, part: Level, train: np.ndarray, test: np.ndarray, *learns_from: np.ndarray
    ) -> tuple:
        trained, X = part.fit(self.sample, train, *learns_from), take(self.sample.X, test)
        with counting() as costs:
            scores = part.score(trained, X)
            spend(work=vectorising_work(part.estimator, X))
        costs["examples"] = 0 if part.target else len(test)  # every part sees the same ones
        return scores, costs

    @cached_property
    def _passes(self) -> list[np.ndarray]:
        """The order of the stream: that of the first level's own passes, or else shuffled."""
        shuffle = np.random.default_rng(self.seed).permutation
        passes = getattr(self.levels[0][0].estimator, "passes", lambda count: [shuffle(count)])
        return [self.rows[order] for order in passes(len(self.rows))]

    def _stream(self, part: Level, places: np.ndarray) -> tuple[Trained, np.ndarray]:
        trained, (epoch, step) = part.untrained(), np.divmod(places, len(self.rows))
        passes = [rows[step[epoch == number]] for number, rows in enumerate(self._passes)]
        return trained, np.vstack([part.learn(trained, self.sample, rows) for rows in passes])

    def versions(self, plan: Plan) -> list[Version]:
        """The versions of the levels that the plan may run."""
        levels = [parts[0] for parts in self.levels]
        return [plan.version(level) for level in levels_that_run(plan, levels, self.gate)]

    def fit(self, version: Version) -> list[Trained]:
        """The parts of a level, trained on a share of the examples."""
        parts = self.levels[version[0]]
        shares = [self._once(self._share, part, version[1]) for part in parts]
        return [self._once(self._fit, part, *own) for part, own in zip(parts, shares, strict=True)]

    def cross_validate(
        self, version: Version, wanted: np.ndarray, folds: int | None = None
    ) -> tuple[np.ndarray, Counter]:
        """The version's held-out scores, as from `_cross_validate`, on all or the first folds."""
        columns, total = [], Counter[str]()
        for part in self.levels[version[0]]:
            rows, *learns_from = self._once(self._share, part, version[1])
            scores, costs = self._cross_validate(part, rows, wanted, *learns_from, folds=folds)
            columns.append(scores)
            total.update(costs)
        return np.hstack(columns), total

    def score(self, level: int, trained: list[Trained], X: Any) -> np.ndarray:
        """All of a level's scores for new examples."""
        parts = zip(self.levels[level], trained, strict=True)
        return np.hstack([part.score(own, X) for part, own in parts])

    def _share(self, part: Level, share: float) -> list[np.ndarray]:
        """The rows that the first level is least sure of or, for a share of 1, any that fit.

        Two of each class always stay, so that any level can serve without those before it. Under
        the contenders a machine is also told which of the rows each class learns from.
        """
        rows, y = self.shuffled, self.sample.y[self.shuffled]
        count, confidence = min(len(y), part.capacity), np.zeros(len(y))
        by_class = self.gate.kind == "contenders" and len(self.classes) > 2
        by_class = by_class and share < 1 and learns_by_class(part.estimator)
        if share < 1:
            confidence = self.gate.confidence(self._first_scores[rows, part.columns])
        if share < 1 and not by_class:
            # Where memory is short, the half fills it and the quarter fills half of it.
            count = min(share * len(y), min(2 * share, 1) * part.capacity)
        essential = pd.Series(y).groupby(y).cumcount().to_numpy() < 2
        count = min(max(np.ceil(count), essential.sum()), part.capacity)
        # In the given order, so that the yardstick is the level fitted alone.
        rows = np.sort(rows[np.lexsort((confidence, ~essential))[: int(count)]])
        return [rows, self._rivals(rows, share / 2)] if by_class else [rows]

    def _rivals(self, rows: np.ndarray, share: float) -> np.ndarray:
        """For each class: its own examples, and the `share` in which it came nearest the lead."""
        own = self.sample.y[:, None] == self.classes
        distances = np.where(own, np.inf, np.nan_to_num(behind(self._first_scores)))
        return own | (distances <= np.quantile(distances[rows], share, axis=0, method="lower"))

    @cached_property
    def _first_scores(self) -> np.ndarray:
        """The first level's scores, with a row for each example of the sample."""
        if self.train_on != "in_sample":
            return self.cross_validate((0, 1.0), self.rows)[0]
        return self.score(0, self.fit((0, 1.0)), self.sample.X)


def levels_that_run(plan: Plan, levels: list[Level], gate: Gate) -> list[int]:
    """Those that the plan uses; and the first, if a pretrained model might give no answer."""
    used = plan.used(gate.end)
    stands_by = isinstance(levels[used[0]].estimator, Pretrained)
    return sorted({0, *used}) if stands_by else used
