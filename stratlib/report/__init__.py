"""Experiments as tidy DataFrames; tables and plots from those."""

from stratlib.report.cascade import plot_frontier, plot_trace, summarize_trace
from stratlib.report.export import plot_text
from stratlib.report.run import Run, data_file
from stratlib.report.statistics import MeanF1, bootstrap_interval, paired_test, proportion_interval

__all__ = [
    "MeanF1",
    "Run",
    "bootstrap_interval",
    "data_file",
    "paired_test",
    "plot_frontier",
    "plot_text",
    "plot_trace",
    "proportion_interval",
    "summarize_trace",
]
