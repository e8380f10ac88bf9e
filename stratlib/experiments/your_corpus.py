"""For 09-your-corpus: its parameters as papermill passes them, the user's files, and its table."""

import re

import numpy as np
import pandas as pd

from stratlib._support.related import deal_folds, related
from stratlib.datasets import read_examples

KERNELS = ("LIN", "RBF", "SPTK")
RULES = {"last": "MCompl", "confident": "MConf", "average": "Aver"}
MOST_TEXTS, MOST_CLASSES, MOST_WORDS_IN_TREES = 20_000, 200, 600_000


def kernel_names(kernels: object) -> list[str]:
    """The last levels to try, from a list or from a text such as "SPTK, LIN+RBF"."""
    names = _items(re.sub(r"\s*\+\s*", "+", str(kernels).upper()))
    if not names or not set("+".join(names).split("+")) <= set(KERNELS):
        raise ValueError(
            "kernels takes LIN, RBF, SPTK or a sum such as RBF+SPTK, with commas between several; "
            f"got {kernels!r}"
        )
    return list(dict.fromkeys(names))


def margin_values(margins: object) -> list[float]:
    """The margins in order, from a number, a list or a text such as "0.2,0.5,1"."""
    values = pd.to_numeric(pd.Series(_items(str(margins))), errors="coerce")
    if values.empty or not values.between(0, np.inf, "neither").all():
        raise ValueError(f"margins takes numbers above 0, such as 0.2,0.5,1; got {margins!r}")
    return sorted(set(map(float, values)))


def read_corpus(file: object, text: object, label: object, encoding: str) -> pd.DataFrame:
    """A file's `text` and `label`. papermill passes a name such as 2024 as a number."""
    text, label = (None if name in ("", None) else str(name) for name in (text, label))
    examples = read_examples(str(file), text, label, encoding)
    if "text" not in examples:
        raise ValueError(f"{file} has no column of single texts: name one with `text`")
    if "label" not in examples or not all(isinstance(own, str) for own in examples.label):
        raise ValueError(f"{file} needs one label for each text: name their column with `label`")
    return examples[["text", "label"]]


def check_size(corpus: pd.DataFrame, kernels: list[str]) -> None:
    """Refuse at once what exact kernel machines, one for each class, would not finish."""
    classes, words = corpus.label.nunique(), corpus.text.str.split().str.len().sum()
    if len(corpus) > MOST_TEXTS:
        raise ValueError(f"{len(corpus):,} texts are too many: take a sample of {MOST_TEXTS:,}")
    if not 2 <= classes <= min(MOST_CLASSES, len(corpus) / 5):
        raise ValueError(
            f"found {classes:,} distinct labels among {len(corpus):,} texts, but the experiment "
            f"needs 2 to {MOST_CLASSES} classes, of five texts on average. Check `label`"
        )
    if words > MOST_WORDS_IN_TREES and "SPTK" in "+".join(kernels):
        raise ValueError(
            f"{words:,} words are too many for SPTK, which compares every word with every other: "
            f"keep to {MOST_WORDS_IN_TREES:,}, or set kernels to LIN+RBF"
        )


def folds_of(corpus: pd.DataFrame, count: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The index's values to train and to test on, in folds that keep near-duplicates together."""
    labels, rows = corpus.label.to_numpy(), corpus.index.to_numpy()
    fold = deal_folds(labels, related(corpus.text.to_numpy(), y=labels), count, seed)
    if any(len(set(labels[fold != own])) < 2 or own not in fold for own in range(count)):
        raise ValueError(f"too few different texts in each class for {count} folds")
    return [(rows[fold != own], rows[fold == own]) for own in range(count)]


def printed(curves: pd.DataFrame) -> pd.DataFrame:
    """The curves in per cent: a row for each kernel and margin, and columns by cascade and rule."""
    rows = curves.set_index(["kernel", "margin", "cascade"])
    scores = rows.set_index(rows.rule.map(RULES), append=True).score
    savings = rows[rows.rule == "last"].assign(rule="Saved").set_index("rule", append=True).saving
    table = 100 * pd.concat([scores, savings]).unstack(["cascade", "rule"])
    order = pd.MultiIndex.from_product([curves.cascade.unique(), [*RULES.values(), "Saved"]])
    table = table.reindex(columns=order).dropna(axis=1, how="all").loc[curves.kernel.unique()]
    ends = {0: "0: *LIN alone", np.inf: "∞: kernel alone"}
    table = table.rename(lambda margin: ends.get(margin, f"{margin:g}"), level="margin")
    return table.rename_axis(["Kernel", "Margin"])


def _items(text: str) -> list[str]:
    return re.findall(r"""[^\s,\[\]()'"]+""", text)
