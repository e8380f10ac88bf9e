"""Simulated data sets for which the right advice is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratlib.study.advice import Advice
from stratlib.tree import Tree

_KEYWORDS = ("red", "blue")
_WORDS = [first + last for first in "bdfgklmnprst" for last in ("an", "ed", "ig", "op", "ut")]
_SHAPES = ("(S (A {} {}) {} {} {})", "(S {} {} {} (B {} {}))")


class World(NamedTuple):
    """What decides the label, how often it does so, and the verdict that a study should reach."""

    cause: str
    reliability: float
    rows: int
    verdict: str

    def is_served_by(self, advice: Advice) -> bool:
        """A cascade is the right advice only if it is held to the trees."""
        return advice.verdict == self.verdict and (
            self.verdict != "cascade" or advice.best == "trees"
        )


WORLDS = {
    "no signal": World("keyword", 0.0, 2000, "no signal"),
    "the cheap level suffices": World("keyword", 0.9, 1000, "cheap level"),
    "only a middle level helps": World("shape", 0.9, 500, "cascade"),
    "too few rows to tell": World("shape", 0.2, 40, "cannot tell"),
}


def simulate(world: World, seed: int) -> pd.DataFrame:
    """Texts of a keyword and four other words, each with a tree of one of two shapes.

    The words say nothing of the shape, so only a tree level can see it. Where the cause does not
    decide a label, a coin does. All seeds share their texts, which are then encoded only once.
    """
    words = np.random.default_rng(0).choice(_WORDS, (world.rows, 4))
    keyword = np.arange(world.rows) % 2
    texts = [[_KEYWORDS[key], *others] for key, others in zip(keyword, words, strict=True)]
    random = np.random.default_rng(seed)
    shape, coin = random.integers(2, size=(2, world.rows))
    cause = {"keyword": keyword, "shape": shape}[world.cause]
    label = np.where(random.random(world.rows) < world.reliability, cause, coin)
    trees = [Tree.parse(_SHAPES[own].format(*text)) for own, text in zip(shape, texts, strict=True)]
    columns = {"text": list(map(" ".join, texts)), "tree": np.fromiter(trees, object)}
    return pd.DataFrame(columns).assign(label=np.array(["no", "yes"])[label])
