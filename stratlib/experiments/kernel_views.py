"""What kernels see: the fragments of a tree, Gram matrices, and what a classifier makes of them."""

from collections.abc import Iterator
from html import escape
from itertools import product

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from stratlib.kernels import StoredKernel
from stratlib.learners import KernelSVC
from stratlib.scores.intervals import paired_test
from stratlib.tree import Tree


def nodes(tree: Tree) -> Iterator[Tree]:
    yield tree
    for child in tree.children:
        yield from nodes(child)


def fragments(tree: Tree) -> list[Tree]:
    """Every fragment that the subset tree kernel counts. Their number grows exponentially."""
    return [fragment for node in nodes(tree) for fragment in _fragments_at(node)]


def _fragments_at(node: Tree) -> list[Tree]:
    if not node.children:
        return []
    ways = [[Tree(child.label), *_fragments_at(child)] for child in node.children]
    return [Tree(node.label, children) for children in product(*ways)]


def productions(fragment: Tree) -> int:
    return sum(bool(node.children) for node in nodes(fragment))


def side_by_side(trees: list[tuple[str, Tree]]) -> str:
    """HTML that draws the trees in a row, each over its label."""
    cells = "".join(
        f'<div style="text-align:center">{tree._repr_html_()}<div>{escape(label)}</div></div>'
        for label, tree in trees
    )
    return f'<div style="display:flex; flex-wrap:wrap; gap:1em 3em; align-items:end">{cells}</div>'


def plot_grams(grams: dict[str, np.ndarray], classes: list[str]) -> tuple[Figure, pd.DataFrame]:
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


def held_out_answers(
    kernel: StoredKernel, labels: np.ndarray, C: float, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each example's label by its nearest neighbour and by an SVM, from the other two folds."""
    rows = np.arange(len(labels))[:, None]
    folds = list(StratifiedKFold(3, shuffle=True, random_state=seed).split(rows, labels))
    nearest = np.empty_like(labels)
    for train, test in folds:
        nearest[test] = labels[train][kernel.matrix[np.ix_(test, train)].argmax(axis=1)]
    svm = KernelSVC(kernel, C, class_weight="balanced")
    return {"Nearest neighbour": nearest, "SVM": cross_val_predict(svm, rows, labels, cv=folds)}


def against_the_first(answers: dict[str, dict[str, np.ndarray]], truth: np.ndarray) -> pd.DataFrame:
    """Each kernel's accuracies, and its SVM's lead over the first kernel's, in per cent."""
    baseline, rows = next(iter(answers.values()))["SVM"], {}
    for name, own in answers.items():
        rows[name] = {f"{method} (%)": np.mean(found == truth) for method, found in own.items()}
        if own["SVM"] is not baseline:
            lead, low, high, _ = paired_test(truth, own["SVM"], baseline)
            rows[name] |= {"SVM's lead": lead, "From": low, "To": high}
    return 100 * pd.DataFrame(rows).T.rename_axis("Kernel")
