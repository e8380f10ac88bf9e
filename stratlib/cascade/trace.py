"""A cascade's visits as a table with one row per example."""

from typing import Any

import numpy as np
import pandas as pd

from stratlib.cascade.routing import Visit, combine, confidence
from stratlib.scores import winners


def trace_table(
    visits: list[Visit], bills: np.ndarray, classes: np.ndarray, gate: str, rule: str, index: Any
) -> pd.DataFrame:
    """`bills` holds the kernel evaluations and seconds of each level and example."""
    count = bills.shape[1]
    evaluations, seconds = bills[:, :, 0].round().astype(int), bills[:, :, 1]
    table = {
        "prediction": classes[winners(combine(visits, rule))],
        "level": np.zeros(count, int),
        "kernel_evaluations": evaluations.sum(axis=0),
        "seconds": seconds.sum(axis=0),
    }
    for level in range(len(bills)):
        decision, (score, sureness) = np.full(count, None), np.full((2, count), np.nan)
        if level < len(visits):
            answered = ~np.isnan(visits[level].scores).all(axis=1)
            rows, latest = visits[level].rows[answered], visits[level].latest[answered]
            table["level"][rows] = level + 1
            decision[rows], score[rows] = classes[winners(latest)], np.fmax.reduce(latest, axis=1)
            sureness[rows] = confidence(latest, gate).min(axis=1)
        table |= {
            f"decision_{level + 1}": decision,
            f"score_{level + 1}": score,
            f"confidence_{level + 1}": sureness,
            f"kernel_evaluations_{level + 1}": evaluations[level],
            f"seconds_{level + 1}": seconds[level],
        }
    return pd.DataFrame(table, index=index)
