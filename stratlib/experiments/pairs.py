"""Kernel work counted as distinct pairs of an example and a support vector."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike


def distinct_pairs(supports: Sequence[Iterable[Hashable]], asked: ArrayLike) -> np.ndarray:
    """For each example, how many support vectors it meets, a shared one counting once.

    `supports[c]` identifies the support vectors of binary model c, such as by their training rows,
    and `asked[i, c]` says whether example i is put to that model.
    """
    members = [set(support) for support in supports]
    patterns, pattern_of = np.unique(np.asarray(asked, bool), axis=0, return_inverse=True)
    sizes = [len(set().union(*compress(members, pattern))) for pattern in patterns]
    return np.array(sizes, int)[pattern_of]
