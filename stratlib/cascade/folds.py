"""Splitting examples so that no group, and no repeated example, lies on both sides."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_random_state

from stratlib.identity import merged, repeats
from stratlib.types import Indexable, Labels, Seed

type Folds = list[tuple[np.ndarray, np.ndarray]]
type Splitter = int | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]]


def deal_folds(y: Labels, groups: Labels | None, count: int, random_state: Seed) -> np.ndarray:
    """A fold's number for each example. Groups stay whole, and classes are spread evenly.

    Unlike scikit-learn's stratified splitters, it takes classes smaller than `count`.

    Examples
    --------
    >>> deal_folds(["a", "a", "a", "b", "b"], [7, 7, 8, 9, 10], 2, 0).tolist()[:3]
    [0, 0, 1]
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    group = np.arange(len(labels)) if groups is None else pd.factorize(np.asarray(groups))[0]
    _, first_rows, sizes = np.unique(group, return_index=True, return_counts=True)
    chance = check_random_state(random_state).permutation(len(sizes))
    dealing_order = np.lexsort((chance, -sizes, labels[first_rows]))
    return (np.argsort(dealing_order) % count)[group]


@dataclass
class Sample:
    """The labelled examples of one call. `groups` are numbers from 0."""

    X: Indexable
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @cached_property
    def units(self) -> np.ndarray:
        """A number shared by examples that are linked, through groups or as repeats."""
        copies = repeats(self.X)
        return copies if self.groups is None else merged(copies, self.groups)

    def folds(self, cv: Splitter, rows: np.ndarray, seed: int) -> Folds:
        """Training and test rows, from among `rows`."""
        if isinstance(cv, Integral):
            fold = deal_folds(self.y[rows], self.units[rows], int(cv), seed)
            return [(rows[fold != number], rows[fold == number]) for number in np.unique(fold)]
        takes_groups = "Group" in type(cv).__name__
        if takes_groups and self.groups is None:
            raise ValueError(f"cv is a {type(cv).__name__}, so fit needs groups=")
        groups = self.groups if takes_groups else None
        folds = []
        for train, test in check_cv(cv, classifier=True).split(self.X, self.y, groups):
            train, test = np.intersect1d(train, rows), np.intersect1d(test, rows)
            apart = train[~np.isin(self.units[train], self.units[test])]
            if len(apart) < len(train) / 4:
                raise ValueError(
                    "cv puts most groups or repeated examples on both sides of a fold: "
                    "give cv a number, or use GroupKFold"
                )
            folds.append((apart, test))
        if not np.array_equal(np.sort(np.concatenate([test for _, test in folds])), np.sort(rows)):
            raise ValueError("cv must put every example in exactly one test fold")
        return folds

    def shuffled(self, seed: int) -> np.ndarray:
        """Every row, with the units in random order and each one's rows together."""
        places = np.random.default_rng(seed).permutation(self.units.max() + 1)
        return np.argsort(places[self.units], kind="stable")
