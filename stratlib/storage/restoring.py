"""From what a file says to a part that works: in today's terms, whole, and checked."""

import warnings
from importlib.metadata import version
from pathlib import Path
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
from stratlib.cascade.level import Trained
from stratlib.learners import LinearPA
from stratlib.learners.base import KernelMachine
from stratlib.text import SentenceEmbeddings
from stratlib.text.embeddings import E5_NAME, is_e5


def migrate(format: int, name: str, parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    """Change an older file's part in place, so that it gives the scores that it gave."""
    if format == 1:
        _from_format_1(name, parameters, fields)
    if parameters.get("exact_keys"):
        fields["exact_keys_"] = True
    if name == "SmoothedPartialTreeKernel" and "exact_keys" in parameters:
        fields["lexemes_only_"] = True
    if name == "SentenceEmbeddings" and "probe_" not in fields:
        # "" meant the prompt that the model declares, and e5 was known only by its folder's name.
        model, prompt = parameters["model"], parameters.get("prompt", "")
        if prompt == "" or (prompt is None and not E5_NAME.search(Path(model).name)):
            parameters["prompt"] = "" if is_e5(model) else None
    if name == "KernelPA" and parameters.get("budget") is not None and parameters.get("average"):
        parameters["average"] = None  # a budget used to turn averaging off


def _from_format_1(name: str, parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    if name in ("LinearPA", "KernelPA"):
        parameters["average"] = False
    if name == "LinearPA" and "coef_" in fields:
        weights = np.ascontiguousarray(fields["coef_"].T)
        fields.update(weights_=weights, lag_=np.zeros_like(weights), width_=len(weights))
    if name == "KernelPA" and "dual_coef_" in fields:
        fields.update(alphas_=fields["dual_coef_"], lag_=np.zeros_like(fields["dual_coef_"]))
    if name in ("AdditiveVectors", "SmoothedPartialTreeKernel"):
        parameters["exact_keys"] = True
    if name == "StratifiedClassifier" and "levels_" in fields:
        _cascade_from_format_1(parameters, fields)


def _cascade_from_format_1(parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    chains = list(zip(*fields["levels_"], strict=True))
    fields["trained_"] = [[Trained(model) for model in chain] for chain in chains]
    fields["gate_"] = "per_class" if len(chains) > 1 else "gap"
    fields["seen_"] = getattr(chains[0][0], "seen_", 0)
    if "versions_" in fields:
        fields["versions_"] = {
            (level, share): [Trained(model) for model in models]
            for level, share, models in fields["versions_"]
        }
    elif np.isinf(fields["margins_"]).any():
        # A level with an infinite margin ran and passed everything on, where now it is skipped.
        fields["margins_"] = np.nan_to_num(fields["margins_"])
        parameters["margins"] = fields["margins_"].tolist()


def restore(part: Any) -> None:
    """Rebuild what is not saved of a fitted part, and check what compiled code trusts."""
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
    try:  # only spaCy names its model without loading it
        is_spacy = getattr(transformer, "parser", None) == "spacy"
        found = transformer.version() if is_spacy else f"{library} {version(library)},{model}"
    except (ImportError, OSError) as error:
        found = f"none: {error}"
    if found != saved:
        warnings.warn(f"the model was trained with {saved}, and here has {found}", stacklevel=1)
