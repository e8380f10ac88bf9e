"""A cascade's visits as a table with one row per example."""

import numpy as np
import pandas as pd

from stratlib._support.score_matrix import winners
from stratlib.cascade.gates import Gate
from stratlib.cascade.routing import Visit, answering_level, combine


def trace_table(
    visits: list[Visit],
    bills: np.ndarray,
    classes: np.ndarray,
    names: list[str],
    rule: str,
    gate: Gate,
) -> pd.DataFrame:
    """`bills` holds the kernel evaluations and seconds of each level and example."""
    count, last = bills.shape[1], answering_level(visits)
    evaluations, seconds = bills[:, :, 0].round().astype(int), bills[:, :, 1]
    table = {
        "prediction": classes[winners(combine(visits, rule, gate))],
        "level": last + 1,
        "level_name": pd.Categorical.from_codes(last, names),
        "kernel_evaluations": evaluations.sum(axis=0),
        "seconds": seconds.sum(axis=0),
    }
    unanswered = np.zeros(count, bool)
    for level in range(len(names)):
        decision = np.full(count, None)
        score, confidence = np.full((2, count), np.nan)
        if level < len(visits):
            rows, scores, asked = visits[level]
            scored = ~np.isnan(scores).all(axis=1)
            unanswered[rows[asked.any(axis=1) & ~scored]] = True
            rows = rows[scored]
            latest = combine(visits[: level + 1], "last", gate)[rows]
            decision[rows] = classes[winners(latest)]
            score[rows] = np.fmax.reduce(latest, axis=1)
            confidence[rows] = gate.confidence(latest)
        table |= {
            f"decision_{level + 1}": decision,
            f"score_{level + 1}": score,
            f"confidence_{level + 1}": confidence,
            f"kernel_evaluations_{level + 1}": evaluations[level],
            f"seconds_{level + 1}": seconds[level],
        }
    return pd.DataFrame(table | {"unanswered": unanswered})
