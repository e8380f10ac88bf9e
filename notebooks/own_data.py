"""The choices that the own-data notebook makes for a file that it has never seen."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

from stratlib import Tree
from stratlib.text import BagOfWords

LONGEST_FOR_TREES = 60  # mean words; a tree kernel's cost grows with the square of the length
MOST_EXAMPLES, MOST_TREE_WORDS = 8000, 120_000  # that a kernel level learns from


def identities(examples):
    """Equal for examples that differ only in case and spacing, and have the same trees."""
    keys = examples.text.str.casefold().str.split().str.join(" ")
    for column in tree_columns(examples):
        keys = keys + examples[column].map(str)
    return keys


def tree_columns(examples):
    return [name for name in examples if isinstance(examples[name].iloc[0], Tree)]


def check_labels(examples, name):
    if "label" not in examples:
        raise ValueError(f"{name} has no labels: name their column with --label")
    sizes = identities(examples).groupby(examples.label).nunique()
    if (sizes >= 5).sum() < 2:
        raise ValueError(
            f"{name} needs two classes with at least 5 different examples each. It has "
            f"{len(sizes):,} labels in {len(examples):,} rows: is the right column the label?"
        )


def deal(examples, folds, seed):
    """A fold number for each example. Classes are spread evenly, and duplicates stay together."""
    group = pd.factorize(identities(examples))[0]
    labels = examples.label.groupby(group).first().sample(frac=1, random_state=seed)
    # A class starts at fold 0, so that the last fold never takes a class's only example.
    turn = labels.groupby(labels).cumcount() % folds
    return turn[group].to_numpy()


def cross_validation(examples, seed):
    fold = deal(examples, 5, seed)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def tune_linear(train, folds, scoring, seed):
    """The n-gram length and the C that do best on three of the training folds."""
    searches = {}
    for ngrams in (1, 2):
        search = GridSearchCV(
            LinearSVC(random_state=seed), {"C": [1, 4]}, scoring=scoring, cv=folds[:3], refit=False
        )
        searches[ngrams] = search.fit(BagOfWords(ngrams).fit_transform(train.text), train.label)
    ngrams = max(searches, key=lambda n: searches[n].best_score_)
    return ngrams, searches[ngrams].best_params_["C"]


def memory_for(examples):
    """The `memory_mb` in which a Gram matrix of so many examples just fits."""
    return (int(examples) + 0.5) ** 2 * 8 / 2**20


def recommend(metric, scores, costs, compare, linear_only):
    """`scores` end with the cascade's; `compare(a, b)` is the paired test of two models."""
    top = scores.index[-2]
    linear, cascade, costliest = (f"{scores[name]:.1f}" for name in ("words", "cascade", top))
    gain, top_gain = compare("cascade", "words"), compare(top, "words")
    price = f"{costs['cascade'] / costs['words']:,.1f} times the work"
    if compare("cascade", "guessing").low <= 0 and compare(top, "guessing").low <= 0:
        return (
            f"No model is of proven use: the cascade's {metric} of {cascade} is not clearly above "
            "that of always giving the commonest label. Check the labels, or add examples."
        )
    if gain.low > 0:
        return (
            f"Use the cascade: its {metric} on the test set is {cascade} against the linear "
            f"model's {linear}, {_points(gain)}, for {price}. The costliest level alone scores "
            f"{costliest}, and the cascade does {costs['cascade'] / costs[top]:.0%} of its work."
        )
    if top_gain.low > 0:
        return (
            f"Kernels help, but this cascade saves too much: the costliest level's {metric} on the "
            f"test set is {costliest} against the linear model's {linear}, {_points(top_gain)}, "
            f"while the cascade's is {cascade}. Try a smaller --tolerance."
        )
    if linear_only:
        return (
            f"The linear model is enough: its {metric} on the test set is {linear}. On the "
            "training folds it came within the tolerance of the costliest level, so the saved "
            "model runs it alone."
        )
    return (
        f"The linear model is enough, on this evidence: its {metric} on the test set is {linear}. "
        f"The training folds favoured a cascade, which is the saved model. It scores {cascade}, "
        f"{_points(gain)}, for {price}. A larger test set could tell them apart."
    )


def _points(comparison):
    difference, low, high = (f"{100 * value:+z.1f}" for value in comparison[:3])
    return f"{difference} points (95% interval {low} to {high})"
