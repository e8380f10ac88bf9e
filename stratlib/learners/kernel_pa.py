"""Passive-aggressive learning with support vectors."""

from copy import copy
from numbers import Integral
from typing import Self

import numpy as np
from sklearn.base import clone

from stratlib._support.compiled import compiled
from stratlib._support.inputs import check_number
from stratlib._support.parallel import progress
from stratlib._support.types import ClassWeight, Indexable, Seed
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.learners.base import KernelMachine, texts_of
from stratlib.learners.passive_aggressive import PassiveAggressive, step_size

_BATCH = 512  # examples whose kernel values are computed together


class KernelPA(KernelMachine, PassiveAggressive):
    """PA-I on a kernel: when y·p < 1, keep x with α = y·min(C, (1 − y·p) / K(x, x)).

    Parameters
    ----------
    kernel : Kernel
        From `stratlib.kernels`. Its transformers are treated as `LinearPA`'s `features` are.
    C : float, default=1.0
        The largest step.
    budget : int, optional
        The most support vectors to keep. Past it, the one that the newcomer can best stand in
        for is merged into the newcomer, as in Wang and Vucetic's (2010) simple budget PA.
    average : bool, optional
        As in `LinearPA`. By default it is on, unless there is a `budget`, which rules it out: the
        earlier models need the support vectors that are gone.
    class_weight, epochs, shuffle, random_state
        As in `LinearPA`.

    Attributes
    ----------
    support_ : ndarray
        The support vectors' rows in X or, after `partial_fit`, their places in the stream.
    dual_coef_ : ndarray
        For each score, the signed weight of each support vector.

    Examples
    --------
    >>> from stratlib.kernels import RBFKernel
    >>> model = KernelPA(RBFKernel()).partial_fit([[0.0], [2.0]], ["near", "far"])
    >>> model.predict([[0.1]]).tolist()
    ['near']
    """

    support_norms_: np.ndarray
    alphas_: np.ndarray  # the last model's; like `lag_`, a row for each score

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        budget: int | None = None,
        *,
        average: bool | None = None,
        class_weight: ClassWeight = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.budget = budget
        self.average = average
        self.class_weight = class_weight
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    @property
    def dual_coef_(self) -> np.ndarray:  # type: ignore[override]
        return self._averaged(self.alphas_, self.lag_)

    @property
    def _averages(self) -> bool:
        return self.budget is None and (self.average is None or self.average)

    def for_stream(self) -> Self:
        """A copy whose fitted transformers stay so. One that a stream cannot fit is refused."""
        return copy(self).set_params(kernel=self._checked_kernel().for_stream())

    def _learn(
        self, source: Self, X: Indexable, y: np.ndarray, signs: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.budget is not None:
            check_number("budget", self.budget, kind=Integral)
            if self.average:
                raise ValueError("average=True cannot be kept within a budget: leave one out")
        seen = getattr(self, "seen_", 0)
        if not seen:
            self.kernel_ = clone(source._checked_kernel())
        examples, texts = self.kernel_.fit_prepare(X, y, grow=True), texts_of(X)
        if not seen:
            self.support_, self.support_texts_ = np.empty(0, int), texts[:0]
            self.support_vectors_, self.support_norms_ = examples.take(slice(0)), np.empty(0)
            self.alphas_ = self.lag_ = np.empty((signs.shape[1], 0))
            self.intercept_ = np.zeros(signs.shape[1])
        if self.budget is None:
            self._kept.remember(self.kernel_, examples, float, np.inf)
        scores, lags = np.empty_like(signs), np.empty_like(signs)
        for start in progress(range(0, len(y), _BATCH), "examples"):
            # Taking rows by their numbers copies them: the caller may reuse its array.
            rows = np.arange(start, min(start + _BATCH, len(y)))
            scores[rows], lags[rows] = self._learn_batch(
                examples.take(rows), texts[rows], seen + rows, signs[rows], costs[rows]
            )
        return scores, lags

    def _learn_batch(
        self,
        batch: Prepared,
        texts: np.ndarray,
        places: np.ndarray,
        signs: np.ndarray,
        costs: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        stored = len(self.support_)
        kernel, rows, support = self._kept.recall(self.kernel_, batch, self.support_vectors_)
        within = kernel.gram(rows)
        gram = np.hstack([kernel.gram(rows, support), within])
        norms = np.concatenate([self.support_norms_, within.diagonal()])
        alphas, lag = np.zeros((2, signs.shape[1], len(norms)))
        alphas[:, :stored], lag[:, :stored] = self.alphas_, self.lag_
        kept, budget = np.arange(len(norms)) < stored, self.budget or len(norms)
        found = np.zeros_like(signs), np.zeros_like(signs)
        _kernel_pass(gram, norms, signs, costs, places, budget, alphas, lag, kept, found)
        if not kept[:stored].all():
            self.support_vectors_ = self.support_vectors_.take(kept[:stored])
        if kept[stored:].any():
            newcomers = batch if kept[stored:].all() else batch.take(kept[stored:])
            self.support_vectors_.extend(newcomers)
        self.support_ = np.concatenate([self.support_, places])[kept]
        self.support_texts_ = np.concatenate([self.support_texts_, texts])[kept]
        self.support_norms_, self.alphas_, self.lag_ = norms[kept], alphas[:, kept], lag[:, kept]
        return found

    def _finish(self, stream: np.ndarray) -> None:
        """Make `support_` rows of X, and store an example once however many epochs added it."""
        self.support_ = stream[self.support_]
        if self.epochs > 1:
            self.support_, first, which = np.unique(self.support_, True, True)
            self.support_vectors_ = self.support_vectors_.take(first)
            self.support_texts_ = self.support_texts_[first]
            self.support_norms_ = self.support_norms_[first]
            self.alphas_ = np.array([np.bincount(which, row) for row in self.alphas_])
            self.lag_ = np.array([np.bincount(which, row) for row in self.lag_])


@compiled(fastmath={"reassoc"})
def _kernel_pass(
    gram: np.ndarray,
    norms: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    places: np.ndarray,
    budget: int,
    alphas: np.ndarray,
    lag: np.ndarray,
    kept: np.ndarray,
    found: tuple[np.ndarray, np.ndarray],
) -> None:
    """Learn in place. The columns of `gram` are the stored support vectors, then the batch."""
    (scores, lags), size = found, kept.sum()
    for t in range(len(signs)):
        new = len(norms) - len(signs) + t
        for c in range(len(alphas)):
            score = lagged = 0.0
            for j in range(new):
                score += alphas[c, j] * gram[t, j]
                lagged += lag[c, j] * gram[t, j]
            scores[t, c], lags[t, c] = score, lagged
            alphas[c, new] = step_size(signs[t, c], score, norms[new], costs[t, c])
            lag[c, new] = places[t] * alphas[c, new]
            kept[new] |= alphas[c, new] != 0
        size += kept[new]
        while size > budget:
            victim = _least_missed(gram[t], norms, alphas, kept, new)
            if kept[new]:
                alphas[:, new] += alphas[:, victim] * gram[t, victim] / norms[new]
            alphas[:, victim] = 0.0
            kept[victim], size = False, size - 1


@compiled()
def _least_missed(
    values: np.ndarray, norms: np.ndarray, alphas: np.ndarray, kept: np.ndarray, new: int
) -> int:
    """The support vector whose merging into the newcomer changes the model least."""
    victim, least = -1, np.inf
    for j in range(new):
        if kept[j]:
            weight = 0.0
            for c in range(len(alphas)):
                weight += alphas[c, j] ** 2
            damage = weight * (norms[j] - values[j] ** 2 / max(norms[new], 1e-300))
            if damage < least - 1e-12:  # the oldest of equals, whatever the rounding
                victim, least = j, damage
    return victim
