"""Linear levels whose examples are row numbers into one matrix of bags of words."""

import threading
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.svm import LinearSVC

_LIBLINEAR = threading.Lock()  # its random generator is global, so threads would disturb each other


class Bags(TransformerMixin, BaseEstimator):
    """Row numbers to the rows of a matrix. Clones share it, and the SVMs solved on it."""

    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.matrix = matrix
        self.solved: dict[tuple, LinearSVC] = {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        return self

    def transform(self, X: np.ndarray) -> sparse.csr_matrix:
        return self.matrix[X.ravel()]


class LinearSVM(ClassifierMixin, BaseEstimator):
    """LIBLINEAR's binary SVM. Many cascades have one first level, so no problem is solved twice.

    With `balanced`, C(+) = C · negatives / positives; scikit-learn's option of that name would
    also rescale C(−).
    """

    def __init__(self, bags: Bags, C: float, loss: str, balanced: bool, tol: float) -> None:
        self.bags = bags
        self.C = C
        self.loss = loss
        self.balanced = balanced
        self.tol = tol

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        positive = y == self.classes_[-1]
        weight = (~positive).sum() / positive.sum() if self.balanced else 1
        problem = self.C, self.loss, self.tol, weight, X.tobytes(), positive.tobytes()
        with _LIBLINEAR:
            if problem not in self.bags.solved:
                svm = LinearSVC(
                    loss=self.loss, C=self.C, tol=self.tol, max_iter=10**6, random_state=0
                )
                svm.fit(self.bags.transform(X), positive, np.where(positive, weight, 1))
                self.bags.solved[problem] = svm
        self.svm_ = self.bags.solved[problem]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.decision_function(self.bags.transform(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
