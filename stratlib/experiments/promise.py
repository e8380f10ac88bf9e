"""How often a cascade loses more than its tolerance."""

import warnings
from copy import copy

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.base import clone

from stratlib import StratifiedClassifier
from stratlib.cascade.frontier import cheapest_within
from stratlib.experiments.gates import first_level_alone, last_level_alone
from stratlib.report import proportion_interval

ERRORS_TO_SPARE = {"two errors to spare": 2, "one error to spare": 1, "none to spare": 0}


def draw_rows(population: int, size: int, random: np.random.Generator) -> pd.DataFrame:
    """Independent draws of a `row`. The `serial` keeps a cascade from taking two as one repeat."""
    return pd.DataFrame({"row": random.integers(population, size=size), "serial": range(size)})


def true_losses(
    cascade: StratifiedClassifier, truth: np.ndarray, size: int, random: np.random.Generator
) -> pd.DataFrame:
    """Fit on one draw, and measure each way of picking a plan on the whole population."""
    drawn = draw_rows(len(truth), size, random)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Every example goes")  # that counts as no saving
        cascade = clone(cascade).fit(drawn, truth[drawn.row])
    choices = {"certified": cascade}
    for name, spare in ERRORS_TO_SPARE.items():
        point = cheapest_within(cascade.frontier_, cascade.tolerance, spare)
        choices[name] = copy(cascade).move_to(point)
    choices["first level alone"] = first_level_alone(cascade)

    everyone = pd.DataFrame({"row": range(len(truth)), "serial": 0})
    alone, rows = last_level_alone(cascade).trace(everyone), []
    for name, choice in choices.items():
        trace = choice.trace(everyone)
        loss = np.mean(alone.prediction == truth) - np.mean(trace.prediction == truth)
        avoided = 1 - trace.kernel_evaluations.sum() / alone.kernel_evaluations.sum()
        rows.append((name, 100 * loss, 100 * avoided, loss > cascade.tolerance))
    return pd.DataFrame(rows, columns=["choice", "loss", "avoided", "failed"])


def summarize_failures(fits: pd.DataFrame) -> pd.DataFrame:
    """For each choice in many `true_losses`: how often it failed, and what it saved."""
    rows = {}
    for choice, own in fits.groupby("choice", sort=False):
        failed = 100 * np.array(proportion_interval(own.failed.sum(), len(own)))
        rows[choice] = *failed, own.loss.mean(), own.avoided.mean()
    columns = ["Fits that fail (%)", "from", "to", "Mean loss", "Evaluations avoided (%)"]
    return pd.DataFrame(rows, columns).T.rename_axis("Plan")


def plot_failures(fits: pd.DataFrame, tolerance: float) -> Figure:
    """A panel for each choice that uses both levels, and a mark for each fit."""
    choices = ["certified", *ERRORS_TO_SPARE]
    figure, axes = pyplot.subplots(1, len(choices), figsize=(7, 2.5), sharex=True, sharey=True)
    for ax, choice in zip(axes, choices, strict=True):
        own = fits[fits.choice == choice]
        kept, failed = own[~own.failed], own[own.failed]
        ax.plot(
            kept.avoided, kept.loss, "o", markersize=2.5, alpha=0.6, label="a fit that keeps it"
        )
        ax.plot(failed.avoided, failed.loss, "x", color="C4", label="a fit that fails")
        ax.axhline(100 * tolerance, color="black", linewidth=0.7, label="the tolerance")
        ax.set_title(f"{choice.capitalize()}\n{len(failed)} of {len(own)} fail")
        ax.set_xlabel("Evaluations avoided (%)")
    axes[0].set_ylabel("True loss (points)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
