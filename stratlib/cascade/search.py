"""The search for margins: the trade of score against cost, on stored out-of-fold scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratlib._support.parallel import progress
from stratlib._support.score_matrix import winners
from stratlib.cascade.plan import Plan, Replay, Version
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.scoring import Metric
from stratlib.cascade.training import Trainer
from stratlib.cascade.wrappers import is_linear
from stratlib.scores.intervals import Jackknife

TRAIN_SHARES = (1.0, 0.5, 0.25)  # the largest first: the others reuse its work
ENOUGH_TO_VALIDATE = 6000  # costly levels are scored on no more held-out examples than this

type Costs = Sequence[float] | str | None
# (a version, the scores that it is asked for) -> their cost
type Bill = Callable[[Version, np.ndarray], float]


def compared_rows(trainer: Trainer) -> np.ndarray:
    """The rows on which plans are compared: all of them, or enough."""
    rows = trainer.shuffled
    tests = [rows[np.isin(rows, test)] for _, test in trainer.folds]
    if isinstance(trainer.cv, Integral):  # each fold is a random draw, so the first few will do
        return np.concatenate(tests)[:ENOUGH_TO_VALIDATE]
    share = ENOUGH_TO_VALIDATE / len(rows)
    return np.concatenate([test[: int(np.ceil(share * len(test)))] for test in tests])


def cross_validate(
    trainer: Trainer, rows: np.ndarray, rule: str, given: Costs
) -> tuple[Replay, Bill]:
    """Every version's held-out scores of `rows`, and its cost from the work that they took."""
    learns_later = not all(parts[0].frozen for parts in trainer.levels[1:])
    shares = TRAIN_SHARES if learns_later and trainer.train_on != "all" else (1.0,)
    scores, costs = {}, dict[Version, float]()
    for level, parts in enumerate(progress(trainer.levels, "levels")):
        with parts[0].reusing():
            trainer.fit((level, 1.0))  # before its folds, which then find its kernel values
            for share in shares if level else [1.0]:
                wanted = rows if level else trainer.rows  # the first level picks from all
                found, counted = trainer.cross_validate((level, share), wanted)
                scores[level, share] = found if level else found[np.searchsorted(wanted, rows)]
                trainer.fit((level, share))
                if isinstance(given, str):
                    # The trifle makes a level that evaluates no kernel still worth skipping.
                    costs[level, share] = 1e-3 + counted["kernel_values"] / len(wanted)
                else:
                    before = costs.get((level - 1, 1.0), 0)
                    costs[level, share] = _cost(parts[0].estimator, counted, len(wanted), before)
    if given is not None and not isinstance(given, str):
        costs = {key: given[key[0]] * cost / costs[key[0], 1.0] for key, cost in costs.items()}
    trained = {version: trainer.fit(version)[0] for version in costs}

    def bill(version: Version, asked: np.ndarray) -> float:
        if not isinstance(given, str) or trainer.gate.kind != "contenders":
            return costs[version] * len(asked)
        level = trainer.levels[version[0]][0]
        return costs[version] * level.work_shares(trained[version], asked).sum()

    return Replay(scores, trainer.gate, rule), bill


def _cost(estimator: object, counted: Counter, examples: int, before: float) -> float:
    """The nominal microseconds of one example at a level, given those of the level `before`."""
    cost = 0.1 + counted["work"] / examples
    # By key, not by amount: a text already parsed or encoded in this call counts as 0.
    if {"kernel_values", "texts_parsed", "texts_encoded"} & counted.keys():
        return cost
    if counted["work"] and (is_linear(estimator) or isinstance(estimator, Pretrained)):
        return cost
    # All that we know of the rest of its work is that the user put it later.
    return max(cost, before * (1000 if isinstance(estimator, Pretrained) else 10))


class _Point(NamedTuple):
    cost: float
    score: float
    disputed: float  # the share of the answers that differ from the yardstick's
    plan: Plan
    reach: np.ndarray


def find_frontier(replay: Replay, bill: Bill, metric: Metric, jackknife: Jackknife) -> pd.DataFrame:
    """The plans worth keeping, cheapest first, with the yardstick among them.

    A plan is kept if it beats every cheaper row in score, or disagrees with the yardstick less
    than half as often. The latter have the surer loss, which a tight tolerance needs.
    """
    levels = 1 + max(level for level, _ in replay.scores)
    yardstick = Plan.yardstick(levels)
    reference = replay.run(yardstick)[0]
    everyone, reference_answers, points = np.arange(len(reference)), winners(reference), []
    for plan in progress(list(replay.plans()), "margins"):
        scores, visits = replay.run(plan)
        reach, cost = np.zeros(levels), 0.0
        for level, visit in enumerate(visits):
            if visit.asked.any():
                reach[level] = len(visit.rows) / len(everyone)
                cost += bill(plan.version(level), visit.asked) / len(everyone)
        disputed = float(np.mean(winners(scores) != reference_answers))
        points.append(_Point(cost, metric(scores, everyone), disputed, plan, reach))

    def on_samples(scores: np.ndarray) -> np.ndarray:
        return jackknife.scores(lambda rows: metric(scores, rows))

    points.sort(key=lambda point: (point.cost, -point.score, -point.plan.train_share))
    best, fewest, rows, reference_scores = -np.inf, np.inf, [], on_samples(reference)
    for point in points:
        is_yardstick = point.plan == yardstick
        if point.score > best or point.disputed < fewest / 2 or is_yardstick:
            best, fewest = max(best, point.score), min(fewest, point.disputed)
            losses = reference_scores - on_samples(replay.run(point.plan)[0])
            loss, error = (0.0, 0.0) if is_yardstick else jackknife.estimate(losses)
            rows.append(
                {"cost": point.cost, "score": point.score, "loss": loss, "loss_error": error}
                | {"train_share": point.plan.train_share}
                | {f"margin_{gate}": margin for gate, margin in enumerate(point.plan.margins, 1)}
                | {f"reach_{level}": share for level, share in enumerate(point.reach, 1)}
                | {"yardstick": is_yardstick}
            )
    return pd.DataFrame(rows)


def cheapest_within(frontier: pd.DataFrame, tolerance: float) -> int:
    """The best of many plans is lucky, so its loss must pass with two standard errors to spare."""
    passes = frontier.loss + 2 * frontier.loss_error <= tolerance
    return int((passes | frontier.yardstick).idxmax())
