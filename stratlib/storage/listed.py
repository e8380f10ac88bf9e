"""The classes that a model file may name, and which of their attributes it holds."""

import inspect
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

_OURS = ("stratlib.text", "stratlib.kernels", "stratlib.learners", "stratlib.cascade")
_SCIKIT_LEARNS = {
    "sklearn.feature_extraction": "DictVectorizer",
    "sklearn.feature_extraction.text": "CountVectorizer HashingVectorizer TfidfTransformer "
    "TfidfVectorizer",
    "sklearn.linear_model": "LogisticRegression Perceptron RidgeClassifier SGDClassifier",
    "sklearn.model_selection": "KFold StratifiedKFold",
    "sklearn.naive_bayes": "ComplementNB MultinomialNB",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": "LabelBinarizer MaxAbsScaler Normalizer StandardScaler",
    "sklearn.svm": "LinearSVC",
}
# What scikit-learn keeps outside its public attributes and cannot rebuild from them.
_NOT_IN_PUBLIC_STATE = {
    "RidgeClassifier": ["_label_binarizer"],
    "SGDClassifier": "_standard_coef _standard_intercept _average_coef _average_intercept".split(),  # noqa: SIM905
    "TfidfVectorizer": ["idf_"],
}
# With other values, these would have a loaded model open files or unpickle a cache.
FIXED_PARAMETERS = {"input": "content", "memory": None}


@cache
def listed_classes() -> dict[str, type]:
    classes = {}
    for module in map(import_module, _OURS):
        for name in module.__all__:
            if isinstance(kind := getattr(module, name), type) and issubclass(kind, BaseEstimator):
                classes[name] = kind
    for home, names in _SCIKIT_LEARNS.items():
        classes |= {name: getattr(import_module(home), name) for name in names.split()}
    return classes


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Like `get_params`, which splitters lack."""
    return {n: getattr(estimator, n) for n in inspect.signature(type(estimator)).parameters}


def fitted_state(estimator: Any) -> dict[str, Any]:
    """What fitting added. Of scikit-learn's classes, the part that its releases keep stable."""
    kind, parameters = type(estimator), parameters_of(estimator)
    names = [name for name in vars(estimator) if name not in parameters]
    if kind.__module__.startswith("sklearn"):
        names = [name for name in names if name.endswith("_") and not name.startswith("_")]
        names += [n for n in _NOT_IN_PUBLIC_STATE.get(kind.__name__, []) if hasattr(estimator, n)]
    return {name: getattr(estimator, name) for name in names}


def may_set(kind: type, name: str) -> bool:
    """A file sets data, and never replaces a method."""
    return not hasattr(kind, name) or name in _NOT_IN_PUBLIC_STATE.get(kind.__name__, [])
