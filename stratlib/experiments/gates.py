"""A cascade beside its own levels alone, and beside a blind gate and an all-knowing one."""

from collections.abc import Mapping
from copy import copy

import numpy as np
import pandas as pd

from stratlib import StratifiedClassifier
from stratlib.report import bootstrap_interval, paired_test
from stratlib.scores.intervals import Metric

RANDOM_DRAWS = 20


def last_level_alone(cascade: StratifiedClassifier) -> StratifiedClassifier:
    """A copy of an automatic cascade that sends everything to its last level, fully trained."""
    return copy(cascade).move_to(int(cascade.frontier_.yardstick.idxmax()))


def first_level_alone(cascade: StratifiedClassifier) -> StratifiedClassifier:
    """A copy of an automatic cascade that sends nothing on."""
    return copy(cascade).move_to(int(np.flatnonzero(cascade.frontier_.margin_1 == 0)[0]))


def outcomes(cascade: StratifiedClassifier, test: pd.DataFrame) -> pd.DataFrame:
    """For each test example, the answers and evaluations of the cascade and of its levels alone."""
    trace, alone = cascade.trace(test.text), last_level_alone(cascade).trace(test.text)
    return pd.DataFrame(
        {
            "truth": test.label,
            "first": first_level_alone(cascade).predict(test.text),
            "last": alone.prediction,
            "cascade": trace.prediction,
            "sent_on": trace.level > 1,
            "evaluations": trace.kernel_evaluations,
            "last_evaluations": alone.kernel_evaluations,
        }
    )


def summarize(outcomes: pd.DataFrame) -> pd.Series:
    """Accuracy, the loss with its 95% interval, and the saving, all in points."""
    loss = paired_test(outcomes.truth, outcomes["last"], outcomes.cascade)
    shares = {
        "First level": np.mean(outcomes["first"] == outcomes.truth),
        "Last level": np.mean(outcomes["last"] == outcomes.truth),
        "Cascade": np.mean(outcomes.cascade == outcomes.truth),
        "Loss": loss.difference,
        "from": loss.low,
        "to": loss.high,
        "Sent on (%)": outcomes.sent_on.mean(),
        "Avoided (%)": 1 - outcomes.evaluations.sum() / max(outcomes.last_evaluations.sum(), 1),
    }
    return 100 * pd.Series(shares)


def compare_gates(
    cascade: StratifiedClassifier,
    others: Mapping[str, StratifiedClassifier],
    test: pd.DataFrame,
    metric: Metric | None = None,
) -> pd.DataFrame:
    """The score, the loss against the last level alone, and the share sent on, in points.

    The random gate sends as many examples as `cascade` does, and its score is a mean over draws.
    The oracle sends just those that the last level would put right.
    """
    ends = {
        "first level alone": first_level_alone(cascade),
        "last level alone": last_level_alone(cascade),
    }
    answers, sent = {}, {}
    for name, system in {**ends, "automatic cascade": cascade, **others}.items():
        trace = system.trace(test.text)
        answers[name], sent[name] = trace.prediction.to_numpy(), trace.level.to_numpy() > 1
    truth, (first, last) = test.label.to_numpy(), (answers[name] for name in ends)

    random = np.random.default_rng(0)
    drawn = [random.permutation(sent["automatic cascade"]) for _ in range(RANDOM_DRAWS)]
    sent |= {"random gate": np.array(drawn), "oracle": (first != truth) & (last == truth)}
    answers |= {name: np.where(sent[name], last, first) for name in ("random gate", "oracle")}

    rows = {}
    for name, own in answers.items():
        score = bootstrap_interval(truth, own, metric, resamples=1).score
        rows[name] = score, *paired_test(truth, last, own, metric)[:3], sent[name].mean()
    columns = ["Score", "Loss", "from", "to", "Sent on (%)"]
    return 100 * pd.DataFrame(rows, columns).T.rename_axis("System")
