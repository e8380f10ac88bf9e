"""The paper's Figures 1 and 2, and the figures that explain and question them."""

import numpy as np
import pandas as pd
from matplotlib import colors, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_ROUTINGS = {"paper": ("the paper's algorithm", "o"), "cross_validated": ("cross-validated", "s")}
_SAVED_TICKS = np.array([0, 50, 70, 80, 90, 95, 97, 99, 99.7, 99.9, 99.99])
# Where a label may stand, in points from its marker.
_SIDES = np.array([(0, 7), (0, -8), (6, 6), (-6, -7), (-6, 6), (6, -7), (10, 0), (-10, 0)])


def plot_figure(points: pd.DataFrame, score_name: str) -> Figure:
    """`paper.curves` as a figure two columns wide, with a panel for each learner."""
    figure, axes = pyplot.subplots(1, points.learner.nunique(), figsize=(7, 3.1), squeeze=False)
    figure.supylabel(score_name)
    # On a linear axis most points would crowd together near 100% saved.
    points = points.assign(remaining=(100 - points.saving).clip(lower=0.01))
    panels = list(
        zip(axes.flat, (own for _, own in points.groupby("learner", sort=False)), strict=True)
    )
    for ax, own in panels:
        _plot_references(ax, own[own.saving.isna()])
        _plot_curves(ax, own.dropna(subset="saving"))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.draw_without_rendering()  # labels are placed by where things end up on the page
    for ax, own in panels:
        _label_margins(ax, own.dropna(subset="saving"), own.score[own.saving.isna()])
    return figure


def _plot_references(ax: Axes, learners: pd.DataFrame) -> None:
    for alone in learners.itertuples():
        is_linear = alone.levels == "*LIN"
        label, dashes = ("*LIN alone", ":") if is_linear else ("last level alone", "--")
        ax.axhline(alone.score, label=label, linestyle=dashes, color="0.3", linewidth=0.8)
        if not is_linear:
            ax.axhspan(alone.low, alone.high, color="0.93", zorder=0, label="its 95% interval")


def _plot_curves(ax: Axes, cascades: pd.DataFrame) -> None:
    for routing, line in cascades.groupby("routing", sort=False):
        name, marker = _ROUTINGS[routing]
        x, y, spread = line[["remaining", "score", "spread"]].to_numpy(float).T
        ax.plot(x, y, marker=marker, color=_colour(routing), label=name)
        ax.fill_between(x, y - spread, y + spread, color=_colour(routing), alpha=0.13, linewidth=0)
    ax.set(xscale="log", xlabel="Kernel evaluations saved (%)")
    ax.set_xticks(100 - _SAVED_TICKS, [f"{tick:g}" for tick in _SAVED_TICKS])
    ax.set_xlim(min(cascades.remaining.max() * 1.6, 130), cascades.remaining.min() / 1.6)
    ax.margins(y=0.1)
    ax.minorticks_off()
    ax.set_title(f"{cascades.learner.iloc[0].upper()}: {cascades.levels.iloc[0].replace('>', '→')}")


def _colour(routing: str) -> str:
    return f"C{list(_ROUTINGS).index(routing)}"


def _label_margins(ax: Axes, cascades: pd.DataFrame, references: pd.Series) -> None:
    """Put each margin on the side of its point that is farthest from lines and other labels."""

    def on_page(points: np.ndarray) -> np.ndarray:
        return ax.transData.transform(points) * 72 / ax.figure.dpi

    points = cascades[["remaining", "score"]].to_numpy(float)
    centres = on_page(points)
    heights = on_page(np.column_stack([np.ones(len(references)), references]))[:, 1]
    joined = np.diff(cascades.margin) > 0
    along_lines = np.linspace(centres[:-1][joined], centres[1:][joined], 8).reshape(-1, 2)
    taken = np.vstack([centres, along_lines])
    for point, centre, row in zip(points, centres, cascades.itertuples(), strict=True):
        places = centre + _SIDES
        # A label is half as wide again as it is high.
        room = np.linalg.norm((places[:, None] - taken) / (1.5, 1), axis=2).min(axis=1)
        for height in heights:
            room = np.minimum(room, 1.4 * np.abs(places[:, 1] - height))
        best = room.argmax()
        taken = np.vstack([taken, places[best] + [[-4, 0], [4, 0], [0, 2], [0, -2]]])
        darker = 0.75 * np.array(colors.to_rgb(_colour(row.routing)))
        ax.annotate(
            f"{row.margin:g}",
            point,
            tuple(_SIDES[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            size=6,
            color=darker,
        )


def plot_margin(scores: pd.DataFrame, name: str, margin: float) -> Figure:
    """Histograms of a binary model's `score`, by `part` and by whether examples are `positive`."""
    figure, axes = pyplot.subplots(1, scores.part.nunique(), figsize=(7, 2.3), sharex=True)
    bins = np.arange(-4.1, 4.11, 0.2)
    for ax, (part, own) in zip(axes, scores.groupby("part", sort=False), strict=True):
        ax.axvspan(-margin, margin, color="0.92", zorder=0, label="inside the margin: goes on")
        ax.axvline(0, color="0.4", linewidth=0.6)
        clipped = own.score.clip(-4, 4)
        ax.hist(clipped[own.positive], bins, label=name)
        ax.hist(clipped[~own.positive], bins, histtype="step", linewidth=1.2, label="other classes")
        ax.set(title=part, xlabel="First level's score, p", ylabel="Questions")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_corpus_sizes(sizes: pd.DataFrame, published: float) -> Figure:
    """The `score`, from `low` to `high`, against the `tokens` that the word space read."""
    figure, ax = pyplot.subplots()
    errors = [sizes.score - sizes.low, sizes.high - sizes.score]
    ax.errorbar(sizes.tokens, sizes.score, errors, marker="o", label="ours, with its 95% interval")
    ax.axhline(published, color="0.3", linestyle="--", label="published")
    ax.set(xscale="log", xlabel="Tokens read for the word space", ylabel="Mean F1")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def plot_choices(results: pd.DataFrame, published: dict[str, pd.Series], bound: float) -> Figure:
    """`Choices.run`'s losses against its savings, at m = 1 and near 90% saved, by learner."""
    figure, axes = pyplot.subplots(1, len(published), figsize=(7, 3.1), sharey=True)
    for ax, (learner, paper) in zip(axes, published.items(), strict=True):
        own = results[results.learner == learner]
        near = own[own.near]
        ax.axhline(0, color="0.4", linewidth=0.6)
        ax.axhline(bound, color="0.4", linewidth=0.8, linestyle=":", label=f"a loss of {bound:g}")
        ax.plot(own.saving, own.kernel - own.cascade, "o", alpha=0.6, mew=0, label="ours, m = 1")
        ax.plot(near.margin_saving, near.lost, "^", alpha=0.7, mew=0, label="ours, near 90% saved")
        lost = paper.kernel - paper.cascade
        ax.plot(paper.saving, lost, "*", color="black", markersize=10, label="published, m = 1")
        claim = {"color": "black", "markersize": 10, "fillstyle": "none", "markeredgewidth": 0.7}
        ax.plot(90, 0, "*", **claim, label="claimed")
        ax.set(title=f"{learner.upper()}: *LIN → SPTK", xlabel="Kernel evaluations saved (%)")
    axes[0].set_ylabel("Accuracy lost against SPTK alone (points)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
