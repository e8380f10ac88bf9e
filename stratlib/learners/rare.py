"""A linear SVM for data in which one class has nearly all the examples."""

from typing import Self

import numpy as np
from sklearn.svm import LinearSVC

from stratlib._support.inputs import take
from stratlib._support.related import deal_folds
from stratlib._support.types import Indexable, Labels


class LinearRareSVC(LinearSVC):
    """scikit-learn's `LinearSVC`, shifted to give the rare classes as often as they occur.

    Among many features, a few rare examples are told from the rest by words of their own. New
    examples lack those words, so even with class costs nearly all get the commonest label. Here
    that class's intercept is moved until, on five folds, it gets just its share of the answers.

    The parameters and attributes are those of `LinearSVC`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(2000, 500, weights=[0.97], random_state=0)
    >>> svm = LinearRareSVC(C=0.01, class_weight="balanced").fit(X[:1000], y[:1000])
    >>> bool(0.02 < svm.predict(X[1000:]).mean() < 0.05)
    True
    """

    classes_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray
    n_features_in_: int

    def fit(self, X: Indexable, y: Labels, sample_weight: Labels | None = None) -> Self:
        """Fit the SVM, then move the intercept. Weights count in the first step only."""
        super().fit(X, y, sample_weight)
        labels = np.searchsorted(self.classes_, np.asarray(y))
        commonest = int(np.bincount(labels).argmax())
        fold, leads = deal_folds(labels, None, 5, 0), np.full(len(labels), np.nan)
        for number in np.unique(fold):
            train, test = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            if commonest in labels[train] and (labels[train] != commonest).any():
                svm = LinearSVC(**self.get_params()).fit(
                    take(X, train), self.classes_[labels[train]]
                )
                leads[test] = _lead(svm, take(X, test), self.classes_[commonest])
        if (scored := ~np.isnan(leads)).any():
            rare_share = np.mean(labels[scored] != commonest)
            shift = np.quantile(leads[scored], rare_share, method="midpoint")
            if len(self.classes_) > 2:
                self.intercept_[commonest] -= shift
            else:  # the one score favours the second class
                self.intercept_ -= shift if commonest else -shift
        return self


def _lead(svm: LinearSVC, X: Indexable, label: object) -> np.ndarray:
    """By how much the label's score exceeds the best other."""
    scores, own = svm.decision_function(X), svm.classes_ == label
    if scores.ndim == 1:
        return scores if own[1] else -scores
    return scores[:, own][:, 0] - scores[:, ~own].max(axis=1)
