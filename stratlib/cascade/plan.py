"""A choice of levels, margins and training sets, and trying it on stored scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np
import pandas as pd

from stratlib.cascade.gates import Gate
from stratlib.cascade.routing import Visit, answer, combine

# A level's number, and the share of the examples that it learnt from.
type Version = tuple[int, float]


@dataclass(frozen=True)
class Plan:
    """A cascade that the search has chosen. Give it as `margins` to fit that cascade again.

    Parameters
    ----------
    train_share : float
        The share of the examples, those that the first level is least sure of, that the later
        levels learn from. Under the contenders, a `KernelSVC` learns each class from its own
        examples and from the `train_share / 2` in which it came nearest to the lead.
    margins : tuple of float
        One for each gate. Infinity skips its level, and 0 makes its level the last.

    Examples
    --------
    >>> Plan(0.5, (float("inf"), 0.8, 0.0)).used()
    [1, 2]
    """

    train_share: float
    margins: tuple[float, ...]

    @classmethod
    def of(cls, point: pd.Series) -> Self:
        """The plan in a row of a frontier."""
        margins = point.filter(like="margin_").astype(float)
        return cls(float(point["train_share"]), tuple(margins.tolist()))

    @classmethod
    def yardstick(cls, levels: int) -> Self:
        """The last level alone, trained on everything."""
        return cls(1.0, (np.inf,) * (levels - 1))

    def used(self, end: float = 0) -> list[int]:
        """The numbers of the levels that run, from 0. With a function as gate, `end` is −inf."""
        margins = [*self.margins, end]
        return [level for level in range(margins.index(end) + 1) if margins[level] < np.inf]

    def version(self, level: int) -> Version:
        """The level, with the share of the examples that it learns from."""
        return level, self.train_share if level else 1.0


@dataclass
class Replay:
    """Versions of the levels, each scored once on the same examples."""

    scores: dict[Version, np.ndarray]
    gate: Gate
    rule: str

    def run(self, plan: Plan) -> tuple[np.ndarray, list[Visit]]:
        """The plan's final scores, and what each level saw."""

        def score(level: int, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
            return self.scores[plan.version(level)][rows]

        visits = answer(score, self.scores[0, 1.0].shape, plan.margins, self.gate)
        return combine(visits, self.rule, self.gate), visits

    def plans(self) -> Iterator[Plan]:
        """Each choice of levels and training share, on a grid of margins."""
        levels = 1 + max(level for level, _ in self.scores)
        for size in range(1, levels + 1):
            # More gates get fewer margins each, so that the search stays near 3,000 plans.
            steps = int(np.clip((3200 / 2**levels) ** (1 / max(size - 1, 1)), 2, 50))
            for *gated, last in combinations(range(levels), size):
                for share in sorted(share for level, share in self.scores if level == last):
                    grids = [[np.inf]] * last + [[self.gate.end]] * (levels - 1 - last)
                    for level in gated:
                        grids[level] = self._margins(Plan(share, ()).version(level), steps)
                    yield from (Plan(share, margins) for margins in product(*grids))

    def _margins(self, version: Version, steps: int) -> list[float]:
        """Margins that pass on a growing share of the examples, closest together at the start."""
        passed_on = np.linspace(0, 1, steps + 2)[1:-1] ** 1.5
        grid = np.quantile(self.gate.confidence(self.scores[version]), passed_on, method="lower")
        return np.unique(np.nextafter(grid[grid < np.inf], np.inf)).tolist()
