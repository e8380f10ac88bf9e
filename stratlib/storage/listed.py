"""The classes that a model file may name, and the fields that it holds of each.

A class of ours declares its fields by annotation in its body, as in `classes_: np.ndarray`. A
field with a default there is always written, so a file that lacks it is older than the field.
"""

import inspect
from functools import cache
from importlib import import_module

from sklearn.base import BaseEstimator

from stratlib.cascade.level import Trained
from stratlib.cascade.plan import Plan
from stratlib.cascade.wrappers import AgainstTheRest

_OURS = ("stratlib.text", "stratlib.kernels", "stratlib.learners", "stratlib.cascade")
_LINEAR = "classes_ coef_ intercept_ n_iter_"
_STOCHASTIC = f"{_LINEAR} t_ _standard_coef _standard_intercept _average_coef _average_intercept"
_BAYES = "classes_ class_count_ class_log_prior_ feature_count_ feature_log_prob_ feature_all_"
_SCIKIT_LEARNS = {
    "calibration.CalibratedClassifierCV": "classes_ calibrated_classifiers_",
    "calibration._CalibratedClassifier": "",
    "calibration._SigmoidCalibration": "a_ b_",
    "calibration._TemperatureScaling": "beta_",
    "feature_extraction.DictVectorizer": "feature_names_ vocabulary_",
    "feature_extraction.text.CountVectorizer": "fixed_vocabulary_ vocabulary_",
    "feature_extraction.text.HashingVectorizer": "",
    "feature_extraction.text.TfidfTransformer": "idf_",
    "feature_extraction.text.TfidfVectorizer": "fixed_vocabulary_ vocabulary_ idf_",
    "frozen.FrozenEstimator": "",
    "isotonic.IsotonicRegression": "X_min_ X_max_ X_thresholds_ y_thresholds_ increasing_",
    "linear_model.LogisticRegression": _LINEAR,
    "linear_model.Perceptron": _STOCHASTIC,
    "linear_model.Ridge": "coef_ intercept_ n_iter_ solver_",
    "linear_model.RidgeClassifier": f"{_LINEAR} solver_ _label_binarizer",
    "linear_model.SGDClassifier": _STOCHASTIC,
    "model_selection.GridSearchCV": "best_estimator_ best_params_ best_score_ multimetric_",
    "model_selection.GroupKFold": "",
    "model_selection.KFold": "",
    "model_selection.LeaveOneGroupOut": "",
    "model_selection.PredefinedSplit": "",
    "model_selection.StratifiedGroupKFold": "",
    "model_selection.StratifiedKFold": "",
    "multiclass.OneVsRestClassifier": "classes_ estimators_ label_binarizer_",
    "naive_bayes.ComplementNB": _BAYES,
    "naive_bayes.MultinomialNB": _BAYES,
    "pipeline.FeatureUnion": "",
    "pipeline.Pipeline": "",
    "preprocessing.LabelBinarizer": "classes_ sparse_input_ y_type_",
    "preprocessing.MaxAbsScaler": "max_abs_ scale_ n_samples_seen_",
    "preprocessing.Normalizer": "",
    "preprocessing.StandardScaler": "mean_ var_ scale_ n_samples_seen_",
    "svm.LinearSVC": _LINEAR,
    "svm.SVC": "classes_ class_weight_ dual_coef_ intercept_ n_iter_ fit_status_ shape_fit_ "
    "support_ support_vectors_ _dual_coef_ _intercept_ _n_support _gamma _sparse _probA _probB "
    "_effective_probability",
}
# With other values, these would have a loaded model open files or unpickle a cache.
FIXED_PARAMETERS = {"input": "content", "memory": None, "store": None}


@cache
def listed_fields() -> dict[type, list[str]]:
    """Each class, with the attributes that fitting gives it."""
    ours: list[type] = [AgainstTheRest, Plan, Trained]
    for module in map(import_module, _OURS):
        exported = [getattr(module, name) for name in module.__all__]
        ours += [k for k in exported if isinstance(k, type) and issubclass(k, BaseEstimator)]
    fields = {kind: _declared(kind) for kind in ours}
    for path, names in _SCIKIT_LEARNS.items():
        home, _, name = path.rpartition(".")
        if kind := getattr(import_module(f"sklearn.{home}"), name, None):
            fields[kind] = [*names.split(), "n_features_in_", "feature_names_in_"]
    return {kind: [n for n in names if _is_data(kind, n)] for kind, names in fields.items()}


@cache
def listed_classes() -> dict[str, type]:
    return {kind.__name__: kind for kind in listed_fields()}


def _declared(kind: type) -> list[str]:
    names = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    return sorted(name for name in names if name.endswith("_") and not name.startswith("_"))


def _is_data(kind: type, name: str) -> bool:
    """Not a property that is worked out from the other fields."""
    member = getattr(kind, name, None)
    return not isinstance(member, property) or member.fset is not None


def parameters_of(part: object) -> dict[str, object]:
    """Like `get_params`, which splitters lack."""
    return {name: getattr(part, name) for name in inspect.signature(type(part)).parameters}


def fields_of(part: object) -> dict[str, object]:
    """What fitting added."""
    kind = type(part)
    if kind.__name__ == "FrozenEstimator":  # it answers for its model's attributes
        return {}
    return {name: getattr(part, name) for name in listed_fields()[kind] if hasattr(part, name)}
