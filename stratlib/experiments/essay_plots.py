"""The essays' pictures. One that returns a table returns the numbers that it drew."""

from functools import cache
from html import escape

import ipywidgets
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.neighbors import NearestNeighbors

from stratlib import KernelSVC, StratifiedClassifier, Tree
from stratlib.kernels import LinearKernel
from stratlib.text import tokenize

type Drawn = tuple[Figure, pd.DataFrame]
_SHADE = "0.88"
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


def _plane(ax: Axes, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw points of the classes ±1, and return a grid over them: across, up, and as examples."""
    for sign, marker, label in (1, "o", "class +1"), (-1, "^", "class −1"):
        ax.plot(*X[y == sign].T, marker, markersize=3, zorder=3, label=label)
    ax.set(xticks=[], yticks=[])
    across, up = np.meshgrid(*np.linspace(X.min(0) - 0.3, X.max(0) + 0.3, 250).T)
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def plot_band(cascade: StratifiedClassifier, X: np.ndarray, y: np.ndarray) -> Drawn:
    """Points in a plane, as a cascade's straight line classifies them alone, and with help."""
    line, margin = cascade.levels_[0][0], cascade.margins_[0]
    figure, axes = pyplot.subplots(1, 2, figsize=(7, 2.6))
    points = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": y})
    for ax, name, model in (axes[0], "The line alone", line), (axes[1], "The cascade", cascade):
        across, up, grid = _plane(ax, X, y)
        scores = line.decision_function(grid).reshape(up.shape)
        ax.contourf(across, up, scores, [-margin, margin], colors=_SHADE)
        answers = model.predict(grid).reshape(up.shape)
        ax.contour(across, up, answers, [0], colors="k", linewidths=0.8)
        points[name] = model.predict(X)
        wrong = points[name] != y
        ax.scatter(*X[wrong].T, 40, facecolors="none", edgecolors="C4", label="wrong answer")
        ax.plot([], [], color="k", linewidth=0.8, label="where the answer changes")
        ax.fill([], [], color=_SHADE, label="inside the line's margin")
        ax.set_title(f"{name}: {wrong.sum()} wrong")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure, points.assign(sent_on=cascade.trace(X).level == 2)


def plot_svms(svms: dict[str, KernelSVC], X: np.ndarray, y: np.ndarray) -> Drawn:
    """A panel for each SVM, over the points that it learnt from."""
    figure, axes = pyplot.subplots(1, len(svms), figsize=(7, 2.4), subplot_kw={"aspect": 1})
    points = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": y})
    for ax, (name, svm) in zip(axes, svms.items(), strict=True):
        across, up, grid = _plane(ax, X, y)
        scores = svm.decision_function(grid).reshape(up.shape)
        for label, levels, style in ("score 0", [0], "-"), ("score ±1", [-1, 1], "--"):
            ax.contour(across, up, scores, levels, colors="k", linestyles=style, linewidths=0.7)
            ax.plot([], [], style, color="k", linewidth=0.7, label=label)
        ax.plot(*X[svm.support_].T, "ko", ms=6.5, mfc="none", mew=0.4, label="support vector")
        ax.set_title(f"{name}: {len(svm.support_)} support vectors")
        points[name] = svm.decision_function(X)
        if isinstance(svm.kernel, LinearKernel):  # a slack is the way to the margin's edge
            w, slack = svm.dual_coef_[0] @ X[svm.support_], np.maximum(1 - y * points[name], 0)
            ways = np.stack([X, X + np.outer(y * slack, w) / (w @ w)]).transpose(2, 0, 1)
            ax.plot(*ways, color="0.55", linewidth=0.7)[0].set_label("slack")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure, points


def plot_confidence(confidence: np.ndarray, right: np.ndarray, margin: float) -> Drawn:
    """How many right and wrong answers a classifier gave at each confidence."""
    figure, ax = pyplot.subplots(figsize=(7, 2.4))
    ax.axvspan(0, margin, color=_SHADE, label=f"inside a margin of {margin:g}: sent on")
    edges = np.arange(0, confidence.max() + 0.1, 0.1).tolist()
    kinds = {"answered wrongly": confidence[~right], "answered rightly": confidence[right]}
    ax.hist([*kinds.values()], edges, stacked=True, rwidth=0.9, color=["C1", "C0"], label=[*kinds])
    ax.axvline(margin, color="black", linestyle="--", linewidth=0.8)
    ax.set(xlabel="Confidence: the best score minus the second", ylabel="Questions", xlim=0)
    ax.legend()
    counts = {kind: np.histogram(values, edges)[0] for kind, values in kinds.items()}
    return figure, pd.DataFrame({"from": edges[:-1], "to": edges[1:], **counts})


def plot_shapes(corpora: dict[str, tuple[pd.DataFrame, pd.DataFrame]]) -> Drawn:
    """For each corpus, the per cent of its training and test texts of each class and length."""
    figure, axes = pyplot.subplots(len(corpora), 2, figsize=(7, 3.8), squeeze=False)
    tables: dict[tuple[str, str], pd.DataFrame] = {}
    for (left, right), (name, split) in zip(axes, corpora.items(), strict=True):
        texts = pd.concat(split, keys=["training set", "test set"], names=["part"]).reset_index(0)
        classes, lengths = (
            100 * pd.crosstab(values.array, texts.part.array, normalize="columns").iloc[:, ::-1]
            for values in (texts.label, texts.text.map(tokenize).map(len))
        )
        classes.plot.bar(ax=left, rot=0, legend=False, xlabel="Class", ylabel=f"% of {name}")
        lengths.plot(ax=right, style=["-", "--"], xlim=(0, 50), xlabel="Length in tokens").legend()
        tables |= {(name, "class"): classes, (name, "length"): lengths}
    return figure, pd.concat(tables, names=["corpus", "variable", "value"])


def plot_word_map(points: pd.DataFrame) -> Figure:
    """Each `word` at its place `x`, `y`, with the mark of its `group`."""
    figure, ax = pyplot.subplots(figsize=(7, 4.2))
    for (group, members), marker in zip(points.groupby("group", sort=False), "osD^v", strict=False):
        ax.plot(members.x, members.y, marker, label=group)
    places = points[["x", "y"]].to_numpy()
    # A word is far wider than high, and goes on the side away from its nearest neighbour.
    nearest = NearestNeighbors(n_neighbors=1).fit(places * (1, 4)).kneighbors()[1][:, 0]
    for word, place, other in zip(points.word, places, places[nearest], strict=True):
        offset, end = (-4, "right") if other[0] > place[0] else (4, "left")
        ax.annotate(word, place, (offset, 0), textcoords="offset points", ha=end, va="center")
    ax.set_axis_off()
    figure.legend(loc="outside lower center", ncols=points.group.nunique())
    return figure


def plot_grams(grams: dict[str, np.ndarray], classes: list[str]) -> Drawn:
    """Six Gram matrices of examples sorted into equal classes, and the mean of each block."""
    figure, axes = pyplot.subplots(2, 3, figsize=(7, 4.4), sharex=True, sharey=True)
    means = {}
    for ax, (name, gram) in zip(axes.flat, grams.items(), strict=True):
        size = len(gram) // len(classes)
        low, high = np.quantile(gram[~np.eye(len(gram), dtype=bool)], [0.01, 0.99])
        figure.colorbar(ax.imshow(gram, vmin=low, vmax=high), shrink=0.7)
        middles = size * (np.arange(len(classes)) + 0.5)
        ax.set_xticks(middles, classes, rotation=90)
        ax.set(title=name, yticks=middles, yticklabels=classes)
        blocks = gram.reshape(len(classes), size, len(classes), size)
        means[name] = pd.DataFrame(blocks.mean(axis=(1, 3)), classes, classes)
    return figure, pd.concat(means, names=["kernel", "class"])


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
