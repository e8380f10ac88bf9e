"""Representations that notebook 08 tries beyond the paper's."""

import re
from collections import Counter
from functools import cache

import numpy as np
from gensim.models import KeyedVectors
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from stratlib import Tree
from stratlib.datasets import corpus_folder, load_lexicon
from stratlib.text.vectors import word_row


def _space(keys, vectors):
    space = KeyedVectors(vectors.shape[1])
    space.add_vectors(list(keys), vectors.astype(np.float32))
    return space


def _wordnet(file):
    lines = (corpus_folder("wordnet") / file).read_text("utf-8").splitlines()
    return [line.partition("|")[0].split() for line in lines if not line.startswith(" ")]


def with_hypernyms(space, dimensions=100):
    """The space, with half of each noun's vector given to its ancestors in WordNet."""
    parents = {
        fields[0]: [fields[i + 1] for i, mark in enumerate(fields) if mark in ("@", "@i")]
        for fields in _wordnet("data.noun")
    }

    @cache
    def ancestors(synset):
        return frozenset([synset]).union(*map(ancestors, parents[synset]))

    nouns = {}
    for noun, _, senses, *rest in _wordnet("index.noun"):
        if noun in space:
            nouns[noun] = Counter()
            for rank, synset in enumerate(rest[-int(senses) :], 1):  # commonest sense first
                nouns[noun].update(dict.fromkeys(ancestors(synset), rank**-1.5))
    weights = DictVectorizer().fit_transform(nouns.values())
    rarity = np.log(len(nouns) / np.bincount(weights.indices))
    weights = normalize(weights.multiply(np.sqrt(rarity)).tocsr())
    kinds = normalize(TruncatedSVD(dimensions, n_iter=3, random_state=0).fit_transform(weights))
    words = space.get_normed_vectors()
    rows = [space.key_to_index[noun] for noun in nouns]
    vectors = np.block([[words, np.zeros((len(words), dimensions))], [words[rows], kinds]])
    return _space([*space.index_to_key, *(f"{noun}::n" for noun in nouns)], vectors)


def compose(trees, space, head_weight=0.6):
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
    modifiers, heads = np.transpose(list(pairs.values()))
    return renamed, _space(pairs, np.hstack([words[modifiers], head_weight * words[heads]]))


def openings(texts):
    return [" ".join(text.split()[:4]) for text in texts]


def without_addresses(tweets):
    """Links and mentions are long for an encoder, and tell it nothing."""
    return [re.sub(r"https?://\S+|@\w+", "", tweet) for tweet in tweets]


@cache
def _lexicons():
    vader = {word: score / 4 for word, score in load_lexicon("vader").items()}
    return vader, load_lexicon("opinion_lexicon")


def lexicon_scores(tweets):
    """For plain and negated words in each lexicon: both totals, both extremes and the last score.

    The tweets come from `TweetNormalizer(negation=True)`.
    """
    rows = []
    for tweet in tweets:
        words, row = tweet.lower().split(), []
        negated = [word.removesuffix("_neg") for word in words if word.endswith("_neg")]
        for lexicon in _lexicons():
            for group in (words, negated):
                scores = [0, *(lexicon[word] for word in group if word in lexicon)]
                good, bad = sum(s for s in scores if s > 0), -sum(s for s in scores if s < 0)
                row += [good**0.5, bad**0.5, max(scores), -min(scores), scores[-1]]
        rows.append(row)
    return 0.3 * np.array(rows)  # to about the length of a bag of words
