"""Calling LIBSVM on a Gram matrix, so that it always ends and Ctrl-C is heard."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from stratlib._support.compiled import compiled
from stratlib._support.parallel import interruptibly

MAX_STEPS = 10_000_000  # LIBSVM's own limit, which scikit-learn lifts

type Solution = tuple[np.ndarray, float]  # the signed α of every example, and the intercept


def round_for_libsvm(gram: np.ndarray) -> np.ndarray:
    """Round to single precision, in place.

    LIBSVM keeps the matrix in single precision and its diagonal in double. Where two examples
    differ by less than that rounding, it would step back and forth between them for ever.
    """
    if not _round(gram):
        raise OverflowError("kernel values above 1e38 are too large to fit: set normalize=True")
    return gram


@compiled()
def _round(gram: np.ndarray) -> bool:
    is_finite = True
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            gram[i, j] = np.float32(gram[i, j])
            is_finite &= abs(gram[i, j]) < np.inf
    return is_finite


def separate(gram: np.ndarray, signs: np.ndarray, costs: np.ndarray, tol: float) -> Solution:
    """The SVM between the examples of sign +1 and -1, each with its own C, which may be 0."""
    alphas, rows = np.zeros(len(signs)), np.flatnonzero(costs)
    if len(sides := np.unique(signs[rows])) < 2:
        return alphas, sides.sum()
    gram = gram if len(rows) == len(signs) else gram[np.ix_(rows, rows)]
    svm = SVC(tol=tol, random_state=0)
    alphas[rows], intercept = _solve(svm, gram, signs[rows].astype(int), costs[rows])
    return alphas, intercept


def regress(
    gram: np.ndarray, targets: np.ndarray, costs: np.ndarray, epsilon: float, tol: float
) -> Solution:
    return _solve(SVR(epsilon=epsilon, tol=tol), gram, targets, costs)


def _solve(svm: SVC | SVR, gram: np.ndarray, y: np.ndarray, costs: np.ndarray) -> Solution:
    svm.set_params(kernel="precomputed", cache_size=100, max_iter=MAX_STEPS)

    def fit() -> None:
        with config_context(assume_finite=True):  # the kernel has checked
            svm.fit(gram, y, np.ascontiguousarray(costs))

    interruptibly(fit)
    if svm.fit_status_:
        raise RuntimeError(
            f"the SVM has not converged in {MAX_STEPS:,} steps: lower C, or scale the kernel's "
            "values down to about 1, as normalize=True does"
        )
    alphas = np.zeros(len(y))
    alphas[svm.support_] = svm.dual_coef_[0]
    return alphas, svm.intercept_[0]
