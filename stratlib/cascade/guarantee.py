"""Certifying that a cascade loses at most `tolerance` in accuracy, from finite data.

This is Learn-then-Test (Angelopoulos et al. 2021) in the order of Pareto Testing
(Laufer-Goldshtein et al. 2023). An example's loss is 1 if only the yardstick is right, -1 if only
the cascade is, and otherwise 0. Each plan is tested by betting that its loss is below the
tolerance. If its mean is not, the wealth is a supermartingale, which by Ville's inequality
reaches 1 / (1 - confidence) with probability at most 1 - confidence.
"""

import numpy as np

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
    outcomes = np.array([-1, 0, 1])
    # Half an example more of each outcome: a plan that has never lost is not sure to go on so.
    frequencies = (ordering[:, :, None] == outcomes).sum(axis=1) + 0.5
    growth = frequencies @ np.log1p(np.outer(tolerance - outcomes, _STAKES))
    passed = np.zeros(len(ordering), bool)
    for plan in np.argsort(-growth.max(axis=1), kind="stable"):
        stake = _STAKES[growth[plan].argmax()]
        wealth = np.cumsum(np.log1p(stake * (tolerance - testing[plan])))
        if wealth.max(initial=0) < -np.log(1 - confidence):
            break
        passed[plan] = True
    return passed
