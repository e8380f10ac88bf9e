"""What a cascade did with a test set, and what else it could do."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stratlib.report.export import plot_text
from stratlib.scores.intervals import proportion_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def summarize_trace(
    trace: pd.DataFrame, truth: ArrayLike | None = None, names: Sequence[str] | None = None
) -> pd.DataFrame:
    """What each level of a cascade did.

    Parameters
    ----------
    trace : DataFrame
        From `StratifiedClassifier.trace`.
    truth : array-like, optional
        The true labels.
    names : sequence of str, optional
        By default the levels' own names, or numbers from 1 if they were given none.

    Returns
    -------
    DataFrame
        A row per level. `reached` examples came to it and `answered` ended there, a `share` of
        all. It spent `kernel_evaluations` and `seconds` on them. With the true labels, `accuracy`
        is that of its answers, from `low` to `high` at 95%.

    Examples
    --------
    >>> summarize_trace(cascade.trace(test.text), test.label)  # doctest: +SKIP
    """
    levels = range(1, trace.filter(regex=r"^decision_\d+$").shape[1] + 1)
    names = _given_names(trace) if names is None else names
    truth = None if truth is None else np.asarray(truth)
    if names is not None and len(names) != len(levels):
        raise ValueError(f"{len(names)} names for {len(levels)} levels")
    if truth is not None and len(truth) != len(trace):
        raise ValueError(f"{len(truth)} true labels for a trace of {len(trace)} examples")
    rows = []
    for level in levels:
        ended = (trace.level == level).to_numpy()
        row = {"reached": trace[f"score_{level}"].count(), "answered": ended.sum()}
        row["share"] = ended.mean()
        if truth is not None:
            right = trace.prediction.to_numpy()[ended] == truth[ended]
            interval = proportion_interval(right.sum(), len(right)) if len(right) else [np.nan] * 3
            row |= dict(zip(("accuracy", "low", "high"), interval, strict=True))
        row |= {cost: trace[f"{cost}_{level}"].sum() for cost in ("kernel_evaluations", "seconds")}
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(levels if names is None else names, name="level"))


def _given_names(trace: pd.DataFrame) -> list[str] | None:
    # A trace that has been through a CSV file no longer knows the levels that gave no answer.
    if "level_name" not in trace or trace.level_name.dtype != "category":
        return None
    names = list(trace.level_name.cat.categories)
    return None if names == [f"level{place + 1}" for place in range(len(names))] else names


def plot_trace(summary: pd.DataFrame, cost: str = "seconds", ax: "Axes | None" = None) -> "Axes":
    """Bars for each level of `summarize_trace`: its answers, their accuracy, its share of `cost`.

    Parameters
    ----------
    summary : DataFrame
        From `summarize_trace`.
    cost : {"seconds", "kernel_evaluations"}
        Evaluations give the same figure on every run.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> plot_trace(summarize_trace(cascade.trace(test.text), test.label))  # doctest: +SKIP
    """
    ax, places = _axes(ax), np.arange(len(summary))
    bars = {"share of answers": summary.share}
    if "accuracy" in summary:
        bars["their accuracy"] = summary.accuracy
    bars["share of " + cost.removeprefix("kernel_")] = summary[cost] / (summary[cost].sum() or 1)
    width = 0.84 / len(bars)
    for step, (label, values) in enumerate(bars.items()):
        middles, tops = places + (step + 0.5) * width - 0.42, values
        ax.bar(middles, 100 * values, width, label=label)
        if label == "their accuracy":
            tops = summary.high
            ax.vlines(middles, 100 * summary.low, 100 * tops, color="black", linewidth=0.7)
        for middle, top, value in zip(middles, tops, values, strict=True):
            if not np.isnan(value):
                ax.text(middle, 100 * top + 1, f"{100 * value:.0f}", ha="center", size="small")
    labels = [f"{plot_text(name, 20)}\n{count:,}" for name, count in summary.answered.items()]
    ax.set_xticks(places, labels)
    ax.set(xlabel="Level, and examples answered", ylabel="%", ylim=(0, 108))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handlelength=1, columnspacing=1)
    return ax


def plot_frontier(
    frontier: pd.DataFrame, point: int | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The best score at each cost, in a band of one standard error of the loss.

    Parameters
    ----------
    frontier : DataFrame
        A cascade's `frontier_`.
    point : int, optional
        A row to ring, such as its `point_`.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> plot_frontier(cascade.frontier_, cascade.point_)  # doctest: +SKIP
    """
    ax = _axes(ax)
    alone = frontier[frontier.yardstick].iloc[0]
    cost, score, error = frontier.cost / alone.cost, frontier.score, frontier.loss_error
    best = score == score.cummax()
    (line,) = ax.step(cost[best], score[best], ".-", where="post", label="best at each cost")
    band = (score - error)[best], (score + error)[best]
    ax.fill_between(cost[best], *band, step="post", color=line.get_color(), alpha=0.15, linewidth=0)
    ax.axhline(alone.score, color="0.6", linestyle=":", linewidth=0.8)
    ax.plot(1, alone.score, "s", color="black", label="last level alone")
    if "certified" in frontier:
        certified = frontier.certified & ~frontier.yardstick
        ax.plot(cost[certified], score[certified], "^", color="C1", label="certified")
    if point is not None:
        ax.plot(cost[point], score[point], "o", color="C4", fillstyle="none", ms=9, label="in use")
    ax.set_xscale("symlog", linthresh=0.01, linscale=0.5)  # a first level may cost next to nothing
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set_xlim(-0.002, 1.3 * cost.max())
    ax.set(xlabel="Cost against the last level alone", ylabel="Cross-validated score")
    ax.legend(frameon=True, edgecolor="none")
    return ax


def plot_saving_curve(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame], ax: "Axes | None" = None
) -> "Axes":
    """Score against the share of the last level's work that is saved, as in the paper's figures.

    The first curve has its margins beside its points, its 95% interval as a band, and its two
    levels alone as level lines.

    Parameters
    ----------
    curves : DataFrame or dict of them
        From `saving_curve`, by their names in the legend. Each rule gets a line.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    ax, named = _axes(ax), {"": curves} if isinstance(curves, pd.DataFrame) else curves
    lines = {}
    for name, table in named.items():
        for rule, rows in table.groupby("rule", sort=False):
            parts = [str(name), rule if table.rule.nunique() > 1 else ""]
            lines[", ".join(filter(None, parts)) or "cascade"] = rows.sort_values("saving")
    if not lines:
        raise ValueError("there is no curve to draw")
    for marker, (label, rows) in zip(cycle("os^Dv<>"), lines.items()):
        ax.plot(rows.saving, rows.score, marker=marker, markersize=3, label=plot_text(label, 40))
    first, colour = next(iter(lines.values())), ax.lines[-len(lines)].get_color()
    ax.fill_between(first.saving, first.low, first.high, color=colour, alpha=0.1, linewidth=0)
    for level, style in [("last", "--"), ("first", ":")]:
        alone = first[f"{level}_alone"].iloc[0]
        ax.axhline(alone, color="0.35", linestyle=style, lw=0.8, label=f"{level} level alone")
    span, before = np.ptp(np.concatenate([rows.saving for rows in lines.values()])), -np.inf
    for point in first.itertuples():
        if point.saving - before > span / 14:  # or it would cover its neighbour
            text, before = ", ".join(f"{m:.3g}" for m in np.ravel(point.margin)), point.saving
            note = ax.annotate(
                text, (point.saving, point.score), (0, -4), textcoords="offset points"
            )
            note.set(color=colour, size="x-small", ha="center", va="top")
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set(xlabel="Work saved at the last level", ylabel="Score")
    ax.legend(fontsize="small")
    return ax


def _axes(ax: "Axes | None") -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots()[1] if ax is None else ax
