"""Probabilities from scores, by one temperature for each level. The best score stays the best."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from stratlib.cascade.plan import Plan, Replay
from stratlib.cascade.routing import answering_level


def _for_each_class(scores: np.ndarray) -> np.ndarray:
    """Scores that end at 0 for the best class, and are very low where there is none."""
    scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
    scores = np.nan_to_num(scores, nan=-1e9, posinf=1e9, neginf=-1e9)
    return scores - scores.max(axis=1, keepdims=True)


def probabilities(scores: np.ndarray, temperatures: np.ndarray) -> np.ndarray:
    """The softmax of each row of scores, at its own temperature."""
    return softmax(_for_each_class(scores) / temperatures[:, None], axis=1)


def fit_temperatures(
    replay: Replay, plan: Plan, truth: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each level, the temperature that best fits the held-out examples that it answers."""
    scores, visits = replay.run(plan)
    scores, level_of = _for_each_class(scores), answering_level(visits)
    scored = scores[np.arange(len(truth)), truth] > -1e8  # a fold may have lacked the class
    temperatures = np.ones(len(plan.margins) + 1)
    for level in np.unique(level_of[scored]):
        own = scored & (level_of == level)
        temperatures[level] = _best_temperature(scores[own], truth[own], weights[own])
    return temperatures


def _best_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    true_scores = scores[np.arange(len(truth)), truth]
    runner_up = np.maximum(np.partition(scores, -2, axis=1)[:, -2], scores[scores > -1e8].min())
    # As in Platt's method, one more example is taken to be wrong, so that no run of right
    # answers makes the level certain.
    doubt = 1 / (len(truth) + 2)
    target = np.average((1 - doubt) * true_scores + doubt * runner_up, weights=weights)

    def log_loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        normalisers = np.log(np.exp(sharpness * scores).sum(axis=1))
        return np.average(normalisers, weights=weights) - sharpness * target

    return np.exp(minimize_scalar(log_loss, bounds=(-8, 12), options={"xatol": 0.02}).x)
