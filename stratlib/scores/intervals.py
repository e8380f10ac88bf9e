"""How far a score on a test set can be trusted, and whether two scores really differ."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from stratlib._support.related import deal_folds
from stratlib.scores.metrics import class_f1, numbered

type Metric = Callable[[np.ndarray, np.ndarray], float]
# From how often each unit was drawn, as resamples by units, to values with a row for each resample.
type Statistic = Callable[[np.ndarray], np.ndarray]


class Interval(NamedTuple):
    """A score, and the ends of its confidence interval."""

    score: float
    low: float
    high: float


class Comparison(NamedTuple):
    """A difference of scores, the ends of its confidence interval, and its p-value."""

    difference: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class MeanF1:
    """The mean F1 of some classes, as a function ``metric(truth, predicted)``.

    Parameters
    ----------
    classes : sequence, optional
        By default, all that occur.

    Examples
    --------
    >>> MeanF1(["good", "bad"])(["good", "bad", "neutral"], ["good", "neutral", "neutral"])
    0.5
    """

    classes: Sequence[Hashable] | None = None

    def __call__(self, truth: ArrayLike, predicted: ArrayLike) -> float:
        return float(weighted_scores(truth, predicted, self)(None).mean())


def proportion_interval(successes: int, count: int, confidence: float = 0.95) -> Interval:
    """A proportion with Wilson's interval.

    Examples
    --------
    >>> [round(value, 3) for value in proportion_interval(450, 500)]
    [0.9, 0.871, 0.923]
    """
    low, high = stats.binomtest(int(successes), int(count)).proportion_ci(confidence, "wilson")
    return Interval(successes / count, float(low), float(high))


def bootstrap(
    statistic: Statistic, count: int, confidence: float = 0.95, resamples: int = 2000, seed: int = 0
) -> Interval:
    """Any statistic of `count` independent units, with its percentile bootstrap interval.

    Parameters
    ----------
    statistic : callable
        Takes how often each unit was drawn, as a matrix of resamples by units, and returns a value
        for each resample. A unit is an example, or a group such as a document.
    count : int
        The number of units.
    confidence, resamples, seed
        The interval's level, the number of resamples, and what fixes them.

    Examples
    --------
    >>> found, wanted = np.array([3, 0, 2]), np.array([4, 1, 5])  # in each of three documents
    >>> bootstrap(lambda drawn: (drawn @ found) / (drawn @ wanted), 3).score
    0.5
    """
    random = np.random.default_rng(seed)
    values = []
    for size in _blocks(resamples, count):
        draws = random.integers(count, size=(size, count))
        drawn = np.array([np.bincount(row, minlength=count) for row in draws], float)
        values.append(statistic(drawn))
    low, high = np.quantile(np.concatenate(values), [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(statistic(np.ones((1, count)))[0]), float(low), float(high))


def bootstrap_interval(
    truth: ArrayLike,
    predicted: ArrayLike,
    metric: Metric | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Interval:
    """A score with its percentile bootstrap interval, widened for errors too rare to be seen.

    Parameters
    ----------
    truth : array-like
        The true labels.
    predicted : array-like
        A label for each example, or several such rows, whose scores are averaged.
    metric : callable, optional
        Accuracy by default, a `MeanF1`, or any function of the true and predicted labels. The
        first two score all resamples at once; a function is called once for each.
    confidence, resamples, seed
        As in `bootstrap`.

    Examples
    --------
    >>> bootstrap_interval(["a", "b"] * 50, ["a"] * 100).score
    0.5
    """
    truth, score = np.asarray(truth), weighted_scores(truth, predicted, metric)
    seen = bootstrap(lambda drawn: score(drawn).mean(1), len(truth), confidence, resamples, seed)
    return _widened(seen, truth, metric, confidence, least=0, most=np.inf)


class Jackknife:
    """Standard errors of scores on rows that are not independent, from leaving out each block.

    Rows of one of the `units` share a block, and the labels `y` are spread evenly over the blocks.
    `independent` is how many unrelated rows they are all worth; by default, their number.
    """

    def __init__(
        self, y: np.ndarray, units: np.ndarray, independent: float | None = None, blocks: int = 40
    ) -> None:
        block = deal_folds(y, units, blocks, 0)
        left_out = np.unique(block) if block.any() else block[:0]
        self.samples = [np.flatnonzero(block != number) for number in (-1, *left_out)]
        self.freedom = len(left_out) - 1
        # Seeing no disagreement in n independent examples leaves room for a rate of 3 / n.
        self.least_error = 1.5 / (independent or len(y))

    def scores(self, score_of: Callable[[np.ndarray], ArrayLike]) -> np.ndarray:
        """`score_of(rows)` for all the rows, then without each block in turn."""
        return np.array([score_of(rows) for rows in self.samples])

    def estimate(self, scores: np.ndarray) -> tuple[float, float]:
        """The value and standard error from `scores`, or from the difference of two such."""
        whole, *parts = scores
        error = np.std(parts) * np.sqrt(self.freedom) if parts else 0.0
        return float(whole), float(np.hypot(error, self.least_error))


def paired_test(
    truth: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    metric: Metric | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """The first score minus the second, with a confidence interval and a two-sided p-value.

    Both come from the difference on random halves of the test set, which varies as much as the
    whole set's does between samples. The interval is then widened, away from zero, for
    disagreements too rare to be seen. It leaves out zero exactly when p is below 1 − `confidence`.
    For the accuracy of single runs, p estimates McNemar's exact test.

    Parameters
    ----------
    first, second : array-like
        Each system's predictions.
    truth, metric, confidence, resamples, seed
        As in `bootstrap_interval`.

    Examples
    --------
    >>> truth = ["a", "b"] * 50
    >>> test = paired_test(truth, truth, ["a"] * 100)
    >>> test.difference, test.p_value < 0.001
    (0.5, True)
    """
    truth = np.asarray(truth)
    ours, theirs = (weighted_scores(truth, runs, metric) for runs in (first, second))

    def difference(drawn: np.ndarray) -> np.ndarray:
        return ours(drawn).mean(axis=1) - theirs(drawn).mean(axis=1)

    random, on_halves = np.random.default_rng(seed), []
    for size in _blocks(resamples, len(truth)):
        halves = random.integers(2, size=(size, len(truth))).astype(float)
        is_empty = ~halves.any(axis=1)
        halves[is_empty] = 1  # so that it can be scored; it then counts as a tie
        on_halves.append(np.where(is_empty, 0, difference(halves)))
    ordered = np.sort(np.concatenate(on_halves)).round(12)  # a tie must not hang on rounding
    against = min((ordered <= 0).sum(), (ordered >= 0).sum())
    p_value = min(1.0, 2 * (int(against) + 1) / (resamples + 1))
    # The most halves that may lie on the other side of zero while p is still significant.
    tail = max(ceil((1 - confidence) / 2 * (resamples + 1)) - 2, 0)
    observed = difference(np.ones((1, len(truth))))[0]
    seen = Interval(float(observed), float(ordered[tail]), float(ordered[-1 - tail]))
    # An end that makes the difference significant stays where the test put it.
    least, most = seen.low if seen.low > 0 else -np.inf, seen.high if seen.high < 0 else np.inf
    return Comparison(*_widened(seen, truth, metric, confidence, least, most), p_value)


def weighted_scores(truth: ArrayLike, predicted: ArrayLike, metric: Metric | None) -> Callable:
    """A function from how often each example counts to scores, as resamples by runs."""
    truth, runs = np.asarray(truth), np.atleast_2d(predicted)
    if not len(truth) or runs.shape[1:] != truth.shape:
        raise ValueError(f"{len(truth)} true labels, but predictions of shape {runs.shape}")
    chosen = metric.classes if isinstance(metric, MeanF1) else None
    classes, (actual, answers, scored) = numbered(truth, runs, [] if chosen is None else chosen)
    if metric is None:
        correct = (answers == actual).T.astype(float)
        return lambda drawn: drawn @ correct / drawn.sum(1, keepdims=True)

    def mean_f1(drawn: np.ndarray | None) -> np.ndarray:
        f1 = np.stack([class_f1(actual, run, len(classes), drawn) for run in answers], axis=-2)
        return np.nanmean(f1, -1) if chosen is None else np.nan_to_num(f1[..., scored]).mean(-1)

    def any_metric(drawn: np.ndarray) -> np.ndarray:
        samples = (np.repeat(np.arange(len(truth)), row.astype(int)) for row in drawn)
        return np.array([[metric(truth[rows], run[rows]) for run in runs] for rows in samples])

    return mean_f1 if isinstance(metric, MeanF1) else any_metric


def _widened(
    seen: Interval, y: np.ndarray, metric: Metric | None, level: float, least: float, most: float
) -> Interval:
    """Resampling knows only what was seen. Add room for what was not, within `least` and `most`.

    By Wilson's interval, what never happened in n examples may still happen in z² of every n.
    """
    perfect = 1.0 if metric is None else max(1.0, metric(y, y))  # 100 for a percentage
    unseen = perfect * stats.norm.ppf((1 + level) / 2) ** 2 / len(y)
    low = max(seen.score - np.hypot(seen.score - seen.low, unseen), least, -perfect)
    high = min(seen.score + np.hypot(seen.high - seen.score, unseen), most, perfect)
    return Interval(seen.score, float(min(low, seen.low)), float(max(high, seen.high)))


def _blocks(resamples: int, count: int) -> Iterator[int]:
    """How many resamples to draw at a time, so that a block holds about a million numbers."""
    step = max(1, 1_000_000 // count)
    return (min(step, resamples - start) for start in range(0, resamples, step))
