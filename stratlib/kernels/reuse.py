"""Computing a kernel's values once for all the folds, classes and margins of a fit or a curve.

Values are found again by the content of the rows that the kernel compares. Features that are
learnt from a fold give other rows, so nothing can leak from one fold to another.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from stratlib._support.identity import fingerprints
from stratlib.kernels import Kernel, ProductKernel, ScaledKernel, StoredKernel, SumKernel
from stratlib.kernels.prepared import Prepared, Rows, same_settings
from stratlib.tree import Tree

MAX_BYTES = 2**30

type Place = tuple[str, ...]  # the way from the whole kernel to one of its parts


class _StandIn(StoredKernel):
    """Kept values. Those of new examples have a row each, numbered from `_first` on."""

    _computes = False
    _first = 0
    _diagonal_values: np.ndarray

    def _index(self, rows: Rows) -> np.ndarray:
        return rows

    def _values(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return super()._values(a - self._first, b)

    def _self_values(self, a: np.ndarray) -> np.ndarray:
        return self._diagonal_values[a].astype(float)


@dataclass
class _Known:
    settings: list
    examples: Prepared
    numbers: dict[Hashable, int]  # the matrix's row for each example
    stand_in: _StandIn
    new_keys: Sequence[Hashable] = ()  # the latest examples that were not among them
    for_new: _StandIn | None = None


class KeptValues:
    """The Gram matrix of each part of a kernel that learns no features.

    With `for_new_examples`, also the values of the latest examples that were scored.
    """

    def __init__(self, is_open: bool = False, for_new_examples: bool = False) -> None:
        self.is_open, self.for_new_examples = is_open, for_new_examples
        self._known: dict[Place, _Known] = {}

    def close(self) -> None:
        self.is_open, self._known = False, {}

    def __reduce__(self) -> tuple:
        return type(self), ()  # the values stay in this process

    def remember(
        self, kernel: Kernel, examples: Prepared, dtype: type, room: float, place: Place = ()
    ) -> None:
        """Compute and keep the values, in no more than `room` bytes nor than `MAX_BYTES`."""
        computing = [own for own in kernel._family() if not own._named_parts()]
        if not self.is_open or all(isinstance(own, StoredKernel) for own in computing):
            return
        if parts := _learning_parts(kernel):
            for (name, part), rows in zip(parts.items(), examples.rows, strict=True):
                self.remember(part, Prepared(rows), float, room, (*place, name))
            return
        if not kernel._is_stateless():
            return
        keys, known = _keys(examples.rows), self._known.get(place)
        if known and same_settings(known.settings, kernel._settings()):
            found = sum(key in known.numbers for key in keys)
            if found in (0, len(keys)):  # with none, the rows are a fold's own and will not recur
                return
        self._known.pop(place, None)
        del known  # before its successor takes as much memory
        others = sum(each.stand_in.matrix.nbytes for each in self._known.values())
        if others + len(keys) ** 2 * np.dtype(dtype).itemsize <= min(room, MAX_BYTES):
            stand_in = _StandIn(kernel.gram(examples, dtype=dtype))
            stand_in._diagonal_values = stand_in.matrix.diagonal()
            # It is billed as the kernel is, since the bill stands for predictions to come.
            blocks = kernel._blocks(examples)
            work = sum(kernel._work(a, b) for a in blocks for b in blocks)
            stand_in._price = work / stand_in._loads(np.arange(len(keys))).sum() ** 2
            numbers = {key: number for number, key in enumerate(keys)}
            self._known[place] = _Known(kernel._settings(), examples, numbers, stand_in)

    def recall(self, kernel: Kernel, *sides: Prepared, place: Place = ()) -> tuple:
        """The same kernel and examples, with look-ups in place of each part that knows them."""
        known = self._known.get(place)
        if known and same_settings(known.settings, kernel._settings()):
            keys = [_keys(side.rows) for side in sides]
            numbers = [[known.numbers.get(key) for key in own] for own in keys]
            stand_in, columns_known = known.stand_in, None not in numbers[-1]
            if columns_known and None in numbers[0] and self.for_new_examples:
                stand_in = _for_new(known, kernel, sides[0], keys[0])
                numbers[0] = list(range(stand_in._first, stand_in._first + len(keys[0])))
            if columns_known and None not in numbers[0]:
                return stand_in, *(Prepared(np.array(own, np.uint64)) for own in numbers)
        parts = _learning_parts(kernel) if self._known else {}
        if not parts:
            return kernel, *sides
        whole, by_part = copy(kernel), []
        for number, (name, part) in enumerate(parts.items()):
            own_sides = [Prepared(side.rows[number]) for side in sides]
            stand_in, *own_sides = self.recall(part, *own_sides, place=(*place, name))
            setattr(whole, name, stand_in)
            by_part.append([side.rows for side in own_sides])
        return whole, *(Prepared(rows) for rows in zip(*by_part, strict=True))


def _for_new(known: _Known, kernel: Kernel, examples: Prepared, keys: Sequence) -> _StandIn:
    if known.for_new is None or known.new_keys != keys:
        new = copy(known.stand_in)
        new.matrix = kernel.gram(examples, known.examples, new.matrix.dtype.type)
        new._first = len(known.examples)
        new._diagonal_values = np.append(new._diagonal_values, kernel.diag(examples))
        known.new_keys, known.for_new = keys, new
    return known.for_new


def _learning_parts(kernel: Kernel) -> dict[str, Kernel]:
    """The parts of a combination whose own values differ from fold to fold."""
    is_combination = isinstance(kernel, SumKernel | ProductKernel | ScaledKernel)
    return kernel._named_parts() if is_combination and not kernel._is_stateless() else {}


def _keys(rows: Rows) -> Sequence[Hashable]:
    if isinstance(rows, tuple):
        return list(zip(*map(_keys, rows), strict=True))
    are_trees = rows.dtype == object and all(isinstance(row, Tree) for row in rows)
    return rows.tolist() if are_trees else fingerprints(rows)
