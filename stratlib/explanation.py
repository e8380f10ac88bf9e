"""Why a model predicted what it did: the support vectors, words and tree nodes that weighed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from stratlib.cascade import StratifiedClassifier
from stratlib.drawing import tree_svg
from stratlib.inputs import as_examples
from stratlib.kernels import Kernel, ProductKernel, ScaledKernel
from stratlib.kernels.features import apply_features
from stratlib.kernels.prepared import Prepared
from stratlib.kernels.vector import as_vectors
from stratlib.learners.base import KernelMachine
from stratlib.memory import one_call
from stratlib.tree import Tree


@dataclass
class Explanation:
    """Weights are terms of the predicted class's score at the level that answered.

    `evidence` lists the support vectors, or a linear level's features, that weigh most either
    way. `trees` pairs each tree of the example with a weight per node, in preorder: the part of
    the score that comes from the fragments rooted there.
    """

    prediction: Any
    level: int
    evidence: pd.DataFrame
    trees: list[tuple[Tree, np.ndarray]] = field(default_factory=list)

    def _repr_html_(self) -> str:
        heading = f"<p><b>{escape(str(self.prediction))}</b>, from level {self.level}</p>"
        trees = [tree_svg(tree.labels, tree.parents(), list(w)) for tree, w in self.trees]
        table = self.evidence.to_html(index=False, float_format="%.3f", classes="mathjax_ignore")
        return heading + "".join(trees) + table


@one_call()
def explain(model: Any, example: Any, top: int = 5) -> Explanation:
    """Explain one prediction of a kernel machine, a linear model or a cascade of those.

    `example` is a text, a tree, a vector or one row of a DataFrame.
    """
    if isinstance(example, pd.Series):
        example = example.to_frame().T
    X = as_examples(example if hasattr(example, "columns") else [example])
    if X.shape[0] != 1:
        raise ValueError(f"explain takes one example, got {X.shape[0]}")
    prediction = target = model.predict(X).tolist()[0]
    level = 1
    if isinstance(model, StratifiedClassifier):
        column = 0 if len(model.classes_) == 2 else model.classes_.tolist().index(prediction)
        scored = [~np.isnan(visit.scores[0, column]) for visit in model.visits(X)]
        level = int(np.flatnonzero(scored)[-1]) + 1
        models = model.levels_[level - 1]
        model, target = (models[column], True) if len(models) > 1 else (models[0], prediction)
    features = getattr(model, "features_", None)
    if isinstance(model, Pipeline):
        features, model = model[:-1] if len(model) > 1 else None, model[-1]
    X, classes = apply_features(features, X), model.classes_.tolist()
    side = np.eye(len(classes))[classes.index(target)]
    side = np.diff(side) if len(classes) == 2 else side

    trees = []
    if isinstance(model, KernelMachine):
        alphas, prepared = side @ model.dual_coef_, model.kernel_.prepare(X)
        similarity = model.kernel_.gram(prepared, model.support_vectors_)[0]
        columns = {"text": model.support_texts_, "row": model.support_, "alpha": alphas}
        table = pd.DataFrame(columns | {"similarity": similarity, "weight": alphas * similarity})
        trees = list(_node_weights(model.kernel_, prepared, model.support_vectors_, alphas))
    elif hasattr(model, "coef_"):
        vector = as_vectors(X)
        weights = (side @ model.coef_) * (vector.T @ np.ones(1))
        last = features[-1] if isinstance(features, Pipeline) else features
        names = getattr(last, "get_feature_names_out", lambda: np.arange(len(weights)))()
        table = pd.DataFrame({"feature": names, "weight": weights})
    else:
        raise TypeError(
            f"level {level}, a {type(model).__name__}, is not linear or a kernel machine"
        )
    heaviest = table.weight[table.weight != 0].abs().nlargest(top).index
    return Explanation(prediction, level, table.loc[heaviest].reset_index(drop=True), trees)


def _node_weights(
    kernel: Kernel, example: Prepared, support: Prepared, alphas: np.ndarray
) -> Iterator[tuple[Tree, np.ndarray]]:
    if hasattr(kernel, "by_node") and len(support):
        yield example.rows[0], kernel.by_node(example, support) @ alphas
    parts = getattr(kernel, "parts", ())
    sides = [(Prepared(example.rows[i]), Prepared(support.rows[i])) for i in range(len(parts))]
    if not parts:
        return
    values = [part.gram(*pair)[0] for part, pair in zip(parts, sides, strict=True)]
    whole = kernel.gram(example, support)[0]
    for part, pair, own in zip(parts, sides, values, strict=True):
        # What the whole kernel multiplies this part's value by, normalisation included.
        basis = own if isinstance(kernel, ProductKernel | ScaledKernel) else sum(values)
        factor = np.divide(whole, basis, out=np.zeros_like(whole), where=basis != 0)
        yield from _node_weights(part, *pair, alphas * factor)
