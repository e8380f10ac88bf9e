"""The paper's tables and figures, from the results of `Task.run`."""

from typing import Any

import numpy as np
import pandas as pd

from stratlib.experiments.paper_task import MARGINS, Setting, pick
from stratlib.report.run import data_file

_COLUMNS = ["score", "spread", "low", "high", "saving", "pair_saving", "text_saving"]


def _published(*tables: int) -> pd.DataFrame:
    cells = pd.read_csv(data_file("published.csv")).fillna({"rule": ""})
    return cells[cells.table.isin(tables)]


def table_settings(*tables: int) -> list[Setting]:
    """The learners and cascades of the paper's numbered tables, each after its earlier levels."""
    cells = _published(*tables)
    return list(dict.fromkeys(map(Setting, cells.learner, cells.levels)))


def beside_published(results: pd.DataFrame, table: int) -> pd.DataFrame:
    """Every cell of one of the paper's tables, ours beside the published one."""
    cells = _published(table).sort_values("learner", kind="stable", ascending=False)
    rows = []
    for _, cell in cells.iterrows():
        ours = pick(results, Setting(cell.learner, cell.levels), cell.rule)
        rows.append(
            {"learner": cell.learner.upper(), "levels": cell.levels, "rule": cell.rule}
            | {"published": cell.score}
            | dict(ours[_COLUMNS[:4]])
            | {"published_saving": cell.saving_percent}
            | {name: round(ours[name], 1) for name in _COLUMNS[4:]}
        )
    return pd.DataFrame(rows)


def curve_settings(levels: dict[str, str]) -> list[Setting]:
    """Each learner's cascade at the figures' margins and at 2; for the SVM, by both routings."""
    routings = {"svm": ["paper", "cross_validated"], "pa": ["paper"]}
    return [
        Setting(learner, cascade, margin, routing)
        for learner, cascade in levels.items()
        for routing in routings[learner]
        for margin in [*MARGINS, 2.0]
    ]


def curves(results: pd.DataFrame, levels: dict[str, str]) -> pd.DataFrame:
    """The points of a figure under MCompl, then its linear and monolithic references."""
    points = [setting for setting in curve_settings(levels) if setting.margin in MARGINS]
    points += [Setting(learner, "*LIN") for learner in levels]
    points += [Setting(*cascade).monolithic() for cascade in levels.items()]
    return pd.DataFrame([pick(results, point) for point in points])[[*Setting._fields, *_COLUMNS]]


def predictions(results: pd.DataFrame, truth: np.ndarray) -> pd.DataFrame:
    """A row per test example, and a column per setting, rule and shuffle."""
    columns = {"truth": truth}
    for _, row in results.iterrows():
        name = f"{row.learner}|{row.levels}|m={row.margin:g}|{row.routing}|{row.rule}"
        columns |= {f"{name}|{shuffle}": run for shuffle, run in enumerate(row.predictions)}
    return pd.DataFrame(columns)


def plot_figure(points: pd.DataFrame, score_name: str) -> Any:
    """`curves` as a figure two columns wide, with a panel for each learner."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, points.learner.nunique(), figsize=(7, 3.1), squeeze=False)
    for ax, (_, own) in zip(axes.flat, points.groupby("learner", sort=False), strict=True):
        plot_curves(own, score_name, ax)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def plot_curves(points: pd.DataFrame, score_name: str, ax: Any = None) -> Any:
    """One learner's rows of `curves`: score against saving, with each point's margin."""
    from matplotlib import colors, pyplot

    ax = ax or pyplot.subplots()[1]
    is_cascade = points.levels.str.contains(">")
    for _, alone in points[~is_cascade].iterrows():
        linear = alone.levels == "*LIN"
        style = {"linestyle": ":" if linear else "--", "color": "0.3", "linewidth": 0.8}
        ax.axhline(alone.score, label="linear alone" if linear else "kernel alone", **style)
        if not linear:
            ax.axhspan(alone.low, alone.high, color="0.93", zorder=0, label="its 95% interval")
    cascades = points[is_cascade]
    # On a linear axis most points would crowd together near 100%.
    cascades = cascades.assign(remaining=(100 - cascades.saving).clip(lower=0.01))
    colours = []
    for (routing, line), marker in zip(cascades.groupby("routing", sort=False), "os", strict=False):
        name = "the paper's algorithm" if routing == "paper" else "cross-validated routing"
        x, y, spread = line[["remaining", "score", "spread"]].to_numpy(float).T
        (drawn,) = ax.plot(x, y, marker=marker, label=name)
        ax.fill_between(x, y - spread, y + spread, color=drawn.get_color(), alpha=0.13, lw=0)
        colours += [0.75 * np.array(colors.to_rgb(drawn.get_color()))] * len(x)
    ax.set(xscale="log", xlabel="Kernel evaluations saved (%)", ylabel=score_name)
    ticks = [
        t
        for t in (100, 50, 30, 20, 10, 5, 3, 1, 0.3, 0.1, 0.01)
        if t > cascades.remaining.min() / 1.5
    ]
    ax.set_xticks(ticks, [f"{100 - tick:g}" for tick in ticks])
    ax.set_xlim(min(cascades.remaining.max() * 1.6, 130), cascades.remaining.min() / 1.6)
    ax.margins(y=0.1)
    ax.minorticks_off()
    ax.set_title(f"{points.learner.iloc[0].upper()}: {cascades.levels.iloc[0].replace('>', '→')}")
    _label_apart(ax, cascades[["remaining", "score"]].to_numpy(float), cascades.margin, colours)
    return ax


def _label_apart(ax: Any, points: np.ndarray, margins: pd.Series, colours: list) -> None:
    """Put each label on the side of its point that is farthest from lines and other labels."""
    ax.figure.draw_without_rendering()
    to_points = 72 / ax.figure.dpi
    centres = ax.transData.transform(points) * to_points
    steps = np.linspace(0, 1, 8)[:, None, None]
    same_line = np.diff(margins) > 0
    lines = centres[:-1][same_line] + steps * np.diff(centres, axis=0)[same_line]
    taken = np.vstack([centres, lines.reshape(-1, 2)])
    levels = [
        (points[0, 0], line.get_ydata()[0]) for line in ax.lines if line.get_marker() == "None"
    ]
    references = ax.transData.transform(levels)[:, 1] * to_points if levels else []
    sides = np.array([(0, 7), (0, -8), (6, 6), (-6, -7), (-6, 6), (6, -7), (10, 0), (-10, 0)])
    for point, centre, margin, colour in zip(points, centres, margins, colours, strict=True):
        room = np.linalg.norm((centre + sides[:, None] - taken) / (1.5, 1), axis=2).min(axis=1)
        for height in references:
            room = np.minimum(room, 1.4 * np.abs(centre[1] + sides[:, 1] - height))
        side = sides[room.argmax()]
        taken = np.vstack([taken, centre + side + [[-4, 0], [4, 0], [0, 2], [0, -2]]])
        place = {"textcoords": "offset points", "ha": "center", "va": "center"}
        ax.annotate(f"{margin:g}", point, tuple(side), size=6, color=colour, **place)
