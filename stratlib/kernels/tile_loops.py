"""Passes over one tile of a Gram matrix. For the cheaper kernels they are half of the work."""

import numpy as np

from stratlib._support.compiled import compiled


@compiled()
def scale(values: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> None:
    """Multiply each value by its row's factor and by its column's."""
    for i in range(len(by_row)):
        for j in range(len(by_column)):
            values[i, j] = values[i, j] * by_row[i] * by_column[j]


@compiled()
def symmetrise(values: np.ndarray) -> None:
    """Copy what is above the diagonal to below it."""
    for i in range(len(values)):
        for j in range(i):
            values[i, j] = values[j, i]


@compiled()
def place(values: np.ndarray, gram: np.ndarray, top: int, left: int, mirror: bool) -> None:
    """Write a tile into the matrix and, with `mirror`, its transpose across the diagonal."""
    height, width = values.shape
    for i in range(height):
        row = gram[top + i, left:]
        for j in range(width):
            row[j] = values[i, j]
    if mirror:
        for j in range(width):
            row = gram[left + j, top:]
            for i in range(height):
                row[i] = values[i, j]
