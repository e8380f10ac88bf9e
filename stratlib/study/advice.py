"""What the training folds say to do. No test score comes near it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from stratlib.study.scores import Estimate, Judge

NEGLIGIBLE_SIGNAL = 0.05  # a model surely closer than this to guessing has found nothing


class Advice(NamedTuple):
    """A verdict, the level that did best on the folds, and the reason in a sentence or two."""

    verdict: Literal["no signal", "cheap level", "cascade", "cannot tell"]
    best: str
    reason: str


def advise(held_out: Mapping[str, np.ndarray], judge: Judge, tolerance: float) -> Advice:
    """Judge each level's answers on the folds. The levels come cheapest first."""
    cheap, *costly = held_out
    best = max(held_out, key=lambda name: judge.score(held_out[name]).value)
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
    rival = max(gains, key=lambda name: gains[name].value)
    gain = gains[rival]
    found = f"On the training folds the {rival} level {leads(f'the {cheap} level', gain)}."
    if gain.high <= tolerance:
        return Advice("cheap level", best, f"The {cheap} level is enough. {found}")
    if gain.low > 0:
        return Advice("cascade", best, f"The {rival} level is worth its cost. {found}")
    opening = f"There are too few rows to tell whether the {rival} level is worth its cost."
    return Advice("cannot tell", best, f"{opening} {found} More examples would settle it.")


def leads(other: str, difference: Estimate) -> str:
    """A difference in points, with its interval, as the end of a sentence.

    >>> leads("guessing", Estimate(-0.012, -0.027, 0.003))
    'trails guessing by 1.2 points (95% interval -0.3 to 2.7)'
    """
    verb, margin = "leads", difference
    if difference.value < 0:
        verb, margin = "trails", Estimate(-difference.value, -difference.high, -difference.low)
    value, low, high = (f"{100 * number:z.1f}" for number in margin)
    if value == "0.0":
        return f"ties with {other} (95% interval of the difference {low} to {high})"
    return f"{verb} {other} by {value} points (95% interval {low} to {high})"


def against_tolerance(lead: Estimate, best: str, tolerance: float) -> str:
    """Whether the saved model kept its promise on the test set, given its lead over the best."""
    found = f"The model {leads(f'the {best} level alone', lead)}"
    allowed = f"the tolerance of {100 * tolerance:g}"
    if -lead.low <= tolerance:
        return f"{found}, which keeps {allowed}."
    if round(-lead.value, 9) <= tolerance:
        return f"{found}, which is consistent with {allowed}."
    if -lead.high <= tolerance:
        return f"{found}: more than {allowed}, but no more than chance explains."
    return f"{found}, which breaks {allowed}. The test rows may differ from the training rows."
