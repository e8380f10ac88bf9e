"""The README's cascade, and what it loses and saves over random splits of the questions."""

from collections.abc import Mapping
from time import perf_counter

import pandas as pd
from gensim.models import KeyedVectors
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.model_selection import KFold
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.svm import LinearSVC

from stratlib import KernelSVC, StratifiedClassifier
from stratlib._support.types import Classifier
from stratlib.experiments.gates import last_level_alone
from stratlib.kernels import LinearKernel, SmoothedPartialTreeKernel
from stratlib.text import AdditiveVectors, BagOfWords, DependencyTrees, OpeningWords

type Split = tuple[pd.DataFrame, pd.DataFrame]


def readme_cascade(space: KeyedVectors, parser: str = "spacy") -> StratifiedClassifier:
    """The README's example, except that it keeps no parse on disk, so that it can be timed."""
    opening = make_pipeline(OpeningWords(), make_union(BagOfWords(2), AdditiveVectors(space)))
    features = FeatureUnion(
        [("words", BagOfWords(2)), ("vectors", AdditiveVectors(space)), ("opening", opening)],
        transformer_weights={"vectors": 0.4, "opening": 0.4},
    )
    trees = SmoothedPartialTreeKernel(space, mu=0.8).on(DependencyTrees("lct", parser, cache=False))
    levels = [
        ("words", make_pipeline(features, LinearSVC(C=3, loss="hinge", tol=0.1))),
        ("trees", KernelSVC(trees + LinearKernel().on(BagOfWords(2)), C=3)),
    ]
    return StratifiedClassifier(levels, tolerance=0.01, costs="kernel_evaluations")


def random_splits(questions: pd.DataFrame, count: int, seed: int) -> list[Split]:
    """Training and test sets, such that each distinct question is tested exactly once."""
    distinct = questions.drop_duplicates("text", ignore_index=True)
    parts = KFold(count, shuffle=True, random_state=seed).split(distinct)
    return [(distinct.iloc[train], distinct.iloc[test]) for train, test in parts]


def milliseconds(systems: Mapping[str, Classifier], texts: pd.Series, rounds: int) -> pd.Series:
    """Each system's median time for a text, in one batch. The systems take turns."""

    def seconds(system: Classifier) -> float:
        start = perf_counter()
        system.predict(texts)
        return perf_counter() - start

    times = [{name: seconds(system) for name, system in systems.items()} for _ in range(rounds)]
    return 1000 * pd.DataFrame(times).median() / len(texts)


def speed_up(cascade: StratifiedClassifier, texts: pd.Series, rounds: int) -> float:
    """How many times faster the cascade predicts than its last level alone."""
    times = milliseconds({"cascade": cascade, "alone": last_level_alone(cascade)}, texts, rounds)
    return times["alone"] / times["cascade"]


def plot_splits(splits: pd.DataFrame, standard: pd.Series, tolerance: float) -> Figure:
    """The loss against the saving and against the speed-up, with a mark for each split."""
    figure, axes = pyplot.subplots(1, 2, figsize=(7, 2.6), sharey=True)
    labels = {"Avoided (%)": "Kernel evaluations avoided (%)", "Speed-up": "Times faster"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        ax.plot(splits[column], splits.Loss, "o", label="a random split")
        ax.plot(splits[column].mean(), splits.Loss.mean(), "k*", markersize=9, label="their mean")
        ax.plot(standard[column], standard.Loss, "s", color="C1", label="the standard split")
        ax.axhline(100 * tolerance, color="0.4", linestyle="--", lw=0.8, label="the tolerance")
        ax.set_xlabel(label)
    axes[0].set_ylabel("Accuracy lost (points)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
