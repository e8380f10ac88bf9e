"""A cascade's visits as a table with one row per example."""

import numpy as np
import pandas as pd

from stratlib._support.score_matrix import winners
from stratlib.cascade.gates import Question
from stratlib.cascade.routing import Visit, answering_level, combine, confidence


def trace_table(
    visits: list[Visit], bills: np.ndarray, questions: list[Question], names: list[str], rule: str
) -> pd.DataFrame:
    """`bills` holds the kernel evaluations and seconds of each level and example."""
    classes, count, last = questions[0].classes, bills.shape[1], answering_level(visits)
    evaluations, seconds = bills[:, :, 0].round().astype(int), bills[:, :, 1]
    table = {
        "prediction": classes[winners(combine(visits, rule))],
        "level": last + 1,
        "level_name": pd.Categorical.from_codes(last, names),
        "kernel_evaluations": evaluations.sum(axis=0),
        "seconds": seconds.sum(axis=0),
    }
    for level in range(len(names)):
        decision = np.full(count, None)
        score, sureness = np.full((2, count), np.nan)
        if level < len(visits):
            rows, scores = visits[level]
            rows = rows[~np.isnan(scores).all(axis=1)]
            latest = combine(visits[: level + 1], "last")[rows]
            decision[rows] = classes[winners(latest)]
            score[rows] = np.fmax.reduce(latest, axis=1)
            sureness[rows] = np.min([confidence(latest[:, q.columns]) for q in questions], axis=0)
        table |= {
            f"decision_{level + 1}": decision,
            f"score_{level + 1}": score,
            f"confidence_{level + 1}": sureness,
            f"kernel_evaluations_{level + 1}": evaluations[level],
            f"seconds_{level + 1}": seconds[level],
        }
    return pd.DataFrame(table)
