"""Choosing levels, training sets and margins from a tolerance."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stratlib.cascade.frontier import Replay, check_scoring, find_frontier, plan_of, yardstick
from stratlib.cascade.guarantee import certify
from stratlib.cascade.levels import Examples, Folds, final_step
from stratlib.cascade.routing import confidence, count_chains
from stratlib.parallel import progress
from stratlib.scores import score_columns

TRAIN_SHARES = (0.25, 0.5, 1.0)
ENOUGH_TO_VALIDATE = 6000  # costly levels are scored on no more held-out examples than this
MAX_LEVELS = 8  # the plans to search triple with each level
COUNTS = ("kernel_evaluations", "texts_parsed", "texts_encoded")

Version = tuple[int, float]  # a level, and the share of the examples that it learns from


class Search(NamedTuple):
    """The cascade's settings that the search reads."""

    levels: list
    gate: str
    rule: str
    train_on: str
    scoring: Any
    costs: Any

    def _everywhere(self, data: Examples, rows: np.ndarray) -> np.ndarray:
        chains = count_chains(score_columns(data.classes), self.gate)
        return np.ones((len(rows), chains), bool)

    def run(
        self, data: Examples, rows: np.ndarray, folds: Folds
    ) -> tuple[pd.DataFrame, dict[Version, list], Replay]:
        """The frontier, the fitted levels that its points need, and the scores behind it.

        `rows` are the training examples, in random order.
        """
        if len(self.levels) > MAX_LEVELS:
            raise ValueError(f"margins='auto' takes {MAX_LEVELS} levels, got {len(self.levels)}")
        check_scoring(self.scoring, data.y[rows], data.classes)
        training = {(0, 1.0): self._training_set(data, 0, 1.0, rows, None)}
        first, counted = data.cross_validate(self.levels[0], *training[0, 1.0], folds, True)
        models = {(0, 1.0): data.fit(self.levels[0], *training[0, 1.0])}
        routing = first[rows]
        if self.train_on == "in_sample":
            routing = data.score(models[0, 1.0], rows, self._everywhere(data, rows))
        shares = (1.0,) if self.train_on == "all" else TRAIN_SHARES
        versions = [(level, share) for level in range(1, len(self.levels)) for share in shares]

        held_out = np.empty(0, int)
        few_folds: Folds = []
        for train, test in folds:
            test = rows[np.isin(rows, test)][: ENOUGH_TO_VALIDATE - len(held_out)]
            if len(test):
                held_out, few_folds = np.append(held_out, test), [*few_folds, (train, test)]
        scores, counts = {(0, 1.0): first[held_out]}, {(0, 1.0): (counted, len(rows))}
        for level, share in progress(versions, "levels"):
            training[level, share] = own = self._training_set(data, level, share, rows, routing)
            found, counted = data.cross_validate(self.levels[level], *own, few_folds, True)
            scores[level, share], counts[level, share] = found[held_out], (counted, len(held_out))

        replay = Replay(scores, data.y[held_out], data.classes, self.gate, self.rule)
        frontier = find_frontier(replay, self._costs(counts), self.scoring)
        plans = [plan_of(point) for _, point in frontier.iterrows()]
        needed = {plan.model(level) for plan in plans for level in plan.used()} - set(models)
        for version in progress(sorted(needed), "final levels"):
            models[version] = data.fit(self.levels[version[0]], *training[version])
        return frontier, models, replay

    def _training_set(
        self, data: Examples, level: int, share: float, rows: np.ndarray, routing: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first level's least sure examples, among as many as this level's memory allows.

        Two of each class always stay, so that any level can serve without those before it.
        """
        essential = pd.Series(data.y[rows]).groupby(data.y[rows]).cumcount().to_numpy() < 2
        limit = min(getattr(final_step(self.levels[level]), "max_examples", np.inf), len(rows))
        pool = np.argsort(~essential, kind="stable")[: int(limit)]
        reach = self._everywhere(data, pool)
        if share < 1:
            sureness = confidence(routing[pool], self.gate)
            reach = (sureness <= np.quantile(sureness, share, axis=0)) | essential[pool, None]
        order = np.argsort(rows[pool])  # as given, so the yardstick is the level fitted alone
        return rows[pool][order], reach[order]

    def _costs(self, counts: dict[Version, tuple[Counter, int]]) -> dict[Version, float]:
        """The cost of an example at each version of each level, from the work counted."""
        if isinstance(self.costs, str):
            # The trifle makes a level that evaluates no kernel still worth skipping.
            return {v: 1e-3 + counted[self.costs] / size for v, (counted, size) in counts.items()}
        costs: dict[Version, float] = {}
        for (level, share), (counted, examples) in counts.items():
            cost = 0.1 + counted["work"] / examples
            # By key, not by amount: a text already parsed or encoded in this call counts as 0.
            if level and counted.keys().isdisjoint(COUNTS):  # all we know is that it comes later
                cost = max(cost, 10 * costs[level - 1, 1.0])
            costs[level, share] = cost
        if self.costs is None:
            return costs
        return {(i, share): self.costs[i] * c / costs[i, 1.0] for (i, share), c in costs.items()}

    def certified(
        self,
        data: Examples,
        rows: np.ndarray,
        found: tuple[pd.DataFrame, dict[Version, list], Replay],
        tolerance: float,
        level_of_confidence: float,
    ) -> np.ndarray:
        """Which points of the frontier keep the tolerance on `rows`, which nothing has seen."""
        frontier, models, ordering = found
        reach = self._everywhere(data, rows)
        scores = {version: data.score(fitted, rows, reach) for version, fitted in models.items()}
        testing = ordering._replace(scores=scores, y=data.y[rows])
        # A point that costs more than the yardstick is no saving, and not worth a test.
        cheaper = int(frontier.yardstick.idxmax())
        plans = [plan_of(point) for _, point in frontier[:cheaper].iterrows()]
        passed = frontier.yardstick.to_numpy(copy=True)
        if plans:
            losses = [
                replay.correct(yardstick(len(self.levels))) - [replay.correct(p) for p in plans]
                for replay in (ordering, testing)
            ]
            passed[:cheaper] = certify(losses[0], losses[1], tolerance, level_of_confidence)
        return passed
