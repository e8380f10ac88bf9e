"""The paper's Figures 1 and 2, and the figures that explain and question them."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from stratlib.experiments.paper import FIRST_ALONE, LAST_ALONE, Curves, published_figures
from stratlib.report import plot_saving_curve

# On a linear axis most points would crowd together near 100% saved.
_STRETCH = (lambda saved: -np.log(np.maximum(1.04 - saved, 1e-9)), lambda x: 1.04 - np.exp(-x))


def _legend_below(figure: Figure, columns: int) -> Figure:
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns
    )
    return figure


def plot_panels(panels: dict[str, dict[str, pd.DataFrame]], f1: bool = False) -> Figure:
    """Saving curves by panel and name, on one scale. The legend is left to the caller."""
    figure, axes = pyplot.subplots(1, len(panels), figsize=(7, 3.2), sharex=True, sharey=True)
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        between = {
            name: curve[~curve.margin.isin([FIRST_ALONE, LAST_ALONE])]
            for name, curve in curves.items()
        }
        ax.set_prop_cycle(color=["C0", "C4", "C5"])  # black is for the published figures
        plot_saving_curve(between, ax).get_legend().remove()
        ax.set(title=title, xlabel="Kernel evaluations saved", ylabel="")
    least = axes[0].get_xlim()[0]
    axes[0].set_xscale("function", functions=_STRETCH)
    axes[0].set_xticks(
        [0, 0.5, 0.7, 0.8, 0.9, 0.95, 1], ["0%", "50%", "70%", "80%", "90%", "95%", "100%"]
    )
    axes[0].set(xlim=(least - 0.1, 1.008), ylabel="Mean F1" if f1 else "Accuracy")
    axes[0].yaxis.set_major_formatter("{x:.2f}" if f1 else "{x:.0%}")
    axes[0].locator_params("y", steps=[1, 2, 5, 10])
    return figure


def plot_cliff(by_cost: dict[float, pd.DataFrame]) -> Figure:
    panels = {f"First level's C = {C:g}": {"Algorithm 2": own} for C, own in by_cost.items()}
    return _legend_below(plot_panels(panels), 3)


def plot_figure(curves: Curves, table: int) -> Figure:
    """A panel for each learner, with the published figures of the paper's Table 1 or 3."""
    settings = [setting for setting in curves if setting.routing == "paper"]
    panels: dict[str, dict[str, pd.DataFrame]] = {setting.label: {} for setting in settings}
    # The panels share a legend, so the routings that both have come first.
    for setting in sorted(curves, key=lambda setting: setting.routing == "cross_validated"):
        name = setting.routing.replace("paper", "the paper's algorithm").replace("_", "-")
        panels[setting._replace(routing="paper").label][name] = curves[setting]
    figure = plot_panels(panels, f1=table == 3)
    for ax, setting in zip(figure.axes, settings, strict=True):
        best = curves[setting._replace(routing="contenders")].first_alone.iloc[0]
        ax.axhline(best, color="0.35", linestyle="-.", lw=0.6, label="best bag of words alone")
        theirs = published_figures(setting, table) / ([1, 1, 1, 100] if table == 3 else 100)
        black = {"color": "black", "clip_on": False, "linestyle": ""}
        ax.plot(theirs.saving, theirs.cascade, marker="*", ms=9, label="published: m = 1", **black)
        at_edge = black | {"transform": ax.get_yaxis_transform(), "ms": 5}
        ax.plot(0, theirs.kernel, marker=">", label="published: last level alone", **at_edge)
        ax.plot(1, theirs.linear, marker="<", label="published: first level alone", **at_edge)
    return _legend_below(figure, 3)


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
    return _legend_below(figure, 3)


def plot_corpus_sizes(sizes: pd.DataFrame, published: float) -> Figure:
    """The `score`, from `low` to `high`, against the `tokens` that the word space read."""
    figure, ax = pyplot.subplots()
    errors = [sizes.score - sizes.low, sizes.high - sizes.score]
    ax.errorbar(sizes.tokens, sizes.score, errors, marker="o", label="ours, with its 95% interval")
    ax.axhline(published, color="0.3", linestyle="--", label="published")
    ax.set(xscale="log", xlabel="Tokens read for the word space", ylabel="Mean F1")
    return _legend_below(figure, 2)


def plot_stream(batches: pd.DataFrame, change: int) -> Figure:
    """Each `learner` against the examples `seen`, with a band that spans the streams."""
    titles = {"correct": "Accuracy (%)", "support": "Support vectors"}
    titles["escalated"] = "Examples that reach the kernel (%)"
    figure, axes = pyplot.subplots(1, 3, figsize=(7, 2.6))
    learners = batches.groupby("learner", sort=False)
    for ax, (measure, title) in zip(axes, titles.items(), strict=True):
        for (name, own), style in zip(learners, [":", "--", "-", "-."], strict=True):
            values = own.groupby("seen")[measure].agg(["mean", "min", "max"])
            values = values.loc[change if "frozen" in name else 0 :]
            ax.plot(values["mean"], style, label=name)
            ax.fill_between(values.index, values["min"], values["max"], alpha=0.15, linewidth=0)
        ax.axvline(change, color="0.6", linewidth=0.6)
        ax.set(xlabel="Examples: films, then tweets", title=title)
    return _legend_below(figure, 4)


def plot_choices(results: pd.DataFrame, published: dict[str, pd.Series], bound: float) -> Figure:
    """Each reading's loss against its saving, at m = 1 and near 90% saved, by learner."""
    figure, axes = pyplot.subplots(1, len(published), figsize=(7, 3.1), sharex=True, sharey=True)
    for ax, (learner, paper) in zip(axes, published.items(), strict=True):
        own = results[results.learner == learner]
        near = own[own.near]
        ax.axhline(0, color="0.4", linewidth=0.6)
        ax.axhline(bound, color="0.4", linewidth=0.8, linestyle=":", label=f"a loss of {bound:g}")
        ax.plot(own.saving, own.kernel - own.cascade, "o", alpha=0.6, mew=0, label="ours, m = 1")
        ax.plot(near.margin_saving, near.lost, "^", alpha=0.7, mew=0, label="ours, near 90% saved")
        lost = paper.kernel - paper.cascade
        ax.plot(paper.saving, lost, "*", color="black", markersize=10, label="published, m = 1")
        ax.plot(90, 0, "*", color="black", ms=10, fillstyle="none", mew=0.7, label="claimed")
        ax.set(title=f"{learner.upper()}: *LIN → SPTK", xlabel="Kernel evaluations saved (%)")
    axes[0].set_ylabel("Accuracy lost against SPTK alone (points)")
    return _legend_below(figure, 5)
