"""The essays' scores with their 95% intervals, each over the units that are independent."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from stratlib.experiments.verdicts import NEGLIGIBLE, verdict
from stratlib.report import bootstrap, bootstrap_interval, paired_test
from stratlib.scores.intervals import Interval, Metric, Statistic

_COLUMNS = ["score", "low", "high", "lead", "lead_low", "lead_high"]


def agreement(pairs: pd.DataFrame, seed: int = 0) -> dict[str, float]:
    """Spearman's correlation of `rating` and `cosine`, over the pairs that have both."""
    known = pairs.dropna()[["rating", "cosine"]].to_numpy(float)

    def correlations(drawn: np.ndarray) -> np.ndarray:
        samples = np.array([np.repeat(known, counts.astype(int), axis=0) for counts in drawn])
        ranks = stats.rankdata(samples, axis=1)
        return stats.pearsonr(ranks[..., 0], ranks[..., 1], axis=1).statistic

    correlation, low, high = bootstrap(correlations, len(known), seed=seed)
    counts = {"Pairs": len(pairs), "In the space": len(known)}
    return {**counts, "Correlation": correlation, "From": low, "To": high}


def over_draws(scores: pd.Series) -> Interval:
    """The mean of scores that are indexed by `draw`, with Student's interval over the draws."""
    means = scores.groupby("draw").mean()
    reach = means.sem() * stats.t.ppf(0.975, len(means) - 1)
    return Interval(means.mean(), means.mean() - reach, means.mean() + reach)


def about_equal(difference: Interval) -> str:
    """The verdict on a claim that a difference is negligible, in whichever direction."""
    score, low, high = difference
    return verdict(Interval(abs(score), max(low, -high, 0), max(-low, high)), "below", NEGLIGIBLE)


def compare_answers(
    truth: ArrayLike, answers: Mapping, reference: object, metric: Metric | None = None
) -> pd.DataFrame:
    """Each model's accuracy, or `metric`, and its lead over `reference`, in points."""
    rows = {
        name: [
            *bootstrap_interval(truth, own, metric),
            *paired_test(truth, own, answers[reference], metric)[:3],
        ]
        for name, own in answers.items()
    }
    return 100 * pd.DataFrame(rows, _COLUMNS).T


def compare_means(values: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each column's mean, and its lead over `reference`. A row is a unit, such as a question."""
    means = {name: partial(np.dot, b=own / len(own)) for name, own in values.items()}
    return _compare(means, reference, len(values))


def compare_f1(
    document: ArrayLike, truth: ArrayLike, answers: Mapping[str, ArrayLike], reference: str
) -> pd.DataFrame:
    """Each model's F1, and its lead over `reference`, in points. Whole documents are resampled.

    An empty or false label means no answer. Where there is none such, F1 is accuracy.
    """

    def f1_of(found: np.ndarray) -> Statistic:
        due = np.asarray(truth).astype(bool)
        counts = pd.DataFrame({"right": due & (found == truth), "sizes": 1 * due})
        counts["sizes"] += found.astype(bool)
        right, sizes = counts.groupby(np.asarray(document)).sum().to_numpy().T
        return lambda drawn: 200 * (drawn @ right) / np.maximum(drawn @ sizes, 1)

    scores = {name: f1_of(np.asarray(found)) for name, found in answers.items()}
    return _compare(scores, reference, len(np.unique(document)))


def _compare(scores: Mapping[str, Statistic], reference: str, units: int) -> pd.DataFrame:
    def row(score: Statistic) -> list[float]:
        lead = bootstrap(lambda drawn: score(drawn) - scores[reference](drawn), units)
        return [*bootstrap(score, units), *lead]

    return pd.DataFrame({name: row(score) for name, score in scores.items()}, _COLUMNS).T


def lead_of(row: pd.Series, digits: int = 1) -> str:
    """A comparison's lead and its interval, as in "+0.4 (-0.1 to +0.9)"."""
    lead, low, high = (f"{row[column]:+z.{digits}f}" for column in _COLUMNS[3:])
    is_point = row.lead_low == row.lead_high  # resampling says nothing where no unit differs
    return f"{lead} (alike on this sample)" if is_point else f"{lead} ({low} to {high})"


def readable(scores: pd.DataFrame, measure: str, reference: str, digits: int = 1) -> pd.DataFrame:
    """A comparison under headings in words. Columns that were added to it come last."""
    spans = [f"{row.low:.{digits}f} to {row.high:.{digits}f}" for row in scores.itertuples()]
    leads = ["" if name == reference else lead_of(row, digits) for name, row in scores.iterrows()]
    table = {measure: scores.score, "95% interval": spans, f"Against “{reference}”": leads}
    return pd.DataFrame(table).join(scores.drop(columns=_COLUMNS))
