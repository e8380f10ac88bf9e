"""Choosing levels, training sets and margins: the search that gives a frontier of plans."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stratlib._support.inputs import take
from stratlib._support.memory import repeated_fits
from stratlib._support.parallel import progress
from stratlib.cascade.folds import Folds, Sample
from stratlib.cascade.gates import Question
from stratlib.cascade.level import Level, Trained
from stratlib.cascade.plan import Plan, Replay, Version
from stratlib.cascade.routing import confidence

TRAIN_SHARES = (1.0, 0.5, 0.25)  # the largest first: the others reuse its work
ENOUGH_TO_VALIDATE = 6000  # costly levels are scored on no more held-out examples than this
MAX_LEVELS = 8  # the plans to search triple with each level

type Costs = Sequence[float] | str | None


@dataclass
class Search:
    """Trains versions of the levels on `rows` of the sample, which are in random order."""

    levels: list[Level]
    questions: list[Question]
    sample: Sample
    rows: np.ndarray
    folds: Folds
    train_on: str
    trained: dict[Version, list[Trained]] = field(default_factory=dict)
    _scores: dict[Version, np.ndarray] = field(default_factory=dict)
    _counted: dict[Version, tuple[Counter, int]] = field(default_factory=dict)
    _in_sample: np.ndarray | None = None

    @property
    def held_out(self) -> np.ndarray:
        """The rows on which plans are compared: all, or whole folds until there are enough."""
        tests = [self.rows[np.isin(self.rows, test)] for _, test in self.folds]
        return np.concatenate(tests)[:ENOUGH_TO_VALIDATE]

    def fit(self, version: Version) -> list[Trained]:
        """The version, trained for use: a model for each chain."""
        if version not in self.trained:
            level = self.levels[version[0]]
            self.trained[version] = [
                level.fit(self.sample, self._training_rows(version, question), question)
                for question in self.questions
            ]
        return self.trained[version]

    def replay(self, rule: str) -> Replay:
        """Cross-validate every version of every level."""
        learns_later = not all(level.frozen for level in self.levels[1:])
        shares = TRAIN_SHARES if learns_later and self.train_on != "all" else (1.0,)
        held_out, scores = self.held_out, {}
        for level in progress(range(len(self.levels)), "levels"):
            with repeated_fits():
                for version in [(level, share) for share in (shares if level else [1.0])]:
                    self.fit(version)  # before its folds, which then find its kernel values
                    scores[version] = self._cross_validated(version)[held_out]
        return Replay(scores, self.sample.y[held_out], self.questions, rule)

    def replay_on(self, rows: np.ndarray, versions: list[Version], rule: str) -> Replay:
        """Score trained versions on rows that none has seen."""
        scores = {version: self._score(version, rows) for version in versions}
        return Replay(scores, self.sample.y[rows], self.questions, rule)

    def costs(self, given: Costs) -> dict[Version, float]:
        """The cost of an example at each version, from the work counted on the folds."""
        costs: dict[Version, float] = {}
        for (level, share), (counted, examples) in self._counted.items():
            if isinstance(given, str):
                # The trifle makes a level that evaluates no kernel still worth skipping.
                costs[level, share] = 1e-3 + counted["kernel_values"] / examples
            else:
                before = costs.get((level - 1, 1.0), 0)
                costs[level, share] = self.levels[level].cost(counted, examples, before)
        if given is None or isinstance(given, str):
            return costs
        return {
            (level, share): given[level] * cost / costs[level, 1.0]
            for (level, share), cost in costs.items()
        }

    def _score(self, version: Version, rows: np.ndarray) -> np.ndarray:
        level, X = self.levels[version[0]], take(self.sample.X, rows)
        chains = zip(self.fit(version), self.questions, strict=True)
        return np.hstack([level.score(trained, X, question) for trained, question in chains])

    def _cross_validated(self, version: Version) -> np.ndarray:
        """Scores with a row for every example. Only the first level fills them all."""
        if version not in self._scores:
            wanted = self.held_out if version[0] else self.rows
            folds = [(train, test[np.isin(test, wanted)]) for train, test in self.folds]
            folds = [(train, test) for train, test in folds if len(test)]
            level, columns, counted = self.levels[version[0]], [], Counter[str]()
            for question in self.questions:
                rows = self._training_rows(version, question)
                scores, costs = level.cross_validate(self.sample, rows, folds, question)
                columns.append(scores)
                counted.update(costs)
            self._scores[version] = np.hstack(columns)
            self._counted[version] = counted, len(wanted)
        return self._scores[version]

    def _training_rows(self, version: Version, question: Question) -> np.ndarray:
        """The rows that the first level is least sure of or, for a share of 1, any that fit.

        Two of each class always stay, so that any level can serve without those before it.
        """
        number, share = version
        capacity, y = self.levels[number].capacity, self.sample.y[self.rows]
        count, sureness = min(len(y), capacity), np.zeros(len(y))
        if share < 1:
            # Where memory is short, the half fills it and the quarter fills half of it.
            count = min(share * len(y), min(2 * share, 1) * capacity)
            sureness = confidence(self._first_scores()[:, question.columns])
        essential = pd.Series(y).groupby(y).cumcount().to_numpy() < 2
        count = min(max(np.ceil(count), essential.sum()), capacity)
        chosen = np.lexsort((sureness, ~essential))[: int(count)]
        return np.sort(self.rows[chosen])  # as given, so the yardstick is the level fitted alone

    def _first_scores(self) -> np.ndarray:
        if self.train_on != "in_sample":
            return self._cross_validated((0, 1.0))[self.rows]
        if self._in_sample is None:
            self._in_sample = self._score((0, 1.0), self.rows)
        return self._in_sample


def versions_of(plans: list[Plan]) -> list[Version]:
    """The versions that any of the plans runs."""
    return sorted({plan.version(level) for plan in plans for level in plan.used()})
