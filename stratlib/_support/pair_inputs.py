"""Examples that are pairs, in the forms that users bring."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stratlib._support.inputs import as_examples

type Pairs = pd.DataFrame | np.ndarray | Iterable[tuple]
type Members = pd.DataFrame | np.ndarray

_FORMS = (
    "give a DataFrame with the columns text_a and text_b or with two columns only, "
    "or a list of 2-tuples"
)


def members_of(X: Pairs) -> Members:
    """The first members of all the pairs, followed by the second members.

    Columns `NAME_a` and `NAME_b` of a DataFrame become one column, `NAME`. Where there are none,
    it must have two columns.
    """
    if isinstance(X, pd.DataFrame):
        firsts = [name[:-2] for name in map(str, X.columns) if name.endswith("_a")]
        if names := [name for name in firsts if f"{name}_b" in X]:
            sides = [X[[name + end for name in names]] for end in ("_a", "_b")]
            members = pd.concat([side.set_axis(names, axis=1) for side in sides], ignore_index=True)
            _check_present(members.isna().all(axis=1).to_numpy())
            return members
        # Taking the labels for second members would hand the answers to the model.
        if X.shape[1] != 2 or "label" in map(str.lower, map(str, X.columns)):
            raise ValueError(f"the columns {list(X.columns)} are not a pair: {_FORMS}")
        X = X.to_numpy(object)
    if isinstance(X, str):
        raise TypeError(f"expected pairs, got a single str: {_FORMS}")
    pairs = list(X)
    for row, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"row {row} is not a pair: {_FORMS}")
    members = np.fromiter((pair[side] for side in (0, 1) for pair in pairs), object)
    _check_present(pd.isna(members))
    return as_examples(members)


def _check_present(missing: np.ndarray) -> None:
    if missing.any():
        row = missing.argmax() % (len(missing) // 2)
        raise ValueError(f"row {row} of the pairs lacks a member (None or NaN)")


def as_text_pairs(X: Pairs) -> tuple[list[str], list[str]]:
    """The first texts and the second texts."""
    members = members_of(X)
    if isinstance(members, pd.DataFrame):
        if members.shape[1] > 1 and "text" not in members:
            raise ValueError(f"there are pairs of {list(members.columns)}: choose two columns")
        members = members["text" if "text" in members else members.columns[0]]
    texts, count = members.tolist(), len(members) // 2
    for place, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"row {place % count} of the pairs holds {text!r:.40}, not a string")
    return texts[:count], texts[count:]
