"""What a kernel machine costs in memory and in evaluations, against what it gets right."""

import tracemalloc
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from stratlib import KernelSVC, count_costs
from stratlib._support.types import Classifier
from stratlib.report import paired_test


def measure_fit(svm: KernelSVC, train: pd.DataFrame) -> dict[str, float]:
    """Fit the SVM, and report its peak of traced memory and its kernel evaluations."""
    tracemalloc.start()
    try:
        with count_costs() as costs:
            svm.fit(train, train.label)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return {
        "Peak memory (MB)": peak / 2**20,
        "Evaluations (millions)": costs["kernel_evaluations"] / 1e6,
        "Support vectors": len(svm.support_),
    }


def measure_predictions(
    methods: Mapping[str, Mapping[str, Classifier]], test: pd.DataFrame
) -> pd.DataFrame:
    """Evaluations per example and accuracy of fitted models, and the loss against the first."""
    rows, answers = {}, []
    for method, settings in methods.items():
        for setting, model in settings.items():
            with count_costs() as costs:
                answers.append(model.predict(test))
            loss = paired_test(test.label, answers[0], answers[-1])
            points = 100 * np.array([np.mean(answers[-1] == test.label), *loss[:3]])
            rows[method, setting] = costs["kernel_evaluations"] / len(test), *points
    columns = ["Evaluations", "Accuracy (%)", "Loss", "from", "to"]
    return pd.DataFrame(rows, columns).T.rename_axis(["Method", "Setting"])


def best_within(points: pd.DataFrame, evaluations: float) -> pd.DataFrame:
    """For each method, the setting that spends most without passing `evaluations`.

    Cost picks the row, so that no setting is chosen by its test score.
    """
    affordable = points[points.Evaluations <= evaluations]
    return points.loc[affordable.Evaluations.groupby("Method", sort=False).idxmax().tolist()]


def plot_savings(points: pd.DataFrame) -> Figure:
    """Accuracy against evaluations, with a line for each method."""
    figure, ax = pyplot.subplots(figsize=(7, 3))
    ax.axhline(points["Accuracy (%)"].iloc[0], color="0.6", linestyle=":", linewidth=0.8)
    methods = points.groupby("Method", sort=False)
    for marker, (method, own) in zip("*Pvso^", methods, strict=False):
        style: dict = {"linestyle": "", "markersize": 7} if len(own) == 1 else {}
        ax.plot(own.Evaluations, own["Accuracy (%)"], marker=marker, label=method, **style)
    ax.set(xscale="log", xlabel="Kernel evaluations per question", ylabel="Test accuracy (%)")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside right center")
    return figure
