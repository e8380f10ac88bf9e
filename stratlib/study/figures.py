"""A study's two figures. Each is one column wide, so that it can be read on a phone."""

from typing import TYPE_CHECKING

import pandas as pd

from stratlib.report.export import plot_text
from stratlib.study.result import SAVED, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_scores(study: Study) -> "Figure":
    """Each model's test score with its interval, beside its measured time."""
    from matplotlib.figure import Figure

    scores = study.scores
    figure = Figure(figsize=(3.6, 0.6 + 0.27 * len(scores)))
    left, right = figure.subplots(
        1, 2, sharey=True, width_ratios=(3, 2), gridspec_kw={"wspace": 0.08}
    )
    left.locator_params("x", nbins=4)
    places = range(len(scores))
    colours = [
        "C0" if name == SAVED else "C1" if name in study.baselines else "0.45"
        for name in scores.index
    ]
    left.hlines(places, 100 * scores.low, 100 * scores.high, colours)
    left.scatter(100 * scores.score, places, 16, colours)
    left.set_yticks(places, [plot_text(name, 20) for name in scores.index])
    left.set(xlabel=f"Test {study.score_name} (%)", ylim=(len(scores) - 0.5, -0.5))
    bars = right.barh(places, scores.ms, 0.6, color=colours)
    right.bar_label(bars, study.score_table()["ms per example"], padding=2)
    right.set(xlabel="ms per example", xlim=(0, 1.35 * scores.ms.max()))
    return figure


def choices(study: Study) -> pd.DataFrame:
    """The data of `plot_choice`: the model's frontier, with the saved row marked."""
    frontier = study.model.frontier_
    return frontier.assign(chosen=frontier.index == study.model.point_)


def plot_choice(study: Study) -> "Figure":
    """The cascades that the folds compared, with the saved one ringed."""
    from matplotlib.figure import Figure

    frontier, point = study.model.frontier_, study.model.point_
    alone = frontier[frontier.yardstick].iloc[0]
    cost, score = 100 * frontier.cost / alone.cost, 100 * frontier.score
    figure = Figure(figsize=(3.6, 2.6))
    ax = figure.subplots()
    last = plot_text(study.model.level_names_[-1], 20)
    floor = 100 * (alone.score - study.settings["tolerance"])
    ax.plot(cost, score, ".-", linewidth=0.6, label="cascades tried")
    ax.plot(100, 100 * alone.score, "s", color="black", label=f"{last} level alone")
    ax.axhline(floor, color="0.5", linestyle=":", label="that level less the tolerance")
    ax.plot(cost[point], score[point], "o", color="C4", fillstyle="none", ms=9, label=SAVED)
    ax.set(xlabel=f"Work, as a share of the {last} level's (%)")
    ax.set(ylabel=f"{study.score_name[0].upper()}{study.score_name[1:]} on the folds (%)")
    ax.legend(loc="lower right", frameon=True, edgecolor="none")
    return figure
