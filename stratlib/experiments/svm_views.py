"""A support vector machine on points in a plane: drawn, and solved a second way."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.optimize import LinearConstraint, minimize

from stratlib import KernelSVC
from stratlib.kernels import LinearKernel


def solve_primal(X: np.ndarray, y: np.ndarray, C: float) -> tuple[float, np.ndarray]:
    """The least value of the primal and its w, by a general optimiser. Labels are ±1."""
    count, width = X.shape
    # The unknowns are w, then b, then a slack for each example.
    weights, slacks = slice(width), slice(width + 1, None)
    margins = LinearConstraint(np.column_stack([y[:, None] * X, y, np.eye(count)]), lb=1)
    found = minimize(
        lambda unknowns: unknowns[weights] @ unknowns[weights] / 2 + C * unknowns[slacks].sum(),
        np.concatenate([np.zeros(width + 1), np.ones(count)]),
        jac=lambda unknowns: np.concatenate([unknowns[weights], [0], np.full(count, C)]),
        bounds=[(None, None)] * (width + 1) + [(0, None)] * count,
        constraints=margins,
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return found.fun, found.x[weights]


def onto_margin(svm: KernelSVC, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Where each point would have to move for a linear SVM to leave it no slack."""
    w = svm.dual_coef_[0] @ X[svm.support_]
    slack = np.maximum(1 - y * svm.decision_function(X), 0)
    return X + np.outer(y * slack, w) / (w @ w)


def plot_svms(
    svms: dict[str, KernelSVC], X: np.ndarray, y: np.ndarray
) -> tuple[Figure, pd.DataFrame]:
    """A panel for each SVM, over the points that it learnt from, and the points' scores."""
    figure, axes = pyplot.subplots(1, len(svms), figsize=(7, 2.4))
    points = []
    for ax, (title, svm) in zip(axes, svms.items(), strict=True):
        _draw(ax, svm, X, y)
        ax.set_title(f"{title}: {len(svm.support_)} support vectors")
        panel = pd.DataFrame({"panel": title, "x1": X[:, 0], "x2": X[:, 1], "y": y})
        is_support = panel.index.isin(svm.support_)
        points.append(panel.assign(score=svm.decision_function(X), support=is_support))
    key = axes[0].get_legend_handles_labels()[0]
    key.append(Line2D([], [], color="k", linewidth=0.7, label="score 0"))
    key.append(Line2D([], [], color="k", linewidth=0.7, linestyle="--", label="score ±1"))
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure, pd.concat(points, ignore_index=True)


def _draw(ax: Axes, svm: KernelSVC, X: np.ndarray, y: np.ndarray) -> None:
    across, up = np.meshgrid(*np.linspace(X.min(0) - 0.4, X.max(0) + 0.4, 120).T)
    scores = svm.decision_function(np.column_stack([across.ravel(), up.ravel()]))
    lines: dict = {"colors": "k", "linestyles": ["--", "-", "--"], "linewidths": 0.7}
    ax.contour(across, up, scores.reshape(across.shape), [-1, 0, 1], **lines)
    for sign, marker, label in (1, "o", "y = +1"), (-1, "^", "y = −1"):
        ax.scatter(X[y == sign, 0], X[y == sign, 1], marker=marker, s=9, zorder=3, label=label)
    rings = X[svm.support_].T
    ax.scatter(
        rings[0], rings[1], s=40, facecolors="none", edgecolors="k", lw=0.4, label="support vector"
    )
    if isinstance(svm.kernel, LinearKernel):
        across, up = np.stack([X, onto_margin(svm, X, y)]).transpose(2, 0, 1)
        ax.plot(across, up, color="0.55", linewidth=0.7)[0].set_label("slack")
    ax.set(xticks=[], yticks=[], aspect=1)
