"""Finishing a loaded part: rebuilding what is not saved, checking what compiled code trusts."""

import warnings
from importlib import metadata
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from stratlib._support.score_matrix import score_columns
from stratlib.learners import LinearPA
from stratlib.learners.base import KernelMachine
from stratlib.text import SentenceEmbeddings


def restore(part: Any) -> None:
    """Each case applies only if the part was fitted."""
    match part:
        case TfidfVectorizer(vocabulary_=vocabulary, use_idf=False):
            settings = {name: getattr(part, name) for name in TfidfTransformer().get_params()}
            part._tfidf = TfidfTransformer(**settings).fit(sparse.csr_array((1, len(vocabulary))))
        case RidgeClassifier(_label_binarizer=labels) if not hasattr(part, "classes_"):
            part.classes_ = labels.classes_  # a property in scikit-learn 1.6
        case IsotonicRegression(X_thresholds_=x, y_thresholds_=y):
            part._build_f(x, y)
        case GridSearchCV(best_estimator_=best):
            part.scorer_ = check_scoring(best, part.scoring)
        case SVC(support_=_):
            _check_libsvm(part)
        case KernelMachine(support_=rows):
            norms = getattr(part, "support_norms_", rows)
            count = (len(part.support_vectors_),)
            _agree(count, part.dual_coef_.shape[1:], rows.shape, norms.shape)
        case LinearPA(weights_=weights):
            _agree(weights.shape, part.lag_.shape, (len(weights), score_columns(part.classes_)))


def _agree(*sizes: object) -> None:
    if len(set(sizes)) > 1:
        raise ValueError("the shapes of its examples and their weights do not match")


def _check_libsvm(svm: SVC) -> None:
    count, classes = len(svm.support_), len(svm.classes_)
    pairs = classes * (classes - 1) // 2
    _agree(svm._n_support.shape, (classes,))
    _agree(count, svm._n_support.sum(), np.abs(svm._n_support.astype(int)).sum())
    _agree(svm._dual_coef_.shape, (classes - 1, count))
    _agree(svm._dual_coef_.size, (classes - 1) * count)
    _agree(svm._intercept_.shape, (pairs,))
    _agree(len(svm._probA), len(svm._probB), pairs if len(svm._probA) else 0)
    _agree(count, np.count_nonzero((svm.support_ >= 0) & (svm.support_ < svm.shape_fit_[0])))
    if svm.kernel != "precomputed":
        _agree(svm.support_vectors_.shape, (count, svm.n_features_in_))


def compare_versions(transformer: Any, saved: str) -> None:
    """Reading a file must start no download, so an encoder checks its weights when it is used."""
    library, _, model = saved.partition(",")
    library = library.split()[0]
    if isinstance(transformer, SentenceEmbeddings):
        transformer.weights_ = model.split()[-1]
    try:
        if library == "spacy":  # it names its model without loading it
            found = transformer.version()
        else:
            found = f"{library} {metadata.version(library)},{model}"
    except (ImportError, OSError) as error:
        warnings.warn(f"the model was trained with {saved}, but: {error}", stacklevel=1)
        return
    if found != saved:
        warnings.warn(f"the model was trained with {saved}, and here has {found}", stacklevel=1)
