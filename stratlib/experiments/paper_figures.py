"""The paper's Figures 1 and 2."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FixedLocator

from stratlib.experiments.paper import FIRST_ALONE, LAST_ALONE, Curves, published_figures
from stratlib.report import plot_saving_curve

# On a linear axis most points would crowd together near 100% saved.
_STRETCH = (lambda saved: -np.log(np.maximum(1.04 - saved, 1e-9)), lambda x: 1.04 - np.exp(-x))


def legend_below(figure: Figure, columns: int) -> Figure:
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns)
    return figure


def plot_panels(panels: dict[str, dict[str, pd.DataFrame]], f1: bool = False) -> Figure:
    """Saving curves by panel and name, on one scale. The legend is left to the caller."""
    figure, axes = pyplot.subplots(1, len(panels), figsize=(7, 3.2), sharex=True, sharey=True)
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        between = {
            name: curve[~curve.margin.isin([FIRST_ALONE, LAST_ALONE])]
            for name, curve in curves.items()
        }
        ax.set_prop_cycle(color=["#0072B2", "#009E73", "#D55E00"])  # black is for the paper
        plot_saving_curve(between, ax).legend().remove()
        pyplot.setp(ax.texts, path_effects=[withStroke(linewidth=1.5, foreground="white")])
        ax.set(title=title, xlabel="Kernel evaluations saved", ylabel="")
    least = axes[0].get_xlim()[0]
    axes[0].set_xscale("function", functions=_STRETCH)
    ticks = [0, 0.5, 0.7, 0.8, 0.9, 0.95, 1] if len(panels) < 3 else [0, 0.5, 0.8, 0.9, 0.95, 1]
    axes[0].xaxis.set_major_locator(FixedLocator(ticks))
    axes[0].xaxis.set_major_formatter("{x:.0%}")
    axes[0].set(xlim=(least - 0.1, 1.008), ylabel="Mean F1" if f1 else "Accuracy")
    axes[0].yaxis.set_major_formatter("{x:.2f}" if f1 else "{x:.0%}")
    axes[0].locator_params("y", steps=[1, 2, 5, 10])
    return figure


def plot_figure(curves: Curves, table: int) -> Figure:
    """A panel for each learner, with the published figures of the paper's Table 1 or 3."""
    settings = [setting for setting in curves if setting.routing == "paper"]
    panels: dict[str, dict[str, pd.DataFrame]] = {setting.label: {} for setting in settings}
    for setting, curve in curves.items():
        name = setting.routing.replace("paper", "the paper's algorithm").replace("_", "-")
        panels[setting._replace(routing="paper").label][name] = curve
    figure = plot_panels(panels, f1=table == 3)
    for ax, setting in zip(figure.axes, settings, strict=True):
        if (ours := curves.get(setting._replace(routing="contenders"))) is not None:
            best = ours.first_alone.iloc[0]
            ax.axhline(best, color="0.35", linestyle="-.", lw=0.6, label="best bag of words alone")
        theirs = published_figures(setting, table) / ([1, 1, 1, 100] if table == 3 else 100)
        black: dict = {"color": "black", "clip_on": False, "linestyle": ""}
        ax.plot(theirs.saving, theirs.cascade, marker="*", ms=9, label="published: m = 1", **black)
        at_edge: dict = black | {"transform": ax.get_yaxis_transform(), "ms": 5}
        ax.plot(0, theirs.kernel, marker=">", label="published: last level alone", **at_edge)
        ax.plot(1, theirs.linear, marker="<", label="published: first level alone", **at_edge)
    return legend_below(figure, 3)
