"""The subsequence kernel's dynamic programme, on several pairs of strings at a time.

For each length l, with P_0 = 1, and i and j running over the two strings:

    D_l[i, j] = P_(l-1)[i-1, j-1] if the symbols i and j are equal, else 0
    R_l[i, j] = λ R_l[i, j-1] + D_l[i, j]
    P_l[i, j] = λ P_l[i-1, j] + R_l[i, j]

K_l is λ^(2l) ΣD_l. That factor is left to the caller, so a match without gaps counts 1 and a
small λ cannot make it underflow. Nothing is subtracted, so no precision is lost.

The inner loop is spelt out for LLVM. Its speed comes from keeping every R_l and ΣD_l in a vector
register, which plain numba does not do. It is compiled once for each set of lengths.
"""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.extending import intrinsic

from stratlib._support.compiled import outer_loop
from stratlib.kernels.numbering import starts

_STRIP_NUMBERS = 3072  # the 24 kB of a strip's symbols and P stay in the fastest cache


class Bundles(NamedTuple):
    """Strings end to end, and again side by side in bundles, longest first."""

    symbols: np.ndarray
    starts: np.ndarray
    order: np.ndarray
    columns: np.ndarray  # a row for each position of each bundle; -1 past the end of a string
    bundle_starts: np.ndarray
    firsts: np.ndarray  # by bundle: the rank of its first string
    lanes: tuple[int, ...]  # 0, 1, 2, ...: the compiler knows the length of a tuple


def bundle(symbols: np.ndarray, sizes: np.ndarray, lanes: int) -> Bundles:
    """Lay out strings that are given end to end, with their sizes."""
    start, order = starts(sizes), np.argsort(-sizes, kind="stable")
    bundle_starts = starts(sizes[order[::lanes]])
    bundles, lane = np.divmod(np.argsort(order), lanes)  # by string
    within_string = np.arange(len(symbols)) - np.repeat(start[:-1], sizes)
    positions = np.repeat(bundle_starts[bundles], sizes) + within_string
    columns = np.full((bundle_starts[-1], lanes), -1)
    columns[positions, np.repeat(lane, sizes)] = symbols
    firsts = np.arange(0, len(order), lanes)
    return Bundles(symbols, start, order, columns, bundle_starts, firsts, tuple(range(lanes)))


def best_lanes(lengths: Collection[int]) -> int:
    """How many strings to take at once: eight if the CPU has registers for that, else four."""
    vectors = max(lengths) - 1 + len(lengths)  # the runs R_l and the sums
    # On AVX2 eight lanes take two of the 16 registers, and half of those hold other things.
    return 8 if vectors <= 4 or _has_avx512() else 4


@cache
def _has_avx512() -> bool:
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


def subsequence_sums(
    a: Bundles, b: Bundles, spans: np.ndarray, lam: float, weights: tuple[float | None, ...]
) -> np.ndarray:
    """Σ weights[l] ΣD_l between the strings of a and b, both in their bundles' order.

    A length that does not count has the weight None. Bundle k of b meets the strings spans[k, 0]
    to spans[k, 1] of a; other values stay 0.
    """
    lanes = len(b.lanes)
    depth = (len(weights) - 1) * lanes
    width, longest = _STRIP_NUMBERS // (depth + lanes), np.diff(a.starts).max()
    values = np.zeros((len(a.order), len(spans), lanes))
    room = width, _aligned(width * depth), _aligned(longest * depth), values
    _sweep_strips(a, b, spans, lam, weights, room)
    return values.reshape(len(a.order), -1)


def _aligned(size: int) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to store."""
    spare = np.empty(size + 8)
    return spare[8 - spare.ctypes.data // 8 % 8 :]


@outer_loop
def _sweep_strips(
    a: Bundles, b: Bundles, spans: np.ndarray, lam: float, weights: tuple, room: tuple
) -> None:
    (width, P, R, values), depth = room, (len(weights) - 1) * len(b.lanes)
    for k in range(len(spans)):
        columns = b.columns[b.bundle_starts[k] : b.bundle_starts[k + 1]]
        for i in range(spans[k, 0], spans[k, 1]):
            rows = a.symbols[a.starts[a.order[i]] : a.starts[a.order[i] + 1]]
            totals = values[i, k]
            R[: len(rows) * depth] = 0
            for start in range(0, len(columns), width):
                strip = columns[start : start + width]
                P[: len(strip) * depth] = 0
                _sweep(b.lanes, lam, weights, rows, strip, P, R, totals)  # type: ignore


class _Vectors:
    """Writes instructions on vectors, and on arrays whose last axis is the lanes."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.floats = ir.VectorType(ir.DoubleType(), lanes)

    def place(self, data: ir.Value, row: ir.Value, width: ir.Value, column: ir.Value) -> ir.Value:
        """The address of the vector data[row, column], where rows have `width` vectors."""
        vectors = ir.VectorType(data.type.pointee, self.lanes).as_pointer()
        index = self.builder.add(self.builder.mul(row, width), column)
        return self.builder.gep(self.builder.bitcast(data, vectors), [index])

    def load(self, place: ir.Value) -> ir.Value:
        return self.builder.load(place, align=8)

    def store(self, value: ir.Value, place: ir.Value) -> None:
        self.builder.store(value, place, align=8)

    def variable(self) -> ir.Value:
        """A vector that starts as zeros, and that LLVM will hold in a register."""
        return cgutils.alloca_once_value(self.builder, self.floats(0.0))

    def spread(self, value: ir.Value) -> ir.Value:
        """A number in every lane."""
        index = ir.IntType(32)
        empty = ir.VectorType(value.type, self.lanes)(None)
        single = self.builder.insert_element(empty, value, index(0))
        return self.builder.shuffle_vector(single, single, ir.VectorType(index, self.lanes)(None))

    def multiply_add(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        product = self.builder.fmul(a, b, flags=["contract"])
        return self.builder.fadd(product, c, flags=["contract"])


@intrinsic
def _sweep(
    _: object,
    lanes: types.UniTuple,
    lam: types.Float,
    weights: types.Tuple,
    rows: types.Array,
    columns: types.Array,
    P: types.Array,
    R: types.Array,
    K: types.Array,
) -> tuple[Signature, Callable]:
    """Take every symbol of `rows` across one strip of `columns`, adding Σ weights[l] ΣD_l to K.

    P[l, j] holds P_l[i-1, j-1], and R[i, l] carries R_l from one strip to the next.
    """
    wanted = [level for level, weight in enumerate(weights.types) if weight != types.none]

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> None:
        factors = {level: builder.extract_value(values[2], level) for level in wanted}
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[3:], values[3:], strict=True)
        ]
        _write_loops(_Vectors(builder, len(lanes)), values[1], factors, *arrays)

    return types.void(lanes, lam, weights, rows, columns, P, R, K), generate


def _write_loops(
    v: _Vectors, lam: ir.Value, weights: dict[int, ir.Value], *arrays: cgutils.Structure
) -> None:
    """Levels count from 0, so level l has the subsequences of length l + 1."""
    rows, columns, P, R, K = arrays
    builder, number = v.builder, cgutils.intp_t
    decay, last, width = v.spread(lam), max(weights), builder.extract_value(columns.shape, 0)
    runs = [v.variable() for _ in range(last)]
    sums = {level: v.variable() for level in weights}

    with cgutils.for_range(builder, rows.nitems) as i:
        symbol = v.spread(builder.load(builder.gep(rows.data, [i.index])))
        carried = [v.place(R.data, i.index, number(last), number(level)) for level in range(last)]
        for run, place in zip(runs, carried, strict=True):
            v.store(v.load(place), run)
        with cgutils.for_range(builder, width) as j:
            others = v.load(v.place(columns.data, number(0), width, j.index))
            equal, shorter = builder.icmp_signed("==", symbol, others), v.floats(1.0)
            for level in range(last + 1):
                D = builder.select(equal, shorter, v.floats(0.0))
                if level in sums:
                    v.store(builder.fadd(v.load(sums[level]), D), sums[level])
                if level < last:
                    # LLVM cannot tell these levels' addresses apart, so it keeps their loads in
                    # order. Otherwise it would make them all first, and run out of registers.
                    cell = v.place(P.data, number(level), width, j.index)
                    shorter, run = v.load(cell), v.load(runs[level])
                    v.store(v.multiply_add(decay, shorter, run), cell)
                    v.store(v.multiply_add(decay, run, D), runs[level])
        for run, place in zip(runs, carried, strict=True):
            v.store(v.load(run), place)

    total = builder.bitcast(K.data, v.floats.as_pointer())
    for level, weight in weights.items():
        v.store(v.multiply_add(v.spread(weight), v.load(sums[level]), v.load(total)), total)
