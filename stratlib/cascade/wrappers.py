"""Seeing through scikit-learn's pipelines and searches, and mending what its models do apart."""

from copy import copy
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import has_fit_parameter

from stratlib._support.inputs import count_characters
from stratlib._support.score_matrix import log_odds, winners
from stratlib._support.types import Indexable

# Nominal microseconds a character, for each length of n-gram.
_VECTORISING = {"word": 0.12, "char": 0.2, "char_wb": 0.2}


def _is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "error_score")


def unwrapped(model: Any) -> Any:
    """The model inside a `FrozenEstimator` or a search: the best one, once it is fitted."""
    if isinstance(model, FrozenEstimator):
        return unwrapped(model.estimator)
    if _is_search(model):
        return unwrapped(getattr(model, "best_estimator_", model.estimator))
    return model


def final_step(model: Any) -> Any:
    """The classifier that has the last word."""
    model = unwrapped(model)
    return final_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


class AgainstTheRest(ClassifierMixin, BaseEstimator):
    """One SVM for each class, since LIBSVM's multiclass scores are votes, not confidence.

    Unlike `OneVsRestClassifier`, it gives each class its own `class_weight`.
    """

    classes_: np.ndarray
    estimators_: list

    def __init__(self, estimator: SVC | NuSVC) -> None:
        self.estimator = estimator

    def fit(self, X: Indexable, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, self.estimators_ = np.unique(y), []
        weights = self.estimator.class_weight
        if isinstance(weights, dict) and (strangers := set(weights) - set(self.classes_.tolist())):
            raise ValueError(f"class_weight names {strangers}, which no example has")
        for label in self.classes_.tolist():
            svm = clone(self.estimator)
            if isinstance(weights, dict):
                svm.set_params(class_weight={True: weights.get(label, 1), False: 1})
            self.estimators_.append(svm.fit(X, y == label, sample_weight))
        return self

    def decision_function(self, X: Indexable) -> np.ndarray:
        return np.column_stack([svm.decision_function(X) for svm in self.estimators_])

    def predict(self, X: Indexable) -> np.ndarray:
        return self.classes_[winners(self.decision_function(X))]


def fit_model(
    model: Any, X: Indexable, y: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
) -> Any:
    """Fit a fresh copy of a level, passing weights and groups to the step that takes them."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        if len(model) > 1:
            front = model[:-1]
            X = front.fit_transform(X, y)
            model.steps[:-1] = front.steps
        model.steps[-1] = name, fit_model(last, X, y, weights, groups)
        return model
    votes = isinstance(final_step(model), SVC | NuSVC) and len(np.unique(y)) > 2
    settings: dict[str, np.ndarray | None] = (
        {} if weights is None else {_weights_parameter(model): weights}
    )
    if not _is_search(model):
        return (AgainstTheRest(model) if votes else model).fit(X, y, **settings)
    if "Group" in type(model.cv).__name__:
        settings["groups"] = groups
    model.fit(X, y, **settings)
    if votes:
        model.best_estimator_ = fit_model(clone(model.best_estimator_), X, y, weights, groups)
    return model


def _weights_parameter(model: Any) -> str:
    model = unwrapped(model)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weights_parameter(last)}"
    if not has_fit_parameter(model, "sample_weight"):
        raise TypeError(f"sample_weight was given, but {type(model).__name__}.fit takes none")
    return "sample_weight"


def raw_scores(model: Any, X: Indexable) -> np.ndarray:
    """Margins or log-odds, in the order of the model's own classes. Its prediction leads."""
    last = final_step(model)
    votes = isinstance(last, SVC | NuSVC | OneVsOneClassifier) and len(last.classes_) > 2
    if votes:
        scores = _closest_contests(model, X)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), float)
    else:
        scores = log_odds(model.predict_proba(X))
        scores = scores[:, 1] if scores.shape[1] == 2 else scores
    if not votes and not isinstance(last, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return scores
    # These may predict another class than they score highest. It then leads, but only just.
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    predicted = (model.predict(X)[:, None] == model.classes_).argmax(axis=1)
    rows = np.flatnonzero(predicted != scores.argmax(axis=1))
    scores[rows, predicted[rows]] = scores[rows].max(axis=1) + 1e-6
    return scores


def _closest_contests(model: Any, X: Indexable) -> np.ndarray:
    """For a model that votes between pairs of classes: each class's least margin over another."""
    model = unwrapped(model)
    if isinstance(model, Pipeline):
        return _closest_contests(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if isinstance(model, OneVsOneClassifier):
        margins = -np.column_stack([raw_scores(pair, X) for pair in model.estimators_])
    else:
        margins = copy(model).set_params(decision_function_shape="ovo").decision_function(X)
    scores = np.full((len(margins), len(model.classes_)), np.inf)
    for (first, second), margin in zip(combinations(scores.T, 2), margins.T, strict=True):
        np.minimum(first, margin, out=first)
        np.minimum(second, -margin, out=second)
    return scores


def vectorising_work(model: Any, X: Indexable) -> float:
    """The nominal microseconds that scikit-learn's vectorisers, which count nothing, take on X."""
    price = 0.0
    for part in unwrapped(model).get_params().values():
        if isinstance(part, CountVectorizer | HashingVectorizer):
            shortest, longest = part.ngram_range
            price += (longest - shortest + 1) * _VECTORISING.get(part.analyzer, 0.2)
    return price * count_characters(X) if price else 0.0
