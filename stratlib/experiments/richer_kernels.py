"""Word spaces that give the smoothed tree kernel more to go on than the paper's does."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np
from gensim.models import KeyedVectors
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from stratlib import Tree
from stratlib.text.hypernyms import wordnet_nouns
from stratlib.text.vectors import word_row


def _space(keys: Iterable[str], vectors: np.ndarray) -> KeyedVectors:
    space = KeyedVectors(vectors.shape[1])
    space.add_vectors(list(keys), vectors.astype(np.float32))
    return space


def with_hypernyms(space: KeyedVectors, dimensions: int = 100) -> KeyedVectors:
    """The space, with half of each noun's vector given to its ancestors in WordNet."""
    senses_of, entries = wordnet_nouns()

    @cache
    def ancestors(sense: str) -> frozenset[str]:
        parents = re.findall(r"@i? (\d{8})", entries[sense])
        return frozenset([sense]).union(*map(ancestors, parents))

    nouns: dict[str, Counter] = {noun: Counter() for noun in senses_of if noun in space}
    for noun, above in nouns.items():
        for rank, sense in enumerate(senses_of[noun], 1):  # the commonest sense first
            above.update(dict.fromkeys(ancestors(sense), rank**-1.5))
    weights = DictVectorizer().fit_transform(nouns.values())
    rarity = np.log(len(nouns) / np.bincount(weights.indices))
    weights = normalize(weights.multiply(np.sqrt(rarity)).tocsr())
    kinds = normalize(TruncatedSVD(dimensions, n_iter=3, random_state=0).fit_transform(weights))
    words = space.get_normed_vectors()
    rows = [space.key_to_index[noun] for noun in nouns]
    vectors = np.block([[words, np.zeros((len(words), dimensions))], [words[rows], kinds]])
    return _space([*space.index_to_key, *(f"{noun}::n" for noun in nouns)], vectors)


def with_heads(
    trees: Iterable[Tree], space: KeyedVectors, head_weight: float = 0.6
) -> tuple[list[Tree], KeyedVectors]:
    """LCT trees whose words are head-modifier pairs, and a space of those pairs.

    A pair's vector joins its two words' vectors, so it depends on no other tree.
    """
    pairs, renamed = {}, []
    for tree in trees:
        labels, heads = [], [""]  # each node waits here once for each of its children
        for label, arity in zip(tree.labels, tree.arities, strict=True):
            head = heads.pop()
            heads += [label] * arity
            if arity and "::" in label:
                name = f"{head.partition('::')[0]}>{label}"
                pairs[name] = word_row(space, label), word_row(space, head)
                label = name
            labels.append(label)
        renamed.append(Tree.from_preorder(labels, tree.arities))
    words = np.pad(space.get_normed_vectors(), ((0, 1), (0, 0)))  # row -1 is for unknown words
    own_rows, head_rows = np.transpose(list(pairs.values()))
    return renamed, _space(pairs, np.hstack([words[own_rows], head_weight * words[head_rows]]))
