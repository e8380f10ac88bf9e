"""Computing a kernel's values once for all the folds, classes and training shares of one fit.

Values are found again by the content of the rows that the kernel compares. Features that are
learnt from a fold give other rows, so nothing can leak from one fold to another.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from stratlib._support.identity import fingerprints
from stratlib._support.memory import between_fits
from stratlib.kernels.base import Kernel
from stratlib.kernels.combined import ProductKernel, ScaledKernel, SumKernel
from stratlib.kernels.prepared import Prepared, Rows, same_settings
from stratlib.kernels.stored import StoredKernel
from stratlib.tree import Tree

MAX_BYTES = 2**30

type Place = tuple[str, ...]  # the way from the whole kernel to one of its parts


class _StandIn(StoredKernel):
    _computes = False


class _Known(NamedTuple):
    settings: list
    numbers: dict[Hashable, int]  # the matrix's row for each example
    stand_in: _StandIn


def remember(
    kernel: Kernel, examples: Prepared, dtype: type, room: float = np.inf, place: Place = ()
) -> None:
    """Within `repeated_fits`, keep the Gram matrix of each part that learns no features.

    Together they take no more than `room` bytes, nor than `MAX_BYTES`.
    """
    kept = between_fits()
    if kept is None or isinstance(kernel, StoredKernel):
        return
    if parts := _learning_parts(kernel):
        for (name, part), rows in zip(parts.items(), examples.rows, strict=True):
            remember(part, Prepared(rows), float, room, (*place, name))
        return
    if not kernel._is_stateless():
        return
    keys, known = _keys(examples.rows), kept.get(place)
    if known and same_settings(known.settings, kernel._settings()):
        found = sum(key in known.numbers for key in keys)
        if found in (0, len(keys)):  # with none, the rows are a fold's own and will not recur
            return
    kept.pop(place, None)
    del known  # before its successor takes as much memory
    others = sum(each.stand_in.matrix.nbytes for each in kept.values())
    if others + len(keys) ** 2 * np.dtype(dtype).itemsize <= min(room, MAX_BYTES):
        stand_in = _StandIn(kernel.gram(examples, dtype=dtype))
        # It is billed as the kernel is, since the bill stands for predictions to come.
        blocks = kernel._blocks(examples)
        work = sum(kernel._work(a, b) for a in blocks for b in blocks)
        stand_in._price = work / stand_in._loads(np.arange(len(keys))).sum() ** 2
        numbers = {key: number for number, key in enumerate(keys)}
        kept[place] = _Known(kernel._settings(), numbers, stand_in)


def recall(
    kernel: Kernel, sides: list[Prepared], place: Place = ()
) -> tuple[Kernel, list[Prepared]]:
    """The same kernel and examples, with look-ups in place of each part that knows them all."""
    kept = between_fits() or {}
    if place in kept and same_settings(kept[place].settings, kernel._settings()):
        numbers = [[kept[place].numbers.get(key) for key in _keys(side.rows)] for side in sides]
        if not any(None in own for own in numbers):
            return kept[place].stand_in, [Prepared(np.array(own, np.uint64)) for own in numbers]
    parts = _learning_parts(kernel) if kept else {}
    if not parts:
        return kernel, sides
    whole, by_part = copy(kernel), []
    for number, (name, part) in enumerate(parts.items()):
        own_sides = [Prepared(side.rows[number]) for side in sides]
        stand_in, own_sides = recall(part, own_sides, (*place, name))
        setattr(whole, name, stand_in)
        by_part.append([side.rows for side in own_sides])
    return whole, [Prepared(rows) for rows in zip(*by_part, strict=True)]


def _learning_parts(kernel: Kernel) -> dict[str, Kernel]:
    """The parts of a combination whose own values differ from fold to fold."""
    is_combination = isinstance(kernel, SumKernel | ProductKernel | ScaledKernel)
    return kernel._named_parts() if is_combination and not kernel._is_stateless() else {}


def _keys(rows: Rows) -> Sequence[Hashable]:
    if isinstance(rows, tuple):
        return list(zip(*map(_keys, rows), strict=True))
    are_trees = rows.dtype == object and all(isinstance(row, Tree) for row in rows)
    return rows.tolist() if are_trees else fingerprints(rows)
