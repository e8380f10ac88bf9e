"""The labelled examples of a fit, and folds that keep related ones together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv

from stratlib._support.related import Folds, deal_folds, related
from stratlib._support.types import Indexable
from stratlib.cascade.wrappers import columns_read, takes_groups

type Splitter = int | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]]


@dataclass
class Sample:
    """`groups` are numbers from 0. `readers` are the classifiers that will be given `X`."""

    X: Indexable
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    readers: Sequence = ()

    @cached_property
    def units(self) -> np.ndarray:
        """A number shared by related examples. A column that no level reads has no say."""
        X = self.X
        if X.ndim == 2 and len(columns := columns_read(self.readers, X)) < X.shape[1]:
            X = X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]
        return related(X, self.groups, self.y)

    def folds(self, cv: Splitter, rows: np.ndarray, seed: int) -> Folds:
        """Training and test rows, from among `rows`."""
        if len(np.unique(self.units[rows])) < 2:
            raise ValueError(
                "all the examples are related, as repeats or through their groups, so none can "
                "be held out: give at least two unrelated ones"
            )
        if isinstance(cv, Integral):
            fold = deal_folds(self.y[rows], self.units[rows], int(cv), seed)
            return [(rows[fold != number], rows[fold == number]) for number in np.unique(fold)]
        if takes_groups(cv) and self.groups is None:
            raise ValueError(f"cv is a {type(cv).__name__}, so fit needs groups=")
        groups = (
            self.groups if takes_groups(cv) or not hasattr(cv, "get_metadata_routing") else None
        )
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
