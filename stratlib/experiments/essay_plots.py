"""Pictures that several essays draw."""

from functools import cache
from html import escape

import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.axes import Axes

from stratlib import Tree

_BARS: dict = {"elinewidth": 0.6, "capsize": 2}


def side_by_side(trees: list[tuple[str, Tree]]) -> HTML:
    """The trees in a row, each over its label."""
    cells = "".join(
        f'<div style="text-align:center">{tree._repr_html_()}<div>{escape(label)}</div></div>'
        for label, tree in trees
    )
    row = "display:flex; flex-wrap:wrap; gap:1em 3em; align-items:end"
    return HTML(f'<div style="{row}">{cells}</div>')


@cache
def shared_piece(first: tuple[Tree, ...], second: tuple[Tree, ...]) -> tuple[Tree, ...]:
    """The largest partial trees that two rows of trees share, in order, from their roots down."""
    if not first or not second:
        return ()
    ways = [shared_piece(first[1:], second), shared_piece(first, second[1:])]
    if first[0].label == second[0].label:
        top = Tree(first[0].label, shared_piece(first[0].children, second[0].children))
        ways.append((top, *shared_piece(first[1:], second[1:])))
    return max(ways, key=lambda pieces: sum(piece.size for piece in pieces))


def draw_shared_piece(trees: dict[str, Tree]) -> HTML:
    """Two trees, by their texts, and the largest piece that hangs from the root of both."""
    pieces = shared_piece(*((tree,) for tree in trees.values()))
    return side_by_side([*trees.items(), *(("A piece of both", piece) for piece in pieces)])


def plot_plane(ax: Axes, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw points of the classes ±1, and return a grid over them: across, up, and as examples."""
    for sign, marker, label in (1, "o", "class +1"), (-1, "^", "class −1"):
        ax.plot(*X[y == sign].T, marker, markersize=3, zorder=3, label=label)
    ax.set(xticks=[], yticks=[])
    across, up = np.meshgrid(*np.linspace(X.min(0) - 0.3, X.max(0) + 0.3, 250).T)
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def plot_curves(points: pd.DataFrame, ax: Axes, **settings: object) -> None:
    """A line of `score` against `value` for each `curve`, with bars from any `low` to `high`."""
    for marker, (curve, own) in zip("os^vDP", points.groupby("curve", sort=False), strict=False):
        bars = (own.score - own.low, own.high - own.score) if "low" in own else None
        ax.errorbar(own.value, own.score, bars, fmt=f"{marker}-", label=curve, **_BARS)
    ax.set(**settings)
    ax.legend()
