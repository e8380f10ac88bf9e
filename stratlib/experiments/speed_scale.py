"""What the benchmark at scale measures besides time: which examples taught most, and Ctrl-C."""

import signal
import threading
from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd

from stratlib import StratifiedClassifier
from stratlib._support.inputs import as_examples, take
from stratlib._support.memory import one_call
from stratlib._support.types import Examples, Labels
from stratlib.cascade.routing import confidence
from stratlib.report import paired_test


@one_call()
def on_the_hardest(
    cascade: StratifiedClassifier, X: Examples, y: Labels, share: float = 0.2
) -> list[dict]:
    """Score a cascade's two levels on the share of X that the first is least sure of.

    There is a row for each training set that the search kept for the second level. Its `lead` is
    over the set drawn at random, with a 95% interval from `low` to `high`.
    """
    X, first = as_examples(X), cascade.versions_[0, 1.0][0].model
    sureness = confidence(first.decision_function(X).reshape(X.shape[0], -1))
    hardest = np.argsort(sureness, kind="stable")[: round(share * len(sureness))]
    X, y = take(X, hardest), np.asarray(y)[hardest]
    at_random, rows = cascade.versions_[1, 1.0][0].model.predict(X), []
    for (level, train_share), (trained,) in sorted(cascade.versions_.items()):
        predicted = trained.model.predict(X)
        lead, low, high, _ = paired_test(y, predicted, at_random)
        rows.append(
            {"level": level + 1, "at_random": train_share == 1, "examples": len(trained.rows or [])}
            | {"accuracy": float(np.mean(predicted == y)), "lead": lead, "low": low, "high": high}
        )
    return rows


def choices_table(rows: list[dict], size: int) -> pd.DataFrame:
    """The rows of `on_the_hardest` in words and points, for a cascade fitted on `size` examples."""
    table = pd.DataFrame(rows).sort_values(["level", "at_random"], ascending=[True, False])
    how = np.where(table.at_random, "drawn at random", "that the first is least sure of")
    picked = [f"{count:,} {own}" for count, own in zip(table.examples, how, strict=True)]
    return pd.DataFrame(
        {
            "Level": np.where(table.level == 1, "Bag of words", "Trees"),
            "Learnt from": np.where(table.level == 1, f"all {size:,}", picked),
            "Accuracy (%)": 100 * table.accuracy.to_numpy(),
            "Lead over random (points)": 100 * table.lead.to_numpy(),
            "From": 100 * table.low.to_numpy(),
            "To": 100 * table.high.to_numpy(),
        }
    )


def verdict(choices: pd.DataFrame) -> str:
    """A clause on the largest chosen set of a `choices_table`, against the random one."""
    if len(choices) < 3:
        return "the search found no use for the least sure examples"
    chosen, at_random = choices.iloc[-1], choices.iloc[1]
    shown = "a gain" if chosen.From > 0 else "a loss" if chosen.To < 0 else "no clear difference"
    return (
        f"the least sure examples give the tree level {chosen['Accuracy (%)']:.1f}%, against "
        f"{at_random['Accuracy (%)']:.1f}% from a random draw: {shown}"
    )


def seconds_to_stop(step: Callable[[], object], after: float) -> float:
    """How long a step that is repeated for ever runs on after Ctrl-C."""
    start = perf_counter()
    timer = threading.Timer(after, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        while True:
            step()
    except KeyboardInterrupt:
        return perf_counter() - start - after
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
