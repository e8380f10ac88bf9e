"""The trade of score against cost, searched on stored out-of-fold scores."""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from stratlib.cascade.routing import Visit, combine, confidence, route
from stratlib.parallel import progress
from stratlib.scores import decisions, true_signs, winners


class Plan(NamedTuple):
    """One cascade. A margin of infinity skips its level; one of 0 makes its level the last."""

    train_share: float  # of the examples, least sure first, that levels after the first learn from
    margins: tuple[float, ...]

    def used(self) -> list[int]:
        margins = [*self.margins, 0]
        return [i for i in range(margins.index(0) + 1) if margins[i] < np.inf]

    def model(self, level: int) -> tuple[int, float]:
        """Which fitted version of a level it runs."""
        return level, self.train_share if level else 1.0


def plan_of(point: pd.Series) -> Plan:
    return Plan(float(point["train_share"]), tuple(point.filter(like="margin_").astype(float)))


def yardstick(levels: int) -> Plan:
    """The last level alone, trained on everything."""
    return Plan(1.0, (np.inf,) * (levels - 1))


class Replay(NamedTuple):
    """Every fitted version of every level, scored once on the same labelled examples."""

    scores: dict[tuple[int, float], np.ndarray]
    y: np.ndarray
    classes: np.ndarray
    gate: str
    rule: str

    def run(self, plan: Plan) -> tuple[np.ndarray, list[Visit]]:
        used, shape = plan.used(), next(iter(self.scores.values())).shape

        def score(step: int, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
            scores = self.scores[plan.model(used[step])]
            return scores if step == 0 else np.where(reach, scores[rows], np.nan)

        visits = route(score, shape, [plan.margins[i] for i in used[:-1]], self.gate)
        return combine(visits, self.rule), visits

    def correct(self, plan: Plan) -> np.ndarray:
        return (self.classes[winners(self.run(plan)[0])] == self.y).astype(float)

    def plans(self, levels: int, shares: list[float]) -> Iterator[Plan]:
        """Each choice of levels and training share, on a grid of margins."""
        for size in range(1, levels + 1):
            # More gates get fewer margins each, so that the search stays near 3,000 plans.
            steps = int(np.clip((3200 / 2**levels) ** (1 / max(size - 1, 1)), 2, 50))
            passed_on = np.linspace(0, 1, steps + 2)[1:-1] ** 1.5
            for used in combinations(range(levels), size):
                for share in shares if used != (0,) else [1.0]:
                    grids: list[Any] = [
                        [np.inf if i < used[-1] else 0.0] for i in range(levels - 1)
                    ]
                    for level in used[:-1]:
                        scores = self.scores[Plan(share, ()).model(level)]
                        least = confidence(scores, self.gate).min(axis=1)
                        grid = np.quantile(least, passed_on, method="lower")
                        grids[level] = np.unique(np.nextafter(grid, np.inf)).tolist()
                    yield from (Plan(share, margins) for margins in product(*grids))


class _Answers(ClassifierMixin, BaseEstimator):
    """Stored scores in the shape of a classifier, for a scorer to call. X is row numbers."""

    def __init__(self, scores: np.ndarray, classes: np.ndarray) -> None:
        self.scores, self.classes, self.classes_ = scores, classes, classes

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return decisions(np.nan_to_num(self.scores[X], nan=-1e9))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes[winners(self.scores[X])]


def _metric(y: np.ndarray, classes: np.ndarray, scoring: Any) -> Callable[..., float]:
    """A function of every example's scores, and of the rows that count."""
    if scoring in (None, "accuracy"):
        truth = np.searchsorted(classes, y)
        return lambda scores, rows: float((winners(scores) == truth)[rows].mean())
    scorer = get_scorer(scoring)
    # Scorers sort the labels at every call, which is slow on Python's own strings.
    y, classes = np.array(y.tolist()), np.array(classes.tolist())
    return lambda scores, rows: scorer(_Answers(scores, classes), rows, y[rows])


def check_scoring(scoring: Any, y: np.ndarray, classes: np.ndarray) -> None:
    """Try the scorer on perfect answers, so that a wrong one fails before the training."""
    try:
        float(_metric(y, classes, scoring)(true_signs(y, classes), np.arange(len(y))))
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"scoring={scoring!r} cannot score this cascade. Give a scorer's name or "
            f"make_scorer(metric), on labels or decision values but not probabilities: {error}"
        ) from error


def find_frontier(
    replay: Replay, costs: dict[tuple[int, float], float], scoring: Any
) -> pd.DataFrame:
    """The plans worth keeping, cheapest first, with the yardstick among them.

    A plan is kept if it beats every cheaper row in score, or disagrees with the yardstick less
    than half as often. The latter have the surer loss, which a tight tolerance needs.
    """
    levels = max(level for level, _ in costs) + 1
    metric, everyone = _metric(replay.y, replay.classes, scoring), np.arange(len(replay.y))
    reference, points = replay.run(yardstick(levels))[0], []
    plans = list(replay.plans(levels, sorted({share for _, share in costs})))
    reference_answers = winners(reference)
    for plan in progress(plans, "margins"):
        scores, visits = replay.run(plan)
        reach, cost = np.zeros(levels), 0.0
        for level, visit in zip(plan.used(), visits, strict=False):
            reach[level] = len(visit.rows) / len(everyone)
            cost += reach[level] * costs[plan.model(level)]
        disputed = float(np.mean(winners(scores) != reference_answers))
        points.append((cost, metric(scores, everyone), disputed, plan, reach))

    best, fewest, rows = -np.inf, np.inf, []
    # The standard error of a loss comes from leaving out each of these groups in turn.
    groups = min(len(everyone), 100 if scoring in (None, "accuracy") else 20)
    group = np.argsort(np.argsort(replay.y, kind="stable")) % groups
    samples = [everyone, *(everyone[group != left_out] for left_out in range(groups))]
    reference_scores = np.array([metric(reference, sample) for sample in samples])
    for cost, score, disputed, plan, reach in sorted(points, key=lambda p: (p[0], -p[1])):
        if score > best or disputed < fewest / 2 or plan == yardstick(levels):
            best, fewest, scores = max(best, score), min(fewest, disputed), replay.run(plan)[0]
            losses = reference_scores - [metric(scores, sample) for sample in samples]
            rows.append(
                {"cost": cost, "score": score, "loss": losses[0]}
                | {"loss_error": losses[1:].std() * np.sqrt(groups - 1)}
                | {"train_share": plan.train_share}
                | {f"margin_{i}": margin for i, margin in enumerate(plan.margins, 1)}
                | {f"reach_{i}": share for i, share in enumerate(reach, 1)}
                | {"yardstick": plan == yardstick(levels)}
            )
    return pd.DataFrame(rows)


def cheapest_within(frontier: pd.DataFrame, tolerance: float, spare: float = 2) -> int:
    """The best of many plans is lucky, so its loss must pass with standard errors to `spare`."""
    passes = frontier.loss + spare * frontier.loss_error <= tolerance
    return int((passes | frontier.yardstick).idxmax())
