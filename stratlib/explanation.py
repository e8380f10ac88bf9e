"""Why a model predicted what it did: the support vectors, words and tree nodes that weighed."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from stratlib._support.drawing import tree_svg
from stratlib._support.inputs import as_examples, check_choice
from stratlib._support.memory import one_call
from stratlib._support.types import Classifier, Examples, Indexable
from stratlib.cascade import Pretrained, StratifiedClassifier
from stratlib.cascade.level import Trained, named_levels
from stratlib.cascade.wrappers import unwrapped
from stratlib.kernels import Kernel, PairKernel, ProductKernel, ScaledKernel
from stratlib.kernels.features import apply_features
from stratlib.kernels.prepared import Prepared
from stratlib.kernels.vector import as_vectors
from stratlib.learners.base import KernelMachine
from stratlib.tree import Tree

type WeightedTree = tuple[Tree, np.ndarray]


@dataclass
class Explanation:
    """Weights are terms of the predicted class's score at the level that answered.

    It draws itself in Jupyter: blue speaks for the prediction, and orange against.

    Attributes
    ----------
    prediction : object
        The label that is explained or, in regression, the number.
    level : int
        The level that answered, from 1.
    evidence : DataFrame
        The support vectors, or a linear level's features, that weigh most either way. A support
        vector's `row` is its place in the training examples.
    trees : list of (Tree, ndarray)
        Each tree of the example with a weight for each node, in preorder: the part of the score
        that comes from the fragments rooted there.
    level_name : str or None
        The level's name, in a cascade.
    """

    prediction: Hashable
    level: int
    evidence: pd.DataFrame
    trees: list[WeightedTree] = field(default_factory=list)
    level_name: str | None = None

    def _repr_html_(self) -> str:
        source = f", answered by the level {escape(self.level_name)}" if self.level_name else ""
        html = f"<p><b>{escape(str(self.prediction))}</b>{source}</p>"
        for tree, weights in self.trees:
            html += tree_svg(tree.labels, tree.parents(), list(weights))
        if "feature" in self.evidence:
            html += _bars(self.evidence)
        else:
            html += self.evidence.to_html(index=False, float_format="%.3f")
        return f'<div class="mathjax_ignore tex2jax_ignore">{html}</div>'


def _bars(evidence: pd.DataFrame) -> str:
    rows, largest = "", evidence.weight.abs().max()
    for feature, weight in zip(evidence.feature, evidence.weight, strict=True):
        colour, width = "#2b8fd6" if weight > 0 else "#e8710a", 160 * abs(weight) / largest
        bar = f'<div style="background-color: {colour}; width: {width:.0f}px; height: 12px"></div>'
        rows += f"<tr><td>{escape(str(feature))}</td><td>{weight:+.3f}</td><td>{bar}</td></tr>"
    return f"<table><tr><th>feature</th><th>weight</th><th></th></tr>{rows}</table>"


@one_call()
def explain(
    model: Classifier, example: object, top: int = 5, label: Hashable = None
) -> Explanation:
    """Explain one prediction of a kernel machine, a linear model or a cascade of those.

    Parameters
    ----------
    model : fitted estimator
        It may be in a pipeline or a search.
    example : str, Tree, vector, tuple or Series
        One example: a tuple is a pair, and a Series is a row of a DataFrame.
    top : int, default=5
        How many support vectors or features to list.
    label : optional
        The class whose score is explained; by default the predicted one or, of several, the
        one that scores highest.

    Examples
    --------
    >>> from stratlib import LinearPA
    >>> from stratlib.text import BagOfWords
    >>> model = LinearPA(features=BagOfWords()).fit(["good film", "bad film"], ["pos", "neg"])
    >>> explain(model, "a good one").evidence.feature.tolist()
    ['good']
    """
    if isinstance(example, pd.Series):
        example = example.to_frame().T
    X = as_examples(example if getattr(example, "ndim", 1) == 2 else [example])
    if X.shape[0] != 1:
        raise ValueError(f"explain takes one example, got {X.shape[0]}")
    prediction = model.predict(X).tolist()[0]
    final, seen, _ = _final_model(model, X)
    if label is not None:
        check_choice("label", label, tuple(final.classes_.tolist()))
        prediction = label
    elif isinstance(prediction, list):
        prediction = int(final.decision_function(seen).argmax())
    if not isinstance(final, StratifiedClassifier):
        return Explanation(prediction, 1, *_weigh(Trained(model), X, prediction, top))
    column = 0 if len(final.classes_) == 2 else final.classes_.tolist().index(prediction)
    level = np.flatnonzero([~np.isnan(visit.scores[0, column]) for visit in final.visits(seen)])[-1]
    per_class, frozen = len(final.trained_) > 1, named_levels(final.levels)[level].frozen
    trained = final.trained_[column if per_class else 0][level]
    evidence, trees = _weigh(trained, seen, True if per_class and not frozen else prediction, top)
    if trained.rows is None and not frozen:
        evidence = evidence.drop(columns="row", errors="ignore")  # format 1 did not record them
    return Explanation(prediction, int(level) + 1, evidence, trees, final.level_names_[level])


def _final_model(model: Any, X: Examples) -> tuple[Any, Examples, list]:
    """The estimator inside any wrappers, X as it receives it, and the transformers before it."""
    model = unwrapped(model.model if isinstance(model, Pretrained) else model)
    if not isinstance(model, Pipeline):
        return model, X, []
    front = [model[:-1]] if len(model) > 1 else []
    final, X, later = _final_model(model[-1], front[0].transform(X) if front else X)
    return final, X, front + later


def _weigh(
    trained: Trained, X: Indexable, target: Hashable, top: int
) -> tuple[pd.DataFrame, list[WeightedTree]]:
    model, seen, steps = _final_model(trained.model, X)
    if not isinstance(model, KernelMachine) and not hasattr(model, "coef_"):
        raise TypeError(f"a {type(model).__name__} answered: it is not linear or a kernel machine")
    side = np.ones(1)
    if hasattr(model, "classes_"):
        side = 1.0 * np.array([label == target for label in model.classes_.tolist()])
        one_score = len(side) == 2 and not getattr(model, "multilabel_", False)
        side = np.diff(side) if one_score else side
    trees: dict[Tree, np.ndarray] = {}
    if isinstance(model, KernelMachine):
        alphas, prepared = side @ model.dual_coef_, model.kernel_.prepare(seen)
        similarity = model.kernel_.gram(prepared, model.support_vectors_)[0]
        rows = model.support_ if trained.rows is None else np.take(trained.rows, model.support_)
        columns = {"text": model.support_texts_, "row": rows, "alpha": alphas}
        table = pd.DataFrame(columns | {"similarity": similarity, "weight": alphas * similarity})
        for tree, weights in _node_weights(model.kernel_, prepared, model.support_vectors_, alphas):
            trees[tree] = trees.get(tree, 0) + weights  # two parts may read one tree
    else:
        own = getattr(model, "features_", None)
        vector = as_vectors(apply_features(own, seen)).T @ np.ones(1)
        names = _feature_names([*steps, own], X) or range(len(vector))
        weights = side @ as_vectors(model.coef_.reshape(len(side), -1)) * vector
        table = pd.DataFrame({"feature": names, "weight": weights})
    heaviest = table.weight[table.weight != 0].abs().nlargest(top).index
    return table.loc[heaviest].reset_index(drop=True), list(trees.items())


def _feature_names(features: Any, X: Examples) -> list[str]:
    """Those of the last step that makes new columns; numbers, if it names none."""
    features, names = unwrapped(features), list[str]()
    if isinstance(features, FeatureUnion):
        for prefix, part in features.transformer_list:
            prefix = f"{prefix}__" if features.verbose_feature_names_out else ""
            names += [prefix + name for name in _feature_names(part, X)]
    elif isinstance(features, Pipeline | list | tuple):
        for step in features:
            if step not in (None, "passthrough"):
                keeps_columns = names and isinstance(step, OneToOneFeatureMixin)
                names = names if keeps_columns else _feature_names(step, X)
                X = apply_features(step, X)
    elif hasattr(features, "get_feature_names_out"):
        names = list(features.get_feature_names_out())
    elif len(shape := list(getattr(apply_features(features, X), "shape", ()))) == 2:
        names = [f"dimension {number}" for number in range(shape[1])]
    return names


def _node_weights(
    kernel: Kernel, example: Prepared, support: Prepared, alphas: np.ndarray
) -> Iterator[WeightedTree]:
    if not len(support):
        return
    if hasattr(kernel, "by_node"):
        yield example.rows[0], kernel.by_node(example, support) @ alphas
    elif isinstance(kernel, PairKernel):
        for member, partners, weights in kernel.by_member(example, support, alphas):
            yield from _node_weights(kernel.kernel, member, partners, weights)
    elif parts := getattr(kernel, "parts", ()):
        sides = [(Prepared(example.rows[i]), Prepared(support.rows[i])) for i in range(len(parts))]
        values = [part.gram(*pair)[0] for part, pair in zip(parts, sides, strict=True)]
        whole = kernel.gram(example, support)[0]
        for part, pair, own in zip(parts, sides, values, strict=True):
            # What the whole kernel multiplies this part's value by, normalisation included.
            basis = own if isinstance(kernel, ProductKernel | ScaledKernel) else sum(values)
            factor = np.divide(whole, basis, out=np.zeros_like(whole), where=basis != 0)
            yield from _node_weights(part, *pair, alphas * factor)
