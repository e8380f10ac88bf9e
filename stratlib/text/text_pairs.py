"""Pairs of texts: their parts, their overlap, their distance, and their marked trees."""

from collections import Counter
from itertools import pairwise
from math import fsum, log, log1p
from typing import Self

import numpy as np
from scipy.ndimage import distance_transform_cdt
from sklearn.base import clone
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend_on_texts
from stratlib._support.inputs import check_choice
from stratlib._support.pair_inputs import Pairs, as_text_pairs
from stratlib.text.bags import BagOfWords
from stratlib.text.dependency import Parse, Word, build_tree
from stratlib.text.tokens import StringTransformer, TextTransformer, tokenize
from stratlib.text.trees import DependencyTrees

PARTS = ("a", "b", "shared", "only_a", "only_b")
_DECAY = 0.9
_CONTENT_LETTERS = "nvjrc"  # nouns, verbs, adjectives, adverbs and numbers
_FUNCTION_RELATIONS = ("aux", "auxpass", "aux:pass", "cop", "cc")
_LIGHT_VERBS = ("be::v", "have::v", "do::v")


class PairText(StringTransformer):
    """Pairs of texts to one text each, for any transformer of plain text.

    The pairs are a DataFrame with the columns `text_a` and `text_b` or with two columns only, or
    a list of 2-tuples.

    Parameters
    ----------
    part : {"shared", "only_a", "only_b", "a", "b"}, default="shared"
        The lowercased tokens that both texts have, or that one alone has; or one text, whole.

    Examples
    --------
    >>> pairs = [("Who wrote Emma?", "Austen wrote Emma.")]
    >>> PairText("shared").transform(pairs)[0], PairText("only_b").transform(pairs)[0]
    ('wrote emma', 'austen .')
    """

    def __init__(self, part: str = "shared") -> None:
        self.part = part

    def transform(self, X: Pairs) -> np.ndarray:
        """One string for each pair."""
        check_choice("part", self.part, PARTS)
        texts, others = as_text_pairs(X)
        if self.part in ("b", "only_b"):
            texts, others = others, texts
        if self.part in ("a", "b"):
            return np.array(texts, dtype=object)
        spend_on_texts("part of a pair", texts + others)
        return np.array(list(map(self._select, texts, others, strict=True)), dtype=object)

    def _select(self, text: str, other: str) -> str:
        in_other, wants_shared = set(tokenize(other)), self.part == "shared"
        return " ".join(token for token in tokenize(text) if (token in in_other) == wants_shared)


def _words_of(text: str) -> list[str]:
    """The tokens that are not punctuation, in their own case."""
    return [token for token in tokenize(text, lowercase=False) if token[0].isalnum()]


def _stem(word: str) -> str:
    """A word's first four letters, which needs no language. A number stays whole."""
    return word if word[0].isdigit() else word[:4].lower()


class _Side:
    """One text's words, each cut to its stem."""

    def __init__(self, text: str) -> None:
        words = _words_of(text)
        stems = list(map(_stem, words))
        self.length, self.stems, self.bigrams = len(stems), set(stems), set(pairwise(stems))
        # The first word has a capital whether or not it is a name.
        self.names = {_stem(word) for word in words[1:] if word[0].isupper()}
        self.names |= {word for word in words if word[0].isdigit()}


class PairOverlap(TextTransformer):
    """Pairs of texts to ten numbers that say how much of each text is found in the other.

    For each side they are the share of its words that the other has, with rare words weighing
    more and with all alike; the share of its bigrams; its length; and how many of its names and
    numbers the other lacks. Words match by their first four letters, a stemmer that needs no
    language. A name is a word with a capital. The two counts are on a log scale.

    Attributes
    ----------
    text_counts_ : dict
        For each stem, how many of the distinct training texts have it.
    n_texts_ : int
        The number of distinct training texts.

    Examples
    --------
    >>> overlap = PairOverlap().set_output(transform="pandas")
    >>> overlap.fit_transform([("cats sleep", "The cats were sleeping")]).filter(like="words")
       rare_words_a  words_a  rare_words_b  words_b
    0           1.0      1.0      0.293305      0.5
    """

    text_counts_: dict[str, int]
    n_texts_: int
    _learns = True

    def fit(self, X: Pairs, y: object = None) -> Self:
        """Count how common each word is."""
        firsts, seconds = as_text_pairs(X)
        texts = {*firsts, *seconds}
        counts = Counter(word for text in texts for word in _Side(text).stems)
        self.text_counts_, self.n_texts_ = dict(sorted(counts.items())), len(texts)
        return self

    def transform(self, X: Pairs) -> np.ndarray:
        """One row for each pair."""
        check_is_fitted(self)
        firsts, seconds = as_text_pairs(X)
        spend_on_texts("overlap of a pair", firsts + seconds)
        sides = {text: _Side(text) for text in {*firsts, *seconds}}
        rows = [
            self._found(sides[a], sides[b]) + self._found(sides[b], sides[a])
            for a, b in zip(firsts, seconds, strict=True)
        ]
        return np.reshape(rows, (len(rows), len(self.get_feature_names_out())))

    def _found(self, side: _Side, other: _Side) -> list[float]:
        shared = side.stems & other.stems
        return [
            self._rarity(shared) / (self._rarity(side.stems) or 1),
            len(shared) / (len(side.stems) or 1),
            len(side.bigrams & other.bigrams) / (len(side.bigrams) or 1),
            # The divisors bring typical counts near 1, like the shares.
            log1p(side.length) / 3,
            log1p(len(side.names - other.stems)) / 2,
        ]

    def _rarity(self, stems: set[str]) -> float:
        """The summed inverse document frequency. `fsum` makes a set's order irrelevant."""
        counts = self.text_counts_
        return fsum(log((self.n_texts_ + 2) / (counts.get(word, 0) + 1)) for word in stems)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the ten columns."""
        names = "rare_words", "words", "bigrams", "length", "own_names"
        return np.array([f"{name}_{side}" for side in "ab" for name in names], dtype=object)


def pair_features(word_weight: float = 0.3) -> FeatureUnion:
    """Features of a pair of texts that need no parser, for the cheap level of a cascade.

    They are the numbers of `PairOverlap`, a bag of the shared words, and a bag of each side's own.
    The examples are those of `PairText`.

    Parameters
    ----------
    word_weight : float, default=0.3
        The length of each bag. The default suits a few thousand pairs, from which single words
        teach little; raise it with more.

    Examples
    --------
    >>> features = pair_features().fit([("cats sleep", "cats purr")])
    >>> features.get_feature_names_out()[-3:].tolist()
    ['shared__cats', 'only_a__sleep', 'only_b__purr']
    """
    parts = "shared", "only_a", "only_b"
    bags = [(part, make_pipeline(PairText(part), BagOfWords())) for part in parts]
    weights = dict.fromkeys(parts, word_weight)
    return FeatureUnion([("overlap", PairOverlap()), *bags], transformer_weights=weights)


class AnswerNearness(TextTransformer):
    """English questions with candidate answers to dicts, for scikit-learn's `DictVectorizer`.

    The nearness of a place in the candidate is the mean, over the question's words, of 0.9 to the
    power of their distance from it. An absent word counts 0, and scikit-learn's stop words are left
    out. The features are the greatest nearness of any word, of a number, and of a name that the
    question lacks. The last two are named after the question's opening, so a model can learn that
    "when" asks for a number.

    Examples
    --------
    >>> (features,) = AnswerNearness().transform([("When was Emma?", "It was Emma in 1815.")])
    >>> features["when: number"], features["when was: name"]
    (0.81, 0.0)
    """

    def transform(self, X: Pairs) -> list[dict[str, float]]:
        """A dict for each pair."""
        questions, candidates = as_text_pairs(X)
        spend_on_texts("overlap of a pair", questions + candidates)
        return list(map(_nearness, questions, candidates, strict=True))


def _nearness(question: str, candidate: str) -> dict[str, float]:
    asked, words = _words_of(question.lower()), _words_of(candidate)
    wanted = {_stem(word) for word in asked if word not in ENGLISH_STOP_WORDS}
    stems, places = np.array(list(map(_stem, words))), np.arange(len(words))
    near = np.zeros(len(words))
    for shared in sorted(wanted.intersection(stems)):
        near += _DECAY ** distance_transform_cdt(stems != shared) / len(wanted)
    kinds = {
        "number": [n for n in places if words[n][0].isdigit()],
        "name": [n for n in places[1:] if words[n][0].isupper() and stems[n] not in wanted],
    }
    features = {"any word": float(near.max(initial=0))}
    for opening in (asked[:1], asked[:2]):
        for kind, found in kinds.items():
            features[f"{' '.join(opening)}: {kind}"] = float(near[found].max(initial=0))
    return features


class PairDistance(TextTransformer):
    """Pairs of texts to the dot product of their vectors, and the distance in each dimension.

    Parameters
    ----------
    vectors : transformer
        Turns a text into a dense vector, as `SentenceEmbeddings` and `AdditiveVectors` do.

    Examples
    --------
    >>> from stratlib.text import LexiconScores
    >>> distance = PairDistance(LexiconScores({"good": 1}))
    >>> distance.fit_transform([("good", "fine")])[0, :3]
    array([0., 1., 0.])
    """

    vectors_: TextTransformer
    _learns = True

    def __init__(self, vectors: TextTransformer) -> None:
        self.vectors = vectors

    def fit(self, X: Pairs, y: object = None) -> Self:
        """Fit a copy of the transformer, `vectors_`, on the texts of both sides."""
        firsts, seconds = as_text_pairs(X)
        self.vectors_ = clone(self.vectors).fit(firsts + seconds)
        return self

    def transform(self, X: Pairs) -> np.ndarray:
        """A row for each pair, one longer than a text's vector."""
        check_is_fitted(self)
        firsts, seconds = as_text_pairs(X)
        first, second = np.split(self.vectors_.transform(firsts + seconds), 2)
        return np.column_stack([(first * second).sum(axis=1), np.abs(first - second)])


class PairTrees(DependencyTrees):
    """Pairs of texts to pairs of dependency trees, for `PairKernel`.

    A noun, verb, adjective, adverb or number whose lemma is in both texts gets `REL-` before its
    tag and its relation. A tree kernel can then learn where the shared words lie, whichever words
    they are. Each distinct text is parsed once, however many pairs it is in.
    The examples are those of `PairText`.

    Parameters
    ----------
    layout : {"grct", "lct"}, default="grct"
        As in `DependencyTrees`. Its "loct" has no tags, and so could not show the marks.
    parser, language, model, cache
        As in `DependencyTrees`.

    Examples
    --------
    >>> ((a, b),) = PairTrees(cache=False).transform([("The cats sleep", "A cat ran")])
    >>> print(a)
    (root (REL-nsubj (det (DT the::d)) (REL-NNS cat::n)) (VBP sleep::v))
    """

    def transform(self, X: Pairs) -> np.ndarray:
        """An array with a row for each pair, and two columns of trees."""
        check_choice("layout", self.layout, ("grct", "lct"))
        firsts, seconds = as_text_pairs(X)
        parses = self.parses(firsts + seconds)
        trees = np.empty((len(firsts), 2), object)
        for row, (a, b) in enumerate(zip(parses, parses[len(firsts) :], strict=False)):
            shared = _content_lemmas(a) & _content_lemmas(b)
            trees[row] = [build_tree(_marked(parse, shared), self.layout) for parse in (a, b)]
        return trees


def _content_lemma(word: Word) -> str | None:
    lexeme, _, _, relation = word
    lemma, _, letter = lexeme.rpartition("::")
    is_function_word = relation in _FUNCTION_RELATIONS or lexeme in _LIGHT_VERBS
    return lemma if letter in _CONTENT_LETTERS and not is_function_word else None


def _content_lemmas(parse: Parse) -> set[str]:
    return {lemma for sentence in parse for word in sentence if (lemma := _content_lemma(word))}


def _marked(parse: Parse, shared: set[str]) -> Parse:
    def mark(word: Word) -> Word:
        lexeme, tag, head, relation = word
        if _content_lemma(word) in shared:
            return lexeme, f"REL-{tag}", head, f"REL-{relation}"
        return word

    return [list(map(mark, sentence)) for sentence in parse]
