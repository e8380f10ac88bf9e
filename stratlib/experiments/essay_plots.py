"""Pictures that several essays draw."""

from functools import cache
from html import escape

import ipywidgets
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib import pyplot
from matplotlib.axes import Axes

from stratlib import StratifiedClassifier, Tree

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


class MarginExplorer:
    """Replays an automatic cascade on a test set, at any margin and training share.

    The cascade has two levels, three classes or more, and the default gate and rule. Its answers
    are copied, so nothing that a notebook does later can change them.
    """

    def __init__(self, cascade: StratifiedClassifier, test: pd.DataFrame) -> None:
        scores = {
            key: pd.DataFrame(own.model.decision_function(test.text), columns=own.model.classes_)
            for key, (own,) in cascade.versions_.items()
        }
        first = scores[0, 1.0]  # its score stands for any class that a later level never saw
        self.right = {
            key: own.combine_first(first).idxmax(axis=1).to_numpy() == test.label.to_numpy()
            for key, own in scores.items()
        }
        self.confidence = np.ptp(np.sort(first)[:, -2:], axis=1)
        self.shares = sorted(share for level, share in scores if level)
        self.start = cascade.plan_
        self.widest = np.floor(self.confidence.max()) + 1  # it sends everything on

    def outcome(self, margin: float, share: float) -> tuple[float, float]:
        """The percentages of the examples that are sent on, and that are answered rightly."""
        sent_on = self.confidence < margin
        right = np.where(sent_on, self.right[1, share], self.right[0, 1.0])
        return 100 * sent_on.mean(), 100 * right.mean()

    def sliders(self) -> ipywidgets.Widget:
        """Sliders for the margin and the training share, which start at the cascade's own."""
        start = min(self.start.margins[0], self.widest)
        shares = [(f"{share:.0%}", share) for share in self.shares]
        share = self.start.train_share if self.start.train_share in self.shares else 1.0
        return ipywidgets.interactive(
            self._draw,
            margin=ipywidgets.FloatSlider(
                start, min=0, max=self.widest, step=0.05, continuous_update=False
            ),
            share=ipywidgets.SelectionSlider(options=shares, value=share),
        )

    def _draw(self, margin: float, share: float) -> None:
        sent_on, right = self.outcome(margin, share)
        print(f"Margin {margin:.2f}: {sent_on:.1f}% sent on, {right:.1f}% right")
        figure, ax = pyplot.subplots()
        curve = [self.outcome(other, share) for other in np.linspace(0, self.widest, 81)]
        ax.plot(*np.transpose(curve), label="every margin")
        ax.plot(sent_on, right, "o", markersize=7, label="this margin")
        ax.set(xlabel="Questions sent on (%)", ylabel="Test accuracy (%)")
        ax.legend(loc="lower right")
        pyplot.close(figure)
        display(figure)
