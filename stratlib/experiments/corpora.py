"""What a training set and its test set look like."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from stratlib.text import tokenize

type Split = tuple[pd.DataFrame, pd.DataFrame]  # training and test, with `text` and `label`
_PARTS = ["training set", "test set"]


def describe(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Sizes, and how much of the test set is new. Case is ignored."""
    known, asked = ([tuple(tokenize(text.lower())) for text in part.text] for part in (train, test))
    vocabulary, texts = {word for words in known for word in words}, set(known)
    unseen = [word not in vocabulary for words in asked for word in words]
    return {
        "Training texts": len(train),
        "Test texts": len(test),
        "Distinct tokens in training": len(vocabulary),
        "Test tokens not in training (%)": 100 * float(np.mean(unseen)),
        "Test texts also in training": sum(words in texts for words in asked),
        "Accuracy of the commonest class (%)": 100 * (test.label == train.label.mode()[0]).mean(),
    }


def shapes(corpora: dict[str, Split]) -> pd.DataFrame:
    """The `percent` of each part's texts with each `value` of the `variable` class or length."""
    rows = []
    for corpus, split in corpora.items():
        for part, table in zip(_PARTS, split, strict=True):
            variables = {"class": table.label, "length": table.text.map(tokenize).map(len)}
            for variable, values in variables.items():
                shares = 100 * values.value_counts(normalize=True).sort_index()
                rows += [(corpus, part, variable, *share) for share in shares.items()]
    return pd.DataFrame(rows, columns=["corpus", "part", "variable", "value", "percent"])


def plot_shapes(shares: pd.DataFrame) -> Figure:
    """`shapes` with a row of panels for each corpus."""
    figure, axes = pyplot.subplots(shares.corpus.nunique(), 2, figsize=(7, 3.8), squeeze=False)
    corpora = shares.groupby("corpus", sort=False)
    for (classes, lengths), (corpus, own) in zip(axes, corpora, strict=True):
        by_class, by_length = (
            own[own.variable == variable].pivot_table("percent", "value", "part")[_PARTS].fillna(0)
            for variable in ("class", "length")
        )
        by_class.plot.bar(ax=classes, rot=0, legend=False, xlabel="Class", ylabel=f"% of {corpus}")
        by_length.index = by_length.index.astype(int)
        by_length.plot(ax=lengths, style=["-", "--"], xlim=(0, 50), xlabel="Length in tokens")
        lengths.legend(title=None)
    return figure
