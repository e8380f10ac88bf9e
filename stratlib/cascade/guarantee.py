"""Certifying that a cascade loses at most `tolerance` in accuracy, from finite data.

This is Learn-then-Test (Angelopoulos et al. 2021) in the order of Pareto Testing
(Laufer-Goldshtein et al. 2023). An example's loss is 1 if only the yardstick is right, -1 if only
the cascade is, and otherwise 0. Each plan is tested by betting that its loss is below the
tolerance. If its mean is not, the wealth is a supermartingale, which by Ville's inequality
reaches 1 / (1 - confidence) with probability at most 1 - confidence.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from stratlib._support.inputs import take
from stratlib._support.score_matrix import winners
from stratlib.cascade.plan import Plan, Replay
from stratlib.cascade.sample import Sample
from stratlib.cascade.training import Trainer

CERTIFYING_SHARE = 0.3
_STAKES = np.linspace(0.02, 0.98, 49)  # below 1, so that no example takes all the wealth


def examples_needed(tolerance: float, confidence: float) -> float:
    """The fewest examples that can certify a cascade which always agrees with the yardstick."""
    growth = np.log1p(_STAKES[-1] * tolerance)
    return np.ceil(-np.log(1 - confidence) / growth) if growth else np.inf


def certify(
    ordering: np.ndarray, testing: np.ndarray, tolerance: float, confidence: float
) -> np.ndarray:
    """Which plans pass. Both arrays hold losses, a row per plan, on separate examples.

    The stakes and the order come from `ordering` alone. Testing stops at the first failure, so
    the chance that any plan passes wrongly is at most 1 - confidence.
    """
    growth = np.array([_growth(losses, tolerance) for losses in ordering])
    passed = np.zeros(len(ordering), bool)
    for plan in np.argsort(-growth.max(axis=1), kind="stable"):
        stake = _STAKES[growth[plan].argmax()]
        wealth = np.cumsum(np.log1p(stake * (tolerance - testing[plan])))
        if wealth.max(initial=0) < -np.log(1 - confidence):
            break
        passed[plan] = True
    return passed


def _growth(losses: np.ndarray, tolerance: float) -> np.ndarray:
    """The logarithm of the wealth that each stake would have made of these losses."""
    outcomes, counts = np.unique(losses, return_counts=True)
    # Half an example more of each outcome: a plan that has never lost is not sure to go on so.
    outcomes, counts = np.append(outcomes, [-1, 0, 1]), np.append(counts, [0.5] * 3)
    return counts @ np.log1p(np.outer(tolerance - outcomes, _STAKES))


def set_aside(sample: Sample, rows: np.ndarray, needed: float) -> np.ndarray:
    """The rows that will certify: whole units from the front, or none if too few would."""
    units = pd.unique(sample.units[rows])
    units = units[: int(CERTIFYING_SHARE * len(units))]
    if len(units) < needed:
        return rows[:0]
    aside = np.isin(sample.units[rows], units)
    # A class that only these rows have could never be learnt.
    unlearnt = ~np.isin(sample.y[rows], sample.y[rows[~aside]])
    return rows[aside & ~np.isin(sample.units[rows], sample.units[rows[unlearnt]])]


def certified(
    trainer: Trainer,
    replay: Replay,
    plans: list[Plan],
    rows: np.ndarray,
    aside: np.ndarray,
    tolerance: float,
    confidence: float,
) -> np.ndarray:
    """Which of a frontier's plans keep the tolerance. `replay` holds the scores of `rows`."""
    yardstick = Plan.yardstick(len(trainer.levels))
    passed = np.array([plan == yardstick for plan in plans])
    cheaper = plans[: passed.argmax()]  # the others are no saving, and not worth a test
    reason = (
        f"that takes at least {examples_needed(tolerance, confidence) / CERTIFYING_SHARE:,.0f} "
        f"examples, and there are {trainer.sample.units.max() + 1:,}, counting a group as one"
    )
    if cheaper and len(aside):
        X = take(trainer.sample.X, aside)
        scores = {own: trainer.score(own[0], trainer.fit(own), X) for own in replay.scores}
        ordering, testing = (
            _unit_losses(own, [yardstick, *cheaper], trainer, own_rows, tolerance)
            for own, own_rows in [(replay, rows), (replace(replay, scores=scores), aside)]
        )
        passed[: len(cheaper)] = certify(ordering, testing, tolerance, confidence)
        reason = f"none passed the test on the {len(aside):,} examples held out"
    if cheaper and passed.sum() == 1:
        warnings.warn(
            f"Every example goes to the last level. No saving is certified at tolerance "
            f"{tolerance:g} and confidence {confidence:g}: {reason}.",
            stacklevel=5,
        )
    return passed


def _unit_losses(
    replay: Replay, plans: list[Plan], trainer: Trainer, rows: np.ndarray, tolerance: float
) -> np.ndarray:
    """Each later plan's mean loss against the first on each unit, as only units are independent."""
    sample, answers = trainer.sample, [winners(replay.run(plan)[0]) for plan in plans]
    right = 1.0 * (trainer.classes[np.array(answers)] == sample.y[rows])
    losses = right[0] - right[1:]
    if sample.weights is not None:
        # A light example moves the wealth less, either way.
        losses = tolerance + (losses - tolerance) * sample.weights[rows] / sample.weights.max()
    return pd.DataFrame(losses.T).groupby(sample.units[rows], sort=False).mean().to_numpy().T
