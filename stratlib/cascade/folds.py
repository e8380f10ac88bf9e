"""Splitting examples so that no group, and no repeated example, lies on both sides."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from sklearn.model_selection import BaseCrossValidator, check_cv

from stratlib._support.related import Folds, deal_folds, related
from stratlib._support.types import Indexable

type Splitter = int | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]]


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
        return related(self.X, self.groups)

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
