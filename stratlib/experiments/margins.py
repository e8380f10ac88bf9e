"""The margin as a picture, still and with sliders."""

import ipywidgets
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.svm import SVC, LinearSVC

from stratlib import StratifiedClassifier
from stratlib._support.memory import one_call
from stratlib.cascade.gates import Question
from stratlib.cascade.plan import Plan, Replay
from stratlib.cascade.routing import confidence

_SHADE = "0.88"


def plot_band(X: np.ndarray, y: np.ndarray, margin: float) -> tuple[Figure, pd.DataFrame]:
    """Points in a plane, as a straight line classifies them alone and with a curve's help."""
    levels = [LinearSVC(), SVC(C=10)]
    cascade = StratifiedClassifier(levels, margin, train_on="all").fit(X, y)
    line = cascade.levels_[0][0]
    across, up = np.meshgrid(*np.linspace(X.min(0) - 0.2, X.max(0) + 0.2, 200).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    line_scores = line.decision_function(grid).reshape(across.shape)
    figure, axes = pyplot.subplots(1, 2, figsize=(7, 2.6))
    points = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": y})
    for ax, name, model in zip(
        axes, ["The line alone", "The cascade"], [line, cascade], strict=True
    ):
        ax.contourf(across, up, line_scores, [-margin, margin], colors=_SHADE)
        answers = model.predict(grid).reshape(across.shape)
        ax.contour(across, up, answers, [0.5], colors="k", linewidths=0.8)
        points[name] = model.predict(X)
        wrong = points[name] != y
        for label, marker in enumerate("o^"):
            ax.scatter(*X[y == label].T, 7, marker=marker, label=f"class {'AB'[label]}")
        ax.scatter(*X[wrong].T, 40, facecolors="none", edgecolors="C4", label="wrong answer")
        ax.plot([], [], color="k", linewidth=0.8, label="where the answer changes")
        ax.fill([], [], color=_SHADE, label="inside the line's margin")
        ax.set(title=f"{name}: {wrong.sum()} wrong", xticks=[], yticks=[])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure, points.assign(sent_on=cascade.trace(X).level == 2)


def plot_confidence(
    confidence: np.ndarray, right: np.ndarray, margin: float
) -> tuple[Figure, pd.DataFrame]:
    """How many right and wrong answers a classifier gave at each confidence."""
    edges = np.arange(0, confidence.max() + 0.1, 0.1)
    counts = pd.DataFrame({"from": edges[:-1], "to": edges[1:]})
    counts["wrong"], counts["right"] = (
        np.histogram(confidence[r], edges)[0] for r in (~right, right)
    )
    figure, ax = pyplot.subplots(figsize=(7, 2.4))
    ax.axvspan(0, margin, color=_SHADE, label=f"inside a margin of {margin:g}: sent on")
    bars: dict = {"width": 0.09, "align": "edge"}
    ax.bar(counts["from"], counts.right, bottom=counts.wrong, label="answered rightly", **bars)
    ax.bar(counts["from"], counts.wrong, color="C1", label="answered wrongly", **bars)
    ax.set(xlabel="Confidence: the best score minus the second", ylabel="Questions", xlim=0)
    ax.axvline(margin, color="black", linestyle="--", linewidth=0.8)
    ax.margins(y=0.2)
    ax.legend()
    return figure, counts


class MarginExplorer:
    """Replays a fitted automatic cascade of two levels on a test set, at any margin.

    It keeps its own copy of the scores, so nothing that a notebook does later can change it.
    """

    def __init__(self, cascade: StratifiedClassifier, test: pd.DataFrame) -> None:
        with one_call():
            scores = {
                version: trained.model.decision_function(test.text).reshape(len(test), -1)
                for version, (trained,) in cascade.versions_.items()
            }
        truth = test.label.to_numpy(copy=True)
        self.replay = Replay(scores, truth, [Question(cascade.classes_)], cascade.rule)
        self.shares = sorted(share for level, share in scores if level)
        self.start = cascade.plan_
        self.widest = np.floor(confidence(scores[0, 1.0]).max()) + 1  # it sends everything on

    def outcome(self, margin: float, share: float) -> tuple[float, float]:
        """The percentages of the examples that are sent on, and that are answered rightly."""
        plan = Plan(share, (margin,))
        sent_on = sum(len(visit.rows) for visit in self.replay.run(plan)[1][1:])
        return 100 * sent_on / len(self.replay.y), 100 * self.replay.correct(plan).mean()

    def sliders(self) -> ipywidgets.Widget:
        """Sliders for the margin and the training share, which start at the cascade's own."""
        start = min(self.start.margins[0], self.widest)
        shares = [(f"{share:.0%}", share) for share in self.shares]
        share = self.start.train_share if self.start.train_share in self.shares else 1.0
        return ipywidgets.interactive(
            self._draw,
            margin=ipywidgets.FloatSlider(
                start, min=0, max=self.widest, step=0.05, continuous_update=False
            ),
            share=ipywidgets.SelectionSlider(options=shares, value=share),
        )

    def _draw(self, margin: float, share: float) -> None:
        sent_on, right = self.outcome(margin, share)
        print(f"Margin {margin:.2f}: {sent_on:.1f}% sent on, {right:.1f}% right")
        figure, ax = pyplot.subplots()
        curve = [self.outcome(other, share) for other in np.linspace(0, self.widest, 81)]
        ax.plot(*np.transpose(curve), label="every margin")
        ax.plot(sent_on, right, "o", markersize=7, label="this margin")
        ax.set(xlabel="Questions sent on (%)", ylabel="Test accuracy (%)")
        ax.legend(loc="lower right")
        pyplot.close(figure)
        display(figure)
