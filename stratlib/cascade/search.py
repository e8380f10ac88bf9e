"""The search for margins: the trade of score against cost, on stored out-of-fold scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratlib._support.parallel import progress, thread_count
from stratlib._support.score_matrix import winners
from stratlib.cascade.level import Level
from stratlib.cascade.plan import Plan, Replay, Version
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.scoring import Metric
from stratlib.cascade.training import Trainer
from stratlib.cascade.wrappers import is_linear
from stratlib.scores.intervals import Jackknife

TRAIN_SHARES = (0.5, 0.25)  # beside all
CLEARLY_CHEAPER = 0.8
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
    """The held-out scores of `rows` by every version worth trying, and what each costs."""
    levels, versions = [parts[0] for parts in trainer.levels], [(0, 1.0)]
    learns_later = trainer.train_on != "all" and not all(level.frozen for level in levels[1:])
    shares = list(TRAIN_SHARES) if learns_later else []
    wait_for_first = _start_first_level(trainer)
    for number, level in enumerate(progress(levels[1:], "levels"), 1):
        with level.reusing():
            trainer.fit((number, 1.0))  # before its folds, which then find its kernel values
            trainer.cross_validate((number, 1.0), rows)
            wait_for_first()
            if len(levels) == 2 and level.is_machine and level.capacity >= len(trainer.rows):
                shares = [share for share in shares if _can_win(trainer, share, rows, given)]
            for version in [(number, share) for share in (1.0, *shares)]:
                trainer.fit(version)
                trainer.cross_validate(version, rows)
                versions.append(version)

    scores, costs = {}, dict[Version, float]()
    for number, share in versions:
        wanted = rows if number else trainer.rows  # the first level picks from them all
        found, counted = trainer.cross_validate((number, share), wanted)
        scores[number, share] = found[rows]
        before = costs.get((number - 1, 1.0), 0)
        costs[number, share] = _cost(levels[number], counted, given, before)
    if given is not None and not isinstance(given, str):
        costs = {key: given[key[0]] * cost / costs[key[0], 1.0] for key, cost in costs.items()}

    def bill(version: Version, asked: np.ndarray) -> float:
        if not isinstance(given, str) or trainer.gate.kind != "contenders":
            return costs[version] * len(asked)
        return costs[version] * levels[version[0]].work_shares(trainer.fit(version)[0], asked).sum()

    return Replay(scores, trainer.gate, rule), bill


def _start_first_level(trainer: Trainer) -> Callable[[], object]:
    """Fit and cross-validate the first level, and return what waits for that to end.

    A linear model keeps to one core, so its folds run beside those of a kernel machine.
    """
    first, *later = (parts[0] for parts in trainer.levels)
    validate = partial(trainer.cross_validate, (0, 1.0), trainer.rows)
    with first.reusing():
        trainer.fit((0, 1.0))
        if later and later[0].is_machine and is_linear(first.estimator) and thread_count() > 1:
            return ThreadPoolExecutor(1).submit(copy_context().run, validate).result
        validate()
    return validate


def _can_win(trainer: Trainer, share: float, rows: np.ndarray, given: Costs) -> bool:
    """Whether the second level, trained on this share, is clearly cheaper on the first fold.

    Where parsing is most of its cost it is not, and can only lose by learning from fewer.
    """
    fewer, full = (trainer.cross_validate((1, own), rows, folds=1)[1] for own in (share, 1.0))
    level = trainer.levels[1][0]
    return _cost(level, fewer, given, 0) < CLEARLY_CHEAPER * _cost(level, full, given, 0)


def _cost(level: Level, counted: Counter, given: Costs, before: float) -> float:
    """That of one example, in kernel values or nominal microseconds, given the level before's."""
    if isinstance(given, str):  # the trifle makes a level without a kernel still worth skipping
        return 1e-3 + counted["kernel_values"] / counted["examples"]
    cost = 0.1 + counted["work"] / counted["examples"]
    is_pretrained = isinstance(level.estimator, Pretrained)
    # By key, not by amount: a text already parsed or encoded in this call counts as 0.
    if {"kernel_values", "texts_parsed", "texts_encoded"} & counted.keys():
        return cost
    if counted["work"] and (is_linear(level.estimator) or is_pretrained):
        return cost
    # All that we know of the rest of its work is that the user put it later.
    return max(cost, before * (1000 if is_pretrained else 10))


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
