"""The subsequence kernel's dynamic programme, on several pairs of strings at a time.

For each length l, with P_0 = 1, and i and j running over the two strings:

    D_l[i, j] = P_(l-1)[i-1, j-1] if the symbols i and j are equal, else 0
    R_l[i, j] = λ R_l[i, j-1] + D_l[i, j]
    P_l[i, j] = λ P_l[i-1, j] + R_l[i, j]

K_l is λ^(2l) ΣD_l. That factor is left to the caller, so a match without gaps counts 1 and a
small λ cannot make it underflow. Nothing is subtracted, so no precision is lost.
"""

from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import compiled
from stratlib.kernels.string_sweep import sweep

_STRIP_NUMBERS = 3072  # the 24 kB of a strip's symbols and P stay in the fastest cache


class Bundles(NamedTuple):
    """Strings end to end, and again side by side in bundles, longest first."""

    symbols: np.ndarray
    starts: np.ndarray
    order: np.ndarray
    columns: np.ndarray  # a row for each position of each bundle; -1 past the end of a string
    bundle_starts: np.ndarray
    lanes: tuple[int, ...]  # 0, 1, 2, ...: the compiler knows the length of a tuple


def bundle(symbols: np.ndarray, sizes: np.ndarray, lanes: int) -> Bundles:
    """Lay out strings that are given end to end, with their sizes."""
    starts, order = np.append(0, sizes.cumsum()), np.argsort(-sizes, kind="stable")
    bundle_starts = np.append(0, sizes[order[::lanes]].cumsum())
    bundles, lane = np.divmod(np.argsort(order), lanes)  # by string
    within_string = np.arange(len(symbols)) - np.repeat(starts[:-1], sizes)
    positions = np.repeat(bundle_starts[bundles], sizes) + within_string
    columns = np.full((bundle_starts[-1], lanes), -1)
    columns[positions, np.repeat(lane, sizes)] = symbols
    return Bundles(symbols, starts, order, columns, bundle_starts, tuple(range(lanes)))


@compiled()
def subsequence_sums(
    a: Bundles, b: Bundles, spans: np.ndarray, lam: float, weights: tuple[float | None, ...]
) -> np.ndarray:
    """Σ weights[l] ΣD_l between the strings of a and b, both in their bundles' order.

    A length that does not count has the weight None. Bundle k of b meets the strings spans[k, 0]
    to spans[k, 1] of a; other values stay 0.
    """
    lanes = len(b.lanes)
    depth = (len(weights) - 1) * lanes
    width = _STRIP_NUMBERS // (depth + lanes)
    longest = a.starts[a.order[0] + 1] - a.starts[a.order[0]]
    P, R = _aligned(width * depth), _aligned(longest * depth)
    values = np.zeros((len(a.order), len(spans), lanes))
    for k in range(len(spans)):
        columns = b.columns[b.bundle_starts[k] : b.bundle_starts[k + 1]]
        for i in range(spans[k, 0], spans[k, 1]):
            rows = a.symbols[a.starts[a.order[i]] : a.starts[a.order[i] + 1]]
            totals = values[i, k]
            R[: len(rows) * depth] = 0
            for start in range(0, len(columns), width):
                strip = columns[start : start + width]
                P[: len(strip) * depth] = 0
                sweep(b.lanes, lam, weights, rows, strip, P, R, totals)  # type: ignore
    return values.reshape(len(a.order), -1)


@compiled()
def _aligned(size: int) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to store."""
    spare = np.empty(size + 8)
    return spare[np.int64(8 - spare.ctypes.data // 8 % 8) :]
