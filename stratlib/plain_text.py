"""Keeping marked mentions and pairs away from the transformers that would misread them."""

import re
from collections.abc import Sequence

import pandas as pd

_TAG = re.compile(r"</[eE][12]>")
_SECOND_TEXT = re.compile(r"text_?(b|2|pair)", re.IGNORECASE)
_FOR_MENTIONS = (
    "use mention_features() or MentionTrees, or MentionText('sentence') first to drop the marks"
)
_FOR_PAIRS = "use pair_features(), PairTrees or PairKernel, or choose one text with PairText"


def check_plain_columns(X: object) -> None:
    """Refuse a DataFrame whose second text, or whose offsets, would be ignored."""
    if isinstance(X, pd.DataFrame) and X.shape[1] > 1:
        if "e1_start" in X:
            raise ValueError(
                f"this transformer would ignore the mentions' offsets: {_FOR_MENTIONS}"
            )
        for name in filter(_SECOND_TEXT.fullmatch, map(str, X.columns)):
            raise ValueError(f"the column {name!r} makes these examples pairs: {_FOR_PAIRS}")


def check_plain_texts(examples: Sequence) -> None:
    """Refuse tags that would be read as words, and pairs that would pass for two tokens each."""
    for row, text in enumerate(examples):
        if isinstance(text, str) and "</" in text and _TAG.search(text):
            raise ValueError(
                f"row {row} of the texts has marked mentions, whose tags this transformer would "
                f"read as words: {_FOR_MENTIONS}"
            )
    all_twos = all(isinstance(example, tuple | list) and len(example) == 2 for example in examples)
    if all_twos and any(" " in str(member) for pair in examples for member in pair):
        raise ValueError(f"these examples are pairs of texts: {_FOR_PAIRS}")
