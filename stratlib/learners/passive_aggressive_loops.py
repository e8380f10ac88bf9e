"""PA-I's compiled passes. Each updates its model in place, and returns the scores from before."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def _alpha(sign: float, score: float, norm: float, cost: float) -> float:
    loss = 1 - sign * score
    # A repeat of an example just learnt has no loss but for rounding, and must not be stored.
    return sign * min(cost, loss / norm) if loss > 1e-12 and norm > 0 else 0.0


@njit(nogil=True, cache=True)
def linear_pass(
    values: np.ndarray,
    features: np.ndarray | None,
    starts: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    scores = np.zeros_like(signs)
    for t in range(len(signs)):
        for c in range(signs.shape[1]):
            score = norm = 0.0
            for i in range(starts[t], starts[t + 1]):
                score += values[i] * weights[i - starts[t] if features is None else features[i], c]
                norm += values[i] ** 2
            scores[t, c] = score
            alpha = _alpha(signs[t, c], score, norm, costs[t, c])
            if alpha:
                for i in range(starts[t], starts[t + 1]):
                    feature = i - starts[t] if features is None else features[i]
                    weights[feature, c] += alpha * values[i]
    return scores


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def kernel_pass(
    gram: np.ndarray,
    norms: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    budget: int,
    alphas: np.ndarray,
    kept: np.ndarray,
) -> np.ndarray:
    """The columns of `gram` are the stored support vectors, then the batch itself."""
    scores, size = np.zeros_like(signs), kept.sum()
    for t in range(len(signs)):
        new = len(norms) - len(signs) + t
        for c in range(len(alphas)):
            score = 0.0
            for j in range(new):
                score += alphas[c, j] * gram[t, j]
            scores[t, c] = score
            alphas[c, new] = _alpha(signs[t, c], score, norms[new], costs[t, c])
            kept[new] |= alphas[c, new] != 0
        size += kept[new]
        while size > budget:
            victim, least = -1, np.inf
            for j in range(new):
                if kept[j]:
                    weight = 0.0
                    for c in range(len(alphas)):
                        weight += alphas[c, j] ** 2
                    damage = weight * (norms[j] - gram[t, j] ** 2 / max(norms[new], 1e-300))
                    if damage < least - 1e-12:  # the oldest of equals, whatever the rounding
                        victim, least = j, damage
            for c in range(len(alphas)):
                if kept[new]:
                    alphas[c, new] += alphas[c, victim] * gram[t, victim] / norms[new]
                alphas[c, victim] = 0.0
            kept[victim], size = False, size - 1
    return scores
