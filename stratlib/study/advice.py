"""Scores with their intervals, and what those on the training folds say to do."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from stratlib.scores.intervals import Interval, Jackknife
from stratlib.scores.metrics import class_f1

SCORES = {"accuracy": "accuracy", "f1_macro": "macro F1"}
NEGLIGIBLE_SIGNAL = 0.05  # a model surely closer than this to guessing has found nothing


class Judge:
    """Scores answers against `truth`, with 95% intervals that count a unit as one observation."""

    def __init__(self, truth: pd.Series, units: pd.Series, scoring: str) -> None:
        self.truth, self.scoring = np.asarray(truth, object), scoring
        # The blocks ignore the labels, since the classes' shares vary between samples too.
        self.jackknife = Jackknife(np.zeros(len(truth)), np.asarray(units), blocks=200)

    def score(self, answers: np.ndarray) -> Interval:
        """The score of one model."""
        return Interval(*np.clip(self._interval(self._scores(answers)), 0, 1).tolist())

    def gain(self, answers: np.ndarray, other: np.ndarray) -> Interval:
        """The score of one model minus that of another, on the same examples."""
        return self._interval(self._scores(answers) - self._scores(other))

    def gain_over_guessing(self, answers: np.ndarray) -> Interval:
        """Over the commonest label or, as suits macro F1 better, over the answers shuffled."""
        commonest = np.repeat(pd.Series(self.truth).mode().to_numpy()[:1], len(self.truth))
        shuffled = np.random.default_rng(0).permutation(answers)
        return min(self.gain(answers, commonest), self.gain(answers, shuffled))

    def _scores(self, answers: np.ndarray) -> np.ndarray:
        numbers, labels = pd.factorize(np.append(self.truth, answers))
        truth, given = np.split(numbers, 2)
        if self.scoring == "accuracy":
            return self.jackknife.scores(lambda rows: np.mean(truth[rows] == given[rows]))
        f1 = self.jackknife.scores(lambda rows: class_f1(truth[rows], given[rows], len(labels)))
        return np.nanmean(f1, axis=1)

    def _interval(self, scores: np.ndarray) -> Interval:
        value, error = self.jackknife.estimate(scores)
        reach = float(stats.t.ppf(0.975, max(self.jackknife.freedom, 1)) * error)
        return Interval(value, max(value - reach, -1), min(value + reach, 1))


class Advice(NamedTuple):
    """A verdict, the level that did best on the folds, and the reason in a sentence or two."""

    verdict: Literal["no signal", "cheap level", "cascade", "cannot tell"]
    best: str
    reason: str


def advise(held_out: Mapping[str, np.ndarray], judge: Judge, tolerance: float) -> Advice:
    """Judge each level's answers on the folds, cheapest first. No test score comes near this."""
    cheap, *costly = held_out
    best = max(held_out, key=lambda name: judge.score(held_out[name]).score)
    signal = judge.gain_over_guessing(held_out[best])
    if signal.low <= 0:
        found = f"On the training folds the best level {leads('guessing', signal)}."
        if signal.high < NEGLIGIBLE_SIGNAL:
            hint = "Check that the labels belong to the texts, and can be told from them."
            return Advice("no signal", best, f"No model is of use. {found} {hint}")
        opening = "There are too few rows to tell whether any model beats guessing."
        return Advice("cannot tell", best, f"{opening} {found} Add examples.")
    if not costly:
        return Advice("cheap level", best, f"Use the {cheap} level: no other was tried.")

    gains = {name: judge.gain(held_out[name], held_out[cheap]) for name in costly}
    rival = max(gains, key=lambda name: gains[name].score)
    gain = gains[rival]
    found = f"On the training folds the {rival} level {leads(f'the {cheap} level', gain)}."
    if gain.high <= tolerance:
        return Advice("cheap level", best, f"The {cheap} level is enough. {found}")
    if gain.low > 0:
        return Advice("cascade", best, f"The {rival} level is worth its cost. {found}")
    opening = f"There are too few rows to tell whether the {rival} level is worth its cost."
    return Advice("cannot tell", best, f"{opening} {found} More examples would settle it.")


def leads(other: str, difference: Interval) -> str:
    """A difference in points, with its interval, as the end of a sentence.

    >>> leads("guessing", Interval(-0.012, -0.027, 0.003))
    'trails guessing by 1.2 points (95% interval -0.3 to 2.7)'
    """
    verb, margin = "leads", difference
    if difference.score < 0:
        verb, margin = "trails", Interval(-difference.score, -difference.high, -difference.low)
    value, low, high = (f"{100 * number:z.1f}" for number in margin)
    if value == "0.0":
        return f"ties with {other} (95% interval of the difference {low} to {high})"
    return f"{verb} {other} by {value} points (95% interval {low} to {high})"


def against_tolerance(lead: Interval, best: str, tolerance: float) -> str:
    """Whether the saved model kept its promise on the test set, given its lead over the best."""
    found = f"On the test set the model {leads(f'the {best} level alone', lead)}"
    allowed = f"the tolerance of {100 * tolerance:g}"
    if -lead.low <= tolerance:
        return f"{found}, which keeps {allowed}."
    if round(-lead.score, 9) <= tolerance:
        return f"{found}, which is consistent with {allowed}."
    if -lead.high <= tolerance:
        return f"{found}: more than {allowed}, but no more than chance explains."
    return f"{found}, which breaks {allowed}. The test rows may differ from the training rows."
