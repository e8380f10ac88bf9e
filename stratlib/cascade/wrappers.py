"""Seeing through scikit-learn's pipelines and searches, and mending what its models do apart."""

from collections.abc import Iterable
from copy import copy
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context, linear_model, naive_bayes
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from stratlib._support.costs import price
from stratlib._support.inputs import count_characters
from stratlib._support.score_matrix import BestScoreWins, log_odds
from stratlib._support.types import Indexable

_LINEAR = (
    LinearSVC,
    linear_model.LogisticRegression,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    naive_bayes.ComplementNB,
    naive_bayes.MultinomialNB,
)
_BEST_SCORE_WINS = (*_LINEAR, BestScoreWins, CalibratedClassifierCV, SVC, NuSVC)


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


def last_step_of(model: Any, X: Indexable) -> tuple[Any, Indexable]:
    """A fitted model's `final_step`, and X as that receives it."""
    model = unwrapped(model)
    if not isinstance(model, Pipeline):
        return model, X
    return last_step_of(model[-1], model[:-1].transform(X) if len(model) > 1 else X)


def is_linear(model: Any) -> bool:
    """Whether its own work is next to nothing beside that of its features."""
    return isinstance(final_step(model), _LINEAR) or getattr(final_step(model), "is_linear", False)


def learns_by_class(model: Any) -> bool:
    """Whether `fit_model` can give each class its own examples."""
    if isinstance(model, Pipeline):
        return learns_by_class(model[-1])
    return has_fit_parameter(model, "learns_from")


def takes_groups(cv: Any) -> bool:
    routing = getattr(cv, "get_metadata_routing", None)
    return routing is not None and bool(routing().consumes("split", ["groups"]))


def columns_read(models: Iterable, X: Indexable) -> list[int]:
    """The places of the columns that the models name; of their texts alone, if they read any.

    A model that names none is taken to read the columns called `text`, or else all.
    """
    names = [str(name).casefold() for name in getattr(X, "columns", ())]
    texts = {place for place, name in enumerate(names) if name in ("text", "text_a", "text_b")}
    if texts:  # with the offsets of their mentions
        texts |= {place for place, name in enumerate(names) if name.startswith(("e1_", "e2_"))}

    def read_by(part: Any) -> set[int]:
        part = unwrapped(part)
        if isinstance(part, str) and part.casefold() in names:
            return {names.index(part.casefold())}
        if isinstance(part, Pipeline | tuple):
            return read_by(part[0])
        if isinstance(part, ColumnTransformer) and part.remainder == "drop":
            places = pd.DataFrame([range(X.shape[1])], columns=getattr(X, "columns", None))
            chosen = [own for _, step, own in part.transformers if step != "drop"]
            chosen = [own(X) if callable(own) else own for own in chosen]
            return {n for own in chosen for n in np.ravel(_safe_indexing(places, own, axis=1))}
        if isinstance(part, FeatureUnion):
            return set().union(*(read_by(step) for _, step in part.transformer_list))
        if getattr(part, "features", None) is not None:
            return read_by(part.features)
        inner = [own for own in getattr(part, "__dict__", {}).values() if hasattr(own, "fit")]
        return set().union(*map(read_by, inner)) or texts or set(range(X.shape[1]))

    read = set().union(*map(read_by, models or [None]))
    return sorted(texts if texts & read else read)


class AgainstTheRest(BestScoreWins, BaseEstimator):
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


def fit_model(
    model: Any,
    X: Indexable,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    **settings: Any,
) -> Any:
    """Fit a fresh copy of a level, passing weights, groups and `settings` to its last step."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        if len(model) > 1:
            front = model[:-1]
            X = front.fit_transform(X, y)
            model.steps[:-1] = front.steps
        model.steps[-1] = name, fit_model(last, X, y, weights, groups, **settings)
        return model
    votes = isinstance(final_step(model), SVC | NuSVC) and len(np.unique(y)) > 2
    if votes and not _is_search(model):
        return AgainstTheRest(model).fit(X, y, weights)
    if _is_search(model) and takes_groups(model.cv):
        settings["groups"] = groups
    routed = weights is not None and not has_fit_parameter(final_step(model), "sample_weight")
    # The weights arrive in the same way whether or not the user has turned routing on.
    with config_context(enable_metadata_routing=routed):
        if weights is not None:
            settings[_request_weights(model) if routed else _weights_parameter(model)] = weights
        model.fit(X, y, **settings)
    if votes:
        model.best_estimator_ = fit_model(clone(model.best_estimator_), X, y, weights, groups)
    return model


def _weights_parameter(model: Any) -> str:
    model = unwrapped(model)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weights_parameter(last)}"
    return "sample_weight"


def _request_weights(model: Any) -> str:
    """Have the classifiers inside a model, such as one against the rest, ask for the weights."""
    parts = [part for part in model.get_params().values() if isinstance(part, BaseEstimator)]
    weighable = [part for part in parts if has_fit_parameter(part, "sample_weight")]
    if not any(map(is_classifier, weighable)):
        name = type(final_step(model)).__name__
        raise TypeError(f"sample_weight was given, but {name}.fit takes none")
    for part in weighable:
        part.set_fit_request(sample_weight=is_classifier(part))
    for part in filter(is_classifier, parts):
        part.set_score_request(sample_weight=True)
    return "sample_weight"


def raw_scores(model: Any, X: Indexable) -> np.ndarray:
    """Margins or log-odds, in the order of the model's own classes. Its prediction leads."""
    model, X = last_step_of(model, X)
    votes = isinstance(model, SVC | NuSVC | OneVsOneClassifier) and len(model.classes_) > 2
    if votes:
        scores = _closest_contests(model, X)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), float)
    else:
        scores = log_odds(model.predict_proba(X))
        scores = scores[:, 1] if scores.shape[1] == 2 else scores
    if not votes and (_best_score_wins(model) or not isinstance(model, BaseEstimator)):
        return scores
    # Any other may predict a class that it does not score highest. That then leads, but only just.
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    predicted = (np.asarray(model.predict(X))[:, None] == model.classes_).argmax(axis=1)
    rows = np.flatnonzero(predicted != scores.argmax(axis=1))
    scores[rows, predicted[rows]] = scores[rows].max(axis=1) + 1e-6
    return scores


def _best_score_wins(model: Any) -> bool:
    """It is of a known kind, and has not been given a `predict` of its own."""
    known = [kind for kind in _BEST_SCORE_WINS if isinstance(model, kind)]
    return any(type(model).predict is kind.predict for kind in known)


def _closest_contests(model: Any, X: Indexable) -> np.ndarray:
    """For a model that votes between pairs of classes: each class's least margin over another."""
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
    work = 0.0
    for part in unwrapped(model).get_params().values():
        if isinstance(part, CountVectorizer | HashingVectorizer):
            shortest, longest = part.ngram_range
            job = "scikit-learn's " + ("words" if part.analyzer == "word" else "characters")
            work += price(job, size=(longest - shortest + 1) * count_characters(X))
    return work
