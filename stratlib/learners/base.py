"""What the learners share: one score per class against the rest, and a cost per class."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from stratlib.inputs import as_examples, check_choice, check_number, check_width
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.scores import decisions, winners


class Learner(ClassifierMixin, BaseEstimator):
    """With two classes there is one score, positive for the second; otherwise one per class."""

    C: float
    class_weight: Any
    classes_: np.ndarray

    def _scores(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = as_examples(X)
        check_width(self, X, reset=False)
        return decisions(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        best = winners(self.decision_function(X))
        return self.classes_[best]

    def _costs(self, signs: np.ndarray, positives: np.ndarray, total: Any) -> np.ndarray:
        """C for each example and score, given how many of `total` examples were positive."""
        check_number("C", self.C)
        positive: Any = 1.0
        negative = 1.0
        if isinstance(self.class_weight, dict):
            for label, weight in self.class_weight.items():
                check_choice("a key of class_weight", label, tuple(self.classes_.tolist()))
                check_number(f"class_weight[{label!r}]", weight)
            positive = np.array([self.class_weight.get(c, 1.0) for c in self.classes_.tolist()])
            if len(positive) == 2:
                negative, positive = positive
        elif self.class_weight == "balanced":
            positive = np.maximum(total - positives, 1) / np.maximum(positives, 1)
        elif self.class_weight is not None:
            raise ValueError(
                f"class_weight must be None, 'balanced' or a dict; got {self.class_weight!r}"
            )
        return float(self.C) * np.where(signs > 0, positive, negative)


class KernelMachine(Learner):
    """Scores are `kernel_(X, support_vectors_) @ dual_coef_.T + intercept_`."""

    kernel: Kernel
    kernel_: Kernel
    support_: np.ndarray
    support_vectors_: Prepared
    support_texts_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: np.ndarray

    def _check_kernel(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"kernel must come from stratlib.kernels, got {self.kernel!r}")

    def _scores(self, X: Any) -> np.ndarray:
        examples = self.kernel_.prepare(X)
        sums = self.kernel_.dot(examples, self.support_vectors_, self.dual_coef_.T)
        return sums + self.intercept_


def texts_of(X: Any) -> np.ndarray:
    """Each example's text, to show in explanations; empty where it has none."""
    if isinstance(X, pd.DataFrame) and "text" in X:
        X = X["text"].to_numpy(object)
    if X.ndim > 1:
        return np.full(X.shape[0], "", dtype=object)
    return np.array([text if isinstance(text, str) else "" for text in X], dtype=object)
