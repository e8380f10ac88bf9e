"""What a bag of words misses: how a text opens, its words' sentiment, and what its nouns are."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from numbers import Integral

import numpy as np

from stratlib._support.costs import spend_on_texts
from stratlib._support.files import corpus_folder
from stratlib._support.inputs import as_texts, check_number
from stratlib._support.types import Texts
from stratlib.text.inflection import base_forms
from stratlib.text.tokens import StringTransformer, TextTransformer, negated, tokenize


class OpeningWords(TextTransformer):
    """Texts to their first few words, which often tell what a question or a request asks for.

    Put it before a bag of words or a sum of vectors.

    Parameters
    ----------
    words : int
        How many words to keep. Words are what white space separates.
    characters : int
        The most characters to keep, which cuts a text that has few spaces.

    Examples
    --------
    >>> OpeningWords(2).transform(["How far is Rome?"])[0]
    'How far'
    """

    def __init__(self, words: int = 4, characters: int = 2000) -> None:
        self.words = words
        self.characters = characters

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """An array of shortened texts."""
        check_number("words", self.words, kind=Integral)
        check_number("characters", self.characters, kind=Integral)
        texts = as_texts(X)
        spend_on_texts("opening words", texts)
        openings = (text[: self.characters].split()[: self.words] for text in texts)
        return np.fromiter(map(" ".join, openings), object)


class LexiconScores(TextTransformer):
    """Texts to ten summaries of their words' scores in a lexicon, such as one of sentiment.

    Five describe the plain words, and five those that follow a negation in their clause: the
    square roots of the positive and of the negative total, the most positive and the most
    negative score, and the last score. Scores are divided by the largest in the lexicon.

    Parameters
    ----------
    lexicon : dict
        A score for each lowercase word, as `stratlib.datasets.load_lexicon` gives.

    Examples
    --------
    >>> LexiconScores({"good": 2, "dull": -2}).transform(["Dull, and not good"])
    array([[ 0.,  1.,  0.,  1., -1.,  1.,  0.,  1.,  0.,  1.]])
    """

    def __init__(self, lexicon: Mapping[str, float]) -> None:
        self.lexicon = lexicon

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """An array with ten columns."""
        texts, lexicon = as_texts(X), self.lexicon
        spend_on_texts("lexicon scores", texts)
        largest = max(map(abs, lexicon.values()), default=0) or 1
        rows = []
        for text in texts:
            tokens = tokenize(text)
            scores: dict[bool, list[float]] = {False: [], True: []}
            for token, is_negated in zip(tokens, negated(tokens), strict=True):
                if token in lexicon:
                    scores[is_negated].append(lexicon[token] / largest)
            rows.append(_summaries(scores[False]) + _summaries(scores[True]))
        return np.array(rows, float).reshape(len(texts), 10)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """What each column measures."""
        names = ["positive total", "negative total", "most positive", "most negative", "last"]
        return np.array([*names, *(f"negated, {name}" for name in names)], object)

    def __sklearn_clone__(self) -> LexiconScores:
        return LexiconScores(self.lexicon)  # scikit-learn would copy it entry by entry


def _summaries(scores: list[float]) -> list[float]:
    if not scores:
        return [0.0] * 5
    positive = [score for score in scores if score > 0]
    negative = [-score for score in scores if score < 0]
    totals = [sum(positive) ** 0.5, sum(negative) ** 0.5]
    return [*totals, max(positive, default=0), max(negative, default=0), scores[-1]]


class Hypernyms(StringTransformer):
    """English nouns, such as mentions, to the names of all that lies above them in WordNet.

    Put it before a bag of words. A phrase is looked up whole, then by its last word, and gives an
    empty text if neither is known. WordNet comes with `stratlib fetch corpora`.

    Parameters
    ----------
    senses : int, default=3
        How many of the noun's senses count, from the commonest.

    Examples
    --------
    >>> Hypernyms(senses=1).transform(["green bottles"])[0].split()[:4]
    ['bottle', 'vessel', 'container', 'instrumentality']
    """

    part = "hypernyms"

    def __init__(self, senses: int = 3) -> None:
        self.senses = senses

    def transform(self, X: Texts) -> np.ndarray:
        """One string for each text."""
        check_number("senses", self.senses, kind=Integral)
        texts = as_texts(X)
        spend_on_texts("hypernyms", texts)
        return np.array([" ".join(self._kinds(text)) for text in texts], dtype=object)

    def _kinds(self, text: str) -> dict[str, None]:
        senses_of, words = wordnet_nouns()[0], text.lower().split()
        for noun in ["_".join(words), *words[-1:]]:
            for form in [noun, *(base for base, _ in base_forms(noun))]:
                if form in senses_of:
                    return dict.fromkeys(chain(*map(_lineage, senses_of[form][: self.senses])))
        return {}


@cache
def _lineage(sense: str) -> list[str]:
    """The name of a sense, and of each one above it."""
    entry = wordnet_nouns()[1][sense]
    name = re.sub(r"\W", "_", entry.split()[4].lower())
    return [name, *chain(*map(_lineage, re.findall(r"@i? (\d{8})", entry)))]


@cache
def wordnet_nouns() -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each noun's senses, and each sense's line. The lines of the licence start with a space."""
    index, data = (
        (corpus_folder("wordnet") / name).read_text("utf-8").splitlines()
        for name in ("index.noun", "data.noun")
    )
    senses = {line.split()[0]: re.findall(r" (\d{8})", line) for line in index if line[0] != " "}
    return senses, {line[:8]: line for line in data if line[0] != " "}
