"""Linear classifiers that differ only in their loss."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from stratlib.report import paired_test

type Curve = Callable[[np.ndarray], np.ndarray]  # a function of y f(x)

LOSSES: dict[str, Curve] = {
    "hinge": lambda z: np.maximum(1 - z, 0),
    "logistic": lambda z: np.logaddexp(0, -z) / np.log(2),
    "exponential": lambda z: np.exp(-z),
    "zero-one": lambda z: (z <= 0) * 1.0,
}
# What the optimiser is given: a curve and its slope. A steep sigmoid stands in for zero-one.
SMOOTH: dict[str, tuple[Curve, Curve]] = {
    "logistic": (LOSSES["logistic"], lambda z: -expit(-z) / np.log(2)),
    "exponential": (LOSSES["exponential"], lambda z: -np.exp(-z)),
    "zero-one": (lambda z: expit(-4 * z), lambda z: -4 * expit(-4 * z) * expit(4 * z)),
}
COSTS = (0.1, 0.3, 1, 3, 10, 30)


def learn(loss: str, X: sparse.csr_matrix, y: np.ndarray, C: float) -> np.ndarray:
    """The w that minimises ½ w·w + C Σ loss(y w·x). Labels are ±1."""
    if loss == "hinge":
        svm = LinearSVC(C=C, loss="hinge", fit_intercept=False, max_iter=50_000, random_state=0)
        return svm.fit(X, y).coef_[0]
    curve, slope = SMOOTH[loss]

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        agreement = y * (X @ w)
        return w @ w / 2 + C * curve(agreement).sum(), w + C * (X.T @ (y * slope(agreement)))

    with threadpool_limits(1):  # the vectors are too short for threads to pay
        return minimize(objective, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B", tol=1e-7).x


def choose_cost(loss: str, X: sparse.csr_matrix, y: np.ndarray) -> float:
    """The C that is right most often over three folds."""

    def right(C: float) -> int:
        folds = KFold(3).split(X)
        return sum((_signs(X[b] @ learn(loss, X[a], y[a], C)) == y[b]).sum() for a, b in folds)

    return max(COSTS, key=right)


def compare_losses(
    X: sparse.csr_matrix, y: np.ndarray, X_test: sparse.csr_matrix, y_test: np.ndarray
) -> pd.DataFrame:
    """Each loss's C, its test accuracy, and its lead over the hinge with an interval, in points."""
    rows, answers = {}, {}
    for loss in LOSSES:
        C = choose_cost(loss, X, y)
        answers[loss] = _signs(X_test @ learn(loss, X, y, C))
        lead = paired_test(y_test, answers[loss], answers["hinge"])
        rows[loss] = C, *(100 * np.array([np.mean(answers[loss] == y_test), *lead[:3]]))
    columns = ["C", "Accuracy (%)", "Lead over the hinge", "from", "to"]
    return pd.DataFrame(rows, columns).T.rename_axis("Loss")


def _signs(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > 0, 1, -1)
