"""Kernels on pairs, made from a kernel on their members."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stratlib._support.inputs import check_choice
from stratlib._support.pair_inputs import Pairs, members_of
from stratlib._support.types import Labels
from stratlib.kernels.kernel import Combined, Kernel
from stratlib.kernels.prepared import Block, Prepared, Rows, count_rows, join_rows, take_rows

_OPERATIONS = {"sum": np.add, "product": np.multiply}


@dataclass(eq=False, repr=False)
class PairKernel(Combined):
    """Compares the pairs (a, b) and (c, d) through a kernel K on their members.

    ===========  =================  ======================================
    `combine`    ordered            not ordered
    ===========  =================  ======================================
    "sum"        K(a, c) + K(b, d)  K(a, c) + K(b, d) + K(a, d) + K(b, c)
    "product"    K(a, c) K(b, d)    K(a, c) K(b, d) + K(a, d) K(b, c)
    ===========  =================  ======================================

    All four are valid kernels if K is. The examples are a DataFrame with two columns, or with
    columns named `NAME_a` and `NAME_b`, or a list of 2-tuples.

    Parameters
    ----------
    kernel : Kernel
        K. Its transformers are fitted once, on the members of both sides.
    combine : {"sum", "product"}, default="sum"
        With a sum, each side adds to the score by itself. A product asks both sides to match.
    ordered : bool, default=True
        If false, (a, b) and (b, a) are the same example, as in paraphrase.
    normalize, features
        As in `Kernel`. By default it is not normalised.

    Examples
    --------
    >>> from stratlib.kernels import LinearKernel
    >>> pairs = [([1, 0], [0, 2]), ([0, 2], [1, 0])]
    >>> PairKernel(LinearKernel())(pairs)
    array([[5., 0.],
           [0., 5.]])
    >>> PairKernel(LinearKernel(), ordered=False)(pairs)
    array([[5., 5.],
           [5., 5.]])
    """

    kernel: Kernel
    combine: str = "sum"
    ordered: bool = True

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return self.kernel, self.kernel

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        return _OPERATIONS[self.combine](values[0], values[1])

    def _read_parts(self, X: Pairs, y: Labels | None, mode: str) -> Rows:
        check_choice("combine", self.combine, tuple(_OPERATIONS))
        rows = self.kernel._read(members_of(X), None if y is None else np.concatenate([y, y]), mode)
        count = count_rows(rows) // 2
        return take_rows(rows, slice(count)), take_rows(rows, slice(count, None))

    def _values(self, a: tuple[Block, ...], b: tuple[Block, ...]) -> np.ndarray:
        straight = super()._values(a, b)
        return straight if self.ordered else straight + super()._values(a, b[::-1])

    def _self_values(self, a: tuple[Block, ...]) -> np.ndarray:
        straight = super()._self_values(a)
        if self.ordered:
            return straight
        across = self.kernel._between(a[0], a[1]).diagonal()
        return straight + self._combine(across, across)

    def _work(self, a: Block, b: Block) -> float:
        return super()._work(a, b) * (1 if self.ordered else 2)

    def by_member(
        self, example: Prepared, others: Prepared, weights: np.ndarray
    ) -> Iterator[tuple[Prepared, Prepared, np.ndarray]]:
        """Split one pair's weighted sum of kernel values, for `explain`.

        For each of its two members: that member, the members that it is compared with, and the
        weight of each of those comparisons.
        """
        own = [Prepared(rows) for rows in example.rows]
        orders = [others.rows] if self.ordered else [others.rows, others.rows[::-1]]
        partners = [Prepared(join_rows([order[side] for order in orders])) for side in (0, 1)]
        values = [self.kernel.gram(own[side], partners[side])[0] for side in (0, 1)]
        plain = self._combine(*values).reshape(len(orders), -1).sum(axis=0)
        whole = self.gram(example, others)[0]
        scale = np.divide(whole, plain, out=np.zeros_like(whole), where=plain != 0)
        weights = np.tile(weights * scale, len(orders))
        for side in (0, 1):
            factor = values[1 - side] if self.combine == "product" else 1
            yield own[side], partners[side], weights * factor
