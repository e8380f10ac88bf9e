"""Examples in the form that a kernel computes on."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

# One row per example: an array, a CSR matrix or, for combined kernels, a tuple of those.
Rows = Any


def count_rows(rows: Rows) -> int:
    return count_rows(rows[0]) if isinstance(rows, tuple) else rows.shape[0]


def take_rows(rows: Rows, which: np.ndarray | slice) -> Rows:
    if isinstance(rows, tuple):
        return tuple(take_rows(part, which) for part in rows)
    return rows[which]


def widen(matrix: Any, width: int) -> Any:
    """A sparse matrix with empty columns added, as when a vocabulary has grown since."""
    if matrix.shape[1] == width:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def join_rows(pieces: list[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], tuple):
        return tuple(join_rows(list(parts)) for parts in zip(*pieces, strict=True))
    if any(map(sparse.issparse, pieces)):
        width = max(piece.shape[1] for piece in pieces)
        return sparse.vstack([widen(sparse.csr_array(p), width) for p in pieces], format="csr")
    return np.concatenate(pieces)


def same_settings(first: list, second: list) -> bool:
    """Large parameters, such as a word space, are the same only if they are one object."""
    return len(first) == len(second) and all(
        a is b or (isinstance(a, Real | str) and isinstance(b, Real | str) and a == b)
        for a, b in zip(first, second, strict=True)
    )


@dataclass
class Block:
    """Neighbouring examples, few enough that two blocks can be compared within the CPU's cache."""

    rows: Rows
    load: float  # 1 for a full block
    index: Any  # whatever the kernel derives from the rows
    scale: np.ndarray | None = None  # 1 / sqrt(K(x, x)), if the kernel is normalised

    def __len__(self) -> int:
        return count_rows(self.rows)


class Prepared:
    """What `Kernel.prepare` returns. The kernel indexes the rows in blocks on first use."""

    def __init__(self, rows: Rows) -> None:
        self.pieces: list[Block | Rows] = [rows]
        self._settings: list = []  # of the kernel that made the blocks

    def index_for(self, settings: list) -> None:
        """Drop the blocks, unless a kernel with these settings made them."""
        if not same_settings(settings, self._settings):
            self.pieces, self._settings = self._rows_by_piece(), settings

    def _rows_by_piece(self) -> list[Rows]:
        return [piece.rows if isinstance(piece, Block) else piece for piece in self.pieces]

    @property
    def rows(self) -> Rows:
        return join_rows(self._rows_by_piece())

    def __len__(self) -> int:
        return sum(map(count_rows, self._rows_by_piece()))

    def take(self, which: np.ndarray | slice) -> Prepared:
        return Prepared(take_rows(self.rows, which))

    def extend(self, other: Prepared) -> None:
        """Append examples, keeping the work already done on both sides."""
        if other._settings:
            self.index_for(other._settings)
        self.pieces = [*self.pieces, *other.pieces] if len(self) else list(other.pieces)
