"""Looking words up in a word space."""

from copy import copy
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


def word_row(space: "KeyedVectors", key: str) -> int:
    """The row of `lemma::p` in the space, else that of `lemma`, else -1."""
    rows = space.key_to_index
    return rows[key] if key in rows else rows.get(key.rpartition("::")[0] or key, -1)


class SharesSpace:
    """Clones of an estimator share its `space`, which scikit-learn would copy for each fold.

    List it before `BaseEstimator` among the bases.
    """

    space: Any

    def __sklearn_clone__(self) -> Self:
        without_space = copy(self)
        without_space.space = None
        twin = super(SharesSpace, without_space).__sklearn_clone__()  # type: ignore[misc]
        twin.space = self.space
        return twin
