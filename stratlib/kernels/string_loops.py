"""The subsequence kernel's dynamic programme, on eight pairs of strings at a time.

For each length l, with P_0 = 1, and i and j running over the two strings:

    D_l[i, j] = P_(l-1)[i-1, j-1] if the symbols i and j are equal, else 0
    R_l[i, j] = λ R_l[i, j-1] + D_l[i, j]
    P_l[i, j] = λ P_l[i-1, j] + R_l[i, j]

K_l is λ^(2l) ΣD_l. That factor is left to the caller, so a match without gaps counts 1 and a
small λ cannot make it underflow. Nothing is subtracted, so no precision is lost.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
_STRIP = 96  # columns whose P stays in the fastest cache


class Bundles(NamedTuple):
    """Strings end to end, and again side by side in bundles of `LANES`, longest first."""

    symbols: np.ndarray
    starts: np.ndarray
    order: np.ndarray
    columns: np.ndarray  # a row for each position of each bundle; -1 past the end of a string
    bundle_starts: np.ndarray


def bundle(symbols: np.ndarray, sizes: np.ndarray) -> Bundles:
    starts, order = np.append(0, sizes.cumsum()), np.argsort(-sizes, kind="stable")
    bundle_starts = np.append(0, sizes[order[::LANES]].cumsum())
    bundles, lanes = np.divmod(np.argsort(order), LANES)
    positions = np.arange(len(symbols)) + np.repeat(bundle_starts[bundles] - starts[:-1], sizes)
    columns = np.full((bundle_starts[-1], LANES), -1)
    columns[positions, np.repeat(lanes, sizes)] = symbols
    return Bundles(symbols, starts, order, columns, bundle_starts)


@intrinsic
def _sweep(_: Any, rows: Any, columns: Any, lam: Any, weights: Any, P: Any, R: Any, K: Any) -> Any:
    """Take every symbol of `rows` across one strip of `columns`, adding each ΣD_l to K[l].

    P[j, l] holds P_l[i-1, j-1]; R[i, l] carries R_l from one strip to the next. numba would not
    keep R and K in vector registers, so this loop is spelt out for LLVM, once for each depth.
    """
    depth = len(weights)
    floats, integers = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
    zeros, ones = floats([0.0] * LANES), floats([1.0] * LANES)

    def generate(context: Any, b: Any, signature: Any, values: Any) -> None:
        rows, columns, P, R, K = (
            context.make_array(signature.args[k])(context, b, values[k]) for k in (0, 1, 4, 5, 6)
        )

        def spread(value: Any) -> Any:
            first = b.insert_element(
                ir.VectorType(value.type, LANES)(None), value, ir.IntType(32)(0)
            )
            return b.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        def places(array: Any, row: Any, count: int, kind: Any = floats) -> list:
            start = b.gep(b.bitcast(array.data, kind.as_pointer()), [b.mul(row, row.type(count))])
            return [b.gep(start, [row.type(level)]) for level in range(count)]

        def copy(sources: list, targets: list) -> None:
            for source, target in zip(sources, targets, strict=True):
                b.store(b.load(source, align=8), target, align=8)

        def decay_and_add(old: Any, new: Any) -> Any:
            return b.fadd(b.fmul(decay, old, flags=["contract"]), new, flags=["contract"])

        decay, stored_sums = spread(values[2]), places(K, cgutils.intp_t(0), depth)
        sums, runs = (
            [cgutils.alloca_once(b, floats) for _ in range(n)] for n in (depth, depth - 1)
        )
        copy(stored_sums, sums)
        with cgutils.for_range(b, rows.nitems) as i:
            symbol = spread(b.load(b.gep(rows.data, [i.index])))
            copy(places(R, i.index, depth - 1), runs)
            with cgutils.for_range(b, b.extract_value(columns.shape, 0)) as j:
                (column,) = places(columns, j.index, 1, integers)
                equal = b.icmp_signed("==", symbol, b.load(column, align=8))
                cells = places(P, j.index, depth - 1)
                before = [ones, *(b.load(cell, align=8) for cell in cells)]
                for level in range(depth):
                    D = b.select(equal, before[level], zeros)
                    b.store(b.fadd(b.load(sums[level]), D), sums[level])
                    if level < depth - 1:
                        run = b.load(runs[level])
                        b.store(decay_and_add(before[level + 1], run), cells[level], align=8)
                        b.store(decay_and_add(run, D), runs[level])
            copy(runs, places(R, i.index, depth - 1))
        copy(sums, stored_sums)

    return types.void(rows, columns, lam, weights, P, R, K), generate


@njit(nogil=True, cache=True)
def _aligned(size: int) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to store."""
    spare = np.empty(size + LANES)
    return spare[np.int64(LANES - spare.ctypes.data // 8 % LANES) :]


@njit(nogil=True, cache=True)
def subsequence_sums(
    a: Bundles, b: Bundles, spans: np.ndarray, lam: float, weights: tuple
) -> np.ndarray:
    """Σ weights[l] ΣD_l between the strings of a and b, both in their bundles' order.

    Bundle k of b meets the strings spans[k, 0] to spans[k, 1] of a; other values stay 0.
    """
    depth = len(weights) * LANES
    P, R = _aligned(_STRIP * depth), _aligned(np.diff(a.starts).max() * depth)
    K = _aligned(depth)
    values = np.zeros((len(a.order), len(spans) * LANES))
    for k in range(len(spans)):
        columns = b.columns[b.bundle_starts[k] : b.bundle_starts[k + 1]]
        for i in range(spans[k, 0], spans[k, 1]):
            rows = a.symbols[a.starts[a.order[i]] : a.starts[a.order[i] + 1]]
            K[:], R[: len(rows) * depth] = 0, 0
            for start in range(0, len(columns), _STRIP):
                strip = columns[start : start + _STRIP]
                P[: len(strip) * depth] = 0
                _sweep(rows, strip, lam, weights, P, R, K)  # type: ignore[call-arg]
            for level, weight in enumerate(weights):
                for lane in range(LANES):
                    values[i, k * LANES + lane] += weight * K[level * LANES + lane]
    return values
