"""Online cascades on a stream whose domain changes half-way."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.base import clone

from stratlib.cascade import StratifiedClassifier
from stratlib.scores.intervals import Interval, bootstrap

_PHASES = {3: "End of films", 4: "Start of tweets", 7: "End of tweets"}  # by eighth of the stream
_MEASURES = {
    "correct": "Accuracy (%)",
    "support": "Support vectors",
    "escalated": "Examples that reach the kernel (%)",
}


def follow(
    model: StratifiedClassifier, stream: pd.DataFrame, batch: int, stop: int | None = None
) -> pd.DataFrame:
    """Predict each batch but the first, then learn from it, unless it starts at or after `stop`."""
    model, stream = clone(model), stream.reset_index(drop=True)
    classes, traces = np.unique(stream.label), []
    for start in range(0, len(stream), batch):
        part = stream[start : start + batch]
        if start:
            trace = model.trace(part.text)[["prediction", "kernel_evaluations"]]
            support = len(getattr(model.levels_[-1][0], "support_", []))
            traces.append(trace.assign(label=part.label, support=support, seen=start + batch))
        if stop is None or start < stop:
            model.partial_fit(part.text, part.label, classes)
    log = pd.concat(traces).rename_axis("position").reset_index()
    return log.assign(
        correct=100 * (log.prediction == log.label),
        escalated=100 * (log.kernel_evaluations > 0),
        phase=(8 * log.position // len(stream)).map(_PHASES),
    )


def plot_stream(log: pd.DataFrame, change: int) -> tuple[Figure, pd.DataFrame]:
    """The logs of `follow`, marked by `learner` and `shuffle`, batch by batch; and those data."""
    batches = log.groupby(["learner", "shuffle", "seen"], sort=False)
    steps = batches[list(_MEASURES)].mean().reset_index()
    stretches = steps.groupby(["learner", "shuffle", steps.seen > change])
    steps["correct"] = stretches.correct.transform(lambda c: c.rolling(5, min_periods=1).mean())
    figure, axes = pyplot.subplots(1, 3, figsize=(7, 2.6))
    learners = steps.groupby("learner", sort=False)
    for ax, (measure, title) in zip(axes, _MEASURES.items(), strict=True):
        for (name, own), style in zip(learners, [":", "--", "-", "-."], strict=True):
            values = own.groupby("seen")[measure].agg(["mean", "min", "max"])
            values = values.loc[change if "frozen" in name else 0 :]
            ax.plot(values["mean"], style, label=name)
            ax.fill_between(values.index, values["min"], values["max"], alpha=0.15, linewidth=0)
        ax.axvline(change, color="0.6", linewidth=0.6)
        ax.set(xlabel="Examples: films, then tweets", title=title)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure, steps


def by_phase(log: pd.DataFrame) -> pd.DataFrame:
    """Each learner's accuracy in each phase: the `mean` and `std` over the shuffles."""
    accuracy = log.groupby(["learner", "phase", "shuffle"], sort=False).correct.mean()
    return accuracy.groupby(["learner", "phase"], sort=False).agg(["mean", "std"])


def final_lead(log: pd.DataFrame, first: str, second: str) -> Interval:
    """One learner's accuracy minus another's at the end, in points, resampling the examples.

    An example that comes late in several shuffles is one unit, by its `example` number.
    """
    end = log[log.phase == _PHASES[7]]
    totals = end.groupby(["learner", "example"]).correct.agg(["sum", "size"])
    gains = (totals.loc[first, "sum"] - totals.loc[second, "sum"]).to_numpy()
    sizes = totals.loc[first, "size"].to_numpy()
    return bootstrap(lambda drawn: (drawn @ gains) / (drawn @ sizes), len(gains))
