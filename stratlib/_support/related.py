"""Which examples are related, and so must never lie on both sides of a fold or a test split."""

import unicodedata
from collections.abc import Iterable
from itertools import chain
from numbers import Integral, Real

import numpy as np
import pandas as pd
import regex
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction import DictVectorizer
from sklearn.utils import check_random_state

from stratlib._support.identity import fingerprints
from stratlib._support.types import Indexable, Labels, Matrix, Seed

type Folds = list[tuple[np.ndarray, np.ndarray]]

ALIKE = 0.8  # the share of two texts' words and bigrams that near-duplicates have in common
MOST_WORDINGS = 30  # of one text; a larger family is a template, whose slots tell its texts apart
ROUNDING = 1e-5  # of a column's scale
_BANDS, _HASHES_IN_A_BAND = 12, 4  # a pair at the threshold is found 998 times in 1,000
_NOT_WORDS = regex.compile(r"(?:https?://|www\.)\S+|^rt\b|(?<!\w)@\w+|</?e[12]>")
_WORD = regex.compile(r"[\w--[\p{Han}\p{Hiragana}]]+|\w", regex.VERSION1)
_MENTION = regex.compile(r"<e[12]>[^<]*")


def related(X: Indexable, groups: Labels | None = None, y: Labels | None = None) -> np.ndarray:
    """A number from 0 for each example, shared by copies and by the members of a group.

    Copies are alike in every column: texts have nearly the same words, numbers differ only by
    rounding, and anything else is identical. What is so frequent that fresh rows will hold it
    too, such as "see attached", is no copy. The labels `y` tell that from an oversampled class.

    >>> related(np.array(["Fine film", "Dull film", "RT @ann: fine film!"], object)).tolist()
    [0, 1, 0]
    """
    if not X.shape[0]:
        return np.zeros(0, int)
    copies = _alike(X)
    copies = _parted(copies, _is_frequent(copies, y), np.arange(len(copies)))
    if groups is None:
        return copies
    return _components(len(copies), np.hstack([_links(copies), _links(group_numbers(groups))]))


def group_numbers(groups: Labels) -> np.ndarray:
    """A number from 0 for each row's group. A row whose group is missing or empty is alone.

    >>> group_numbers([7, "7", 7.0, "007", None, None]).tolist()
    [0, 0, 0, 1, 2, 3]
    """
    numbers, values = pd.factorize(np.fromiter(groups, object))
    names = np.array([*map(spelling, values), ""], object)[numbers]
    return _parted(pd.factorize(names)[0], names == "", np.arange(len(names)))


def spelling(value: object) -> str:
    """One string for a value, whether a file held it as text, an integer or a float."""
    text = f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
    return regex.sub(r"^\+?(-?\d+)(?:\.0*)?$", r"\1", text.strip())


def deal_folds(y: Labels, groups: Labels | None, count: int, random_state: Seed) -> np.ndarray:
    """A fold's number for each example. Groups stay whole, and classes are spread evenly.

    Unlike scikit-learn's stratified splitters, it takes classes smaller than `count`.

    >>> deal_folds(["a", "a", "a", "b", "b"], [7, 7, 8, 9, 10], 2, 0).tolist()[:3]
    [0, 0, 1]
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    group = np.arange(len(labels)) if groups is None else pd.factorize(np.asarray(groups))[0]
    _, first_rows, sizes = np.unique(group, return_index=True, return_counts=True)
    chance = check_random_state(random_state).permutation(len(sizes))
    dealing_order = np.lexsort((chance, -sizes, labels[first_rows]))
    return (np.argsort(dealing_order) % count)[group]


def _is_frequent(copies: np.ndarray, y: Labels | None) -> np.ndarray:
    """Rows that occur over ten times, and far more often than is usual in their class."""
    _, firsts, sizes = np.unique(copies, return_index=True, return_counts=True)
    classes = np.zeros(len(firsts)) if y is None else np.asarray(y)[firsts]
    usual = pd.Series(sizes).groupby(classes).transform("median").to_numpy()
    most = np.minimum(np.maximum(5 * usual, np.sqrt(len(copies)) / 2), len(copies) / 10)
    return (sizes > np.maximum(most, 10))[copies]


def _alike(X: Indexable) -> np.ndarray:
    """A number from 0 for each row, shared by rows that are alike in every column."""
    if isinstance(X, pd.DataFrame):
        is_float = np.array([dtype.kind == "f" for dtype in X.dtypes], bool)
        floats = [X.loc[:, is_float].to_numpy(float, na_value=np.nan)] if is_float.any() else []
        others = [column.to_numpy() for _, column in X.loc[:, ~is_float].items()]
        return _in_all(np.zeros(len(X), int), *map(_alike, floats + others))
    if X.dtype.kind == "f":
        return _same_but_for_rounding(X.reshape(X.shape[0], -1))
    return _alike_objects(X.tolist()) if X.dtype.kind in "OU" else _identical(X)


def _alike_objects(cells: list) -> np.ndarray:
    present = [cell for cell in cells if not (pd.api.types.is_scalar(cell) and pd.isna(cell))]
    if all(isinstance(cell, str) for cell in present):
        return _near_duplicates([cell if isinstance(cell, str) else "" for cell in cells])
    if _are_numbers(cells) and not all(isinstance(cell, Integral) for cell in cells):
        return _alike(np.array(cells, float))
    if all(isinstance(cell, dict) and _are_numbers(cell.values()) for cell in cells) and any(cells):
        return _alike(DictVectorizer(sort=False).fit_transform(cells))
    are_rows = all(type(cell) in (tuple, list) or getattr(cell, "ndim", 0) == 1 for cell in cells)
    if not are_rows or len(set(map(len, cells))) > 1:
        return _identical(np.fromiter(cells, object))
    if _are_numbers(chain.from_iterable(cells)):
        return _alike(np.array(cells, float))
    return _in_all(*(_alike_objects(list(column)) for column in zip(*cells, strict=True)))


def _are_numbers(values: Iterable) -> bool:
    return all(issubclass(kind, Real) for kind in set(map(type, values)))


def _identical(X: Indexable) -> np.ndarray:
    return pd.factorize(np.array(fingerprints(X), object))[0]


def _near_duplicates(texts: list[str]) -> np.ndarray:
    """Case, punctuation, links and @names do not count. Marked mentions must be the same."""
    texts = [unicodedata.normalize("NFC", text).casefold() for text in texts]
    # A text without words is known by its marks.
    words = [tuple(_WORD.findall(_NOT_WORDS.sub(" ", text))) or (text.strip(),) for text in texts]
    wording, distinct = pd.factorize(np.fromiter(words, object))
    family = _families(_bags(distinct))
    family = _parted(family, np.bincount(family)[family] > MOST_WORDINGS, np.arange(len(family)))
    mentions = ["".join(_MENTION.findall(text)) if "<e" in text else "" for text in texts]
    return _in_all(family[wording], _identical(np.array(mentions, object)))


def _bags(texts: np.ndarray) -> sparse.csr_array:
    """Which words and bigrams each sequence of words holds."""
    words, known = pd.factorize(np.fromiter(chain.from_iterable(texts), object))
    rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    follows = rows[1:] == rows[:-1]
    bigrams = len(known) + _in_all(words[:-1][follows], words[1:][follows])
    places = np.append(rows, rows[1:][follows]), np.append(words, bigrams)
    return sparse.csr_array((np.ones(len(places[0]), bool), places))


def _families(bags: sparse.csr_array) -> np.ndarray:
    """Link the bags that are `ALIKE`. MinHash finds candidates without trying every pair."""
    sizes, random, pairs = np.diff(bags.indptr), np.random.default_rng(0), []
    for _ in range(_BANDS):
        hashes = random.integers(2**60, size=(_HASHES_IN_A_BAND, bags.shape[1]))
        least = [np.minimum.reduceat(own[bags.indices], bags.indptr[:-1]) for own in hashes]
        rows, others = candidates = _links(np.sum(least, axis=0))
        shared = bags[rows].multiply(bags[others]).sum(axis=1)
        pairs.append(candidates[:, shared >= ALIKE * (sizes[rows] + sizes[others] - shared)])
    return _components(len(sizes), np.hstack(pairs))


def _same_but_for_rounding(vectors: Matrix) -> np.ndarray:
    """With each column on its own scale, copies lie side by side along any direction."""
    if isinstance(vectors, np.ndarray):
        vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
        sample = sparse.coo_array(vectors[:: 1 + len(vectors) // 1000].astype(float))
    else:
        sample = sparse.coo_array(vectors, dtype=float)
    filled = np.isfinite(sample.data) & (sample.data != 0)
    values, columns = pd.Series(sample.data[filled]), sample.col[filled]
    # Outliers hardly move a geometric mean. The spread is finer for years or latitudes.
    size = np.exp(np.log(values.abs()).groupby(columns).mean())
    scale = values.groupby(columns).std(ddof=0).clip(size / 50, size)
    scale = scale.reindex(range(vectors.shape[1]), fill_value=1).to_numpy()
    directions = np.random.default_rng(0).uniform(-1, 1, (len(scale), 4)) / scale[:, None]
    reach, places = ROUNDING * np.sqrt(len(values) / sample.shape[0]), []
    for line in (vectors @ directions).T:
        order = np.argsort(line)
        is_close = np.diff(line[order]) <= reach
        places.append(np.cumsum(np.append(0, ~is_close))[np.argsort(order)])
    return _in_all(*places)


def _in_all(*numberings: np.ndarray) -> np.ndarray:
    """Numbers from 0, shared by the rows that share one in every numbering."""
    numbers = np.zeros(len(numberings[0]), np.int64)
    for own in numberings:
        numbers = pd.factorize(numbers * (own.max(initial=0) + 1) + own)[0]
    return numbers


def _parted(numbers: np.ndarray, chosen: np.ndarray, finer: np.ndarray) -> np.ndarray:
    """Numbers from 0, in which the `chosen` rows are together only as `finer` has them."""
    return pd.factorize(np.where(chosen, -1 - finer, numbers))[0]


def _links(numbers: np.ndarray) -> np.ndarray:
    """Each row whose number came before, over the first row that had it."""
    _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
    rows = np.flatnonzero(firsts[inverse] != np.arange(len(numbers)))
    return np.array([rows, firsts[inverse[rows]]])


def _components(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` rows, shared by those that a chain of `pairs` joins."""
    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    return connected_components(links, directed=False)[1]
