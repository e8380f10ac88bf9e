"""Statistics, plots and exported results, for anyone's notebook."""

from stratlib.report.cascade import plot_frontier, plot_saving_curve, plot_trace, summarize_trace
from stratlib.report.export import markdown_text, plot_text
from stratlib.report.run import Run, as_flag, data_file, say, show
from stratlib.scores.intervals import (
    MeanF1,
    bootstrap,
    bootstrap_interval,
    paired_test,
    proportion_interval,
)

__all__ = [
    "MeanF1",
    "Run",
    "as_flag",
    "bootstrap",
    "bootstrap_interval",
    "data_file",
    "markdown_text",
    "paired_test",
    "plot_frontier",
    "plot_saving_curve",
    "plot_text",
    "plot_trace",
    "proportion_interval",
    "say",
    "show",
    "summarize_trace",
]
