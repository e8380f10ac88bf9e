"""The trade of score against cost, searched on stored out-of-fold scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratlib._support.parallel import progress
from stratlib._support.related import deal_folds
from stratlib._support.score_matrix import winners
from stratlib.cascade.plan import Plan, Replay, Version
from stratlib.cascade.scoring import Metric

_JACKKNIFE_PARTS = 40


class _Point(NamedTuple):
    cost: float
    score: float
    disputed: float  # the share of the answers that differ from the yardstick's
    plan: Plan
    reach: np.ndarray


def find_frontier(
    replay: Replay,
    costs: dict[Version, float],
    metric: Metric,
    units: np.ndarray,
    independent: float,
) -> pd.DataFrame:
    """The plans worth keeping, cheapest first, with the yardstick among them.

    A plan is kept if it beats every cheaper row in score, or disagrees with the yardstick less
    than half as often. The latter have the surer loss, which a tight tolerance needs.
    Examples of one of the `units` are related, and all are worth `independent` unrelated ones.
    """
    levels = 1 + max(level for level, _ in costs)
    yardstick, everyone = Plan.yardstick(levels), np.arange(len(replay.y))
    reference = replay.run(yardstick)[0]
    reference_answers, points = winners(reference), []
    for plan in progress(list(replay.plans()), "margins"):
        scores, visits = replay.run(plan)
        reach = np.zeros(levels)
        for level in plan.used():
            reach[level] = len(visits[level].rows) / len(everyone) if level < len(visits) else 0
        cost = sum(reach[level] * costs[plan.version(level)] for level in plan.used())
        disputed = float(np.mean(winners(scores) != reference_answers))
        points.append(_Point(cost, metric(scores, everyone), disputed, plan, reach))

    jackknife = _Jackknife(metric, replay.y, units, independent, reference)
    best, fewest, rows = -np.inf, np.inf, []
    for point in sorted(
        points, key=lambda point: (point.cost, -point.score, -point.plan.train_share)
    ):
        is_yardstick = point.plan == yardstick
        if point.score > best or point.disputed < fewest / 2 or is_yardstick:
            best, fewest = max(best, point.score), min(fewest, point.disputed)
            loss, error = (0.0, 0.0) if is_yardstick else jackknife.loss(replay.run(point.plan)[0])
            rows.append(
                {"cost": point.cost, "score": point.score, "loss": loss, "loss_error": error}
                | {"train_share": point.plan.train_share}
                | {f"margin_{gate}": margin for gate, margin in enumerate(point.plan.margins, 1)}
                | {f"reach_{level}": share for level, share in enumerate(point.reach, 1)}
                | {"yardstick": is_yardstick}
            )
    return pd.DataFrame(rows)


class _Jackknife:
    """A loss against the reference, with a standard error from leaving out each part in turn."""

    def __init__(
        self,
        metric: Metric,
        y: np.ndarray,
        units: np.ndarray,
        independent: float,
        reference: np.ndarray,
    ) -> None:
        self.metric = metric
        part = deal_folds(y, units, _JACKKNIFE_PARTS, 0)
        self.samples = [np.flatnonzero(part != number) for number in (-1, *np.unique(part))]
        if not part.any():
            self.samples = self.samples[:1] * 2
        self.reference = self._scores(reference)
        # Seeing no disagreement in n independent examples leaves room for a rate of 3 / n.
        self.least_error = 1.5 / independent

    def _scores(self, scores: np.ndarray) -> np.ndarray:
        return np.array([self.metric(scores, sample) for sample in self.samples])

    def loss(self, scores: np.ndarray) -> tuple[float, float]:
        whole, *parts = self.reference - self._scores(scores)
        error = np.std(parts) * np.sqrt(len(parts) - 1)
        return whole, np.hypot(error, self.least_error)


def cheapest_within(frontier: pd.DataFrame, tolerance: float, spare: float = 2) -> int:
    """The best of many plans is lucky, so its loss must pass with standard errors to `spare`."""
    passes = frontier.loss + spare * frontier.loss_error <= tolerance
    return int((passes | frontier.yardstick).idxmax())
