"""How far a score on a test set can be trusted, and whether two scores really differ.

`predicted` is one label per example, or several such rows, as shuffles of an online learner
give; the score is then the mean over the rows. The uncertainty is that of the test sample.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Interval(NamedTuple):
    score: float
    low: float
    high: float


class Comparison(NamedTuple):
    difference: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class MeanF1:
    """The mean F1 of some classes, or of all that occur, as `metric(truth, predicted)`."""

    classes: Any = None

    def __call__(self, truth: Any, predicted: Any) -> float:
        truth, runs = _aligned(truth, predicted)
        return float(_scorer(self, truth, runs)(np.ones((1, len(truth)))).mean())


def proportion_interval(successes: int, count: int, confidence: float = 0.95) -> Interval:
    """A proportion with Wilson's interval."""
    low, high = stats.binomtest(int(successes), int(count)).proportion_ci(confidence, "wilson")
    return Interval(successes / count, float(low), float(high))


def bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray],
    count: int,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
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
    truth: Any,
    predicted: Any,
    metric: Callable | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Interval:
    """A score with its percentile bootstrap interval.

    `metric` is None for accuracy, a `MeanF1`, or any function of (truth, predicted). The first
    two score all resamples in one matrix product; a function is called once for each.
    """
    truth, runs = _aligned(truth, predicted)
    score = _scorer(metric, truth, runs)
    return bootstrap(lambda counts: score(counts).mean(1), len(truth), confidence, resamples, seed)


def paired_test(
    truth: Any,
    first: Any,
    second: Any,
    metric: Callable | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """The first score minus the second, with a paired bootstrap interval and a p-value.

    The p-value is that of a two-sided randomisation test, which swaps the two systems' answers
    example by example. For the accuracy of single runs it estimates McNemar's exact test.
    """
    (truth, first), (_, second) = _aligned(truth, first), _aligned(truth, second)
    count, runs = len(truth), np.lcm(len(first), len(second))
    first, second = (np.tile(side, (runs // len(side), 1)) for side in (first, second))
    # Each example appears twice, once with each system's answer; weights choose between them.
    score = _scorer(metric, np.tile(truth, 2), np.hstack([first, second]))

    def difference(kept: np.ndarray, swapped: np.ndarray) -> np.ndarray:
        return (score(np.hstack([kept, swapped])) - score(np.hstack([swapped, kept]))).mean(1)

    interval = bootstrap(lambda w: difference(w, 0 * w), count, confidence, resamples, seed)
    random = np.random.default_rng(seed)
    swaps = (random.integers(2, size=(size, count)) for size in _blocks(resamples, count))
    null = np.concatenate([difference(1.0 - swap, swap) for swap in swaps])
    as_large = int((np.abs(null) >= abs(interval.score) - 1e-12).sum())
    return Comparison(*interval, (as_large + 1) / (resamples + 1))


def _aligned(truth: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    truth, runs = np.asarray(truth), np.atleast_2d(np.asarray(predicted))
    if not len(truth) or runs.shape[1:] != truth.shape:
        raise ValueError(f"{len(truth)} true labels, but predictions of shape {runs.shape}")
    return truth, runs


def _scorer(metric: Callable | None, truth: np.ndarray, runs: np.ndarray) -> Callable:
    """A function from how often each example counts (samples × examples) to samples × runs."""
    if metric is None:
        correct = (runs == truth).T.astype(float)
        return lambda counts: counts @ correct / counts.sum(1, keepdims=True)
    if isinstance(metric, MeanF1):
        classes = pd.unique(np.append(truth, runs)) if metric.classes is None else metric.classes
        actual = np.stack([truth == label for label in classes], axis=1)[:, None].astype(float)
        chosen = np.stack([label == runs.T for label in classes], axis=2)
        hits, sizes = 2 * actual * chosen, actual + chosen

        def mean_f1(counts: np.ndarray) -> np.ndarray:
            size = np.tensordot(counts, sizes, 1)
            total = (np.tensordot(counts, hits, 1) / np.maximum(size, 1)).sum(2)
            return total / ((size > 0).sum(2) if metric.classes is None else len(classes))

        return mean_f1

    def any_metric(counts: np.ndarray) -> np.ndarray:
        samples = (np.repeat(np.arange(len(truth)), row.astype(int)) for row in counts)
        return np.array([[metric(truth[rows], run[rows]) for run in runs] for rows in samples])

    return any_metric


def _blocks(resamples: int, count: int) -> Iterator[int]:
    step = max(1, 1_000_000 // count)
    return (min(step, resamples - start) for start in range(0, resamples, step))
