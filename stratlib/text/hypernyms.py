"""The kinds of thing that a noun names, from WordNet."""

import re
from functools import cache
from itertools import chain
from numbers import Integral

import numpy as np

from stratlib._support.costs import spend
from stratlib._support.inputs import as_texts, check_number
from stratlib._support.types import Texts
from stratlib.text.inflection import base_forms
from stratlib.text.tokens import TextTransformer


class Hypernyms(TextTransformer):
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

    def __init__(self, senses: int = 3) -> None:
        self.senses = senses

    def transform(self, X: Texts) -> np.ndarray:
        """One string for each text."""
        check_number("senses", self.senses, kind=Integral)
        texts = as_texts(X)
        spend(work=5 * len(texts))
        return np.array([" ".join(self._kinds(text)) for text in texts], dtype=object)

    def _kinds(self, text: str) -> dict[str, None]:
        senses_of, words = wordnet_nouns()[0], text.lower().split()
        for noun in ["_".join(words), *words[-1:]]:
            for form in [noun, *(base for base, _ in base_forms(noun))]:
                if form in senses_of:
                    return dict.fromkeys(chain(*map(_lineage, senses_of[form][: self.senses])))
        return {}

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of the one column, which lets a pipeline name its features."""
        return np.array(["hypernyms"], dtype=object)


@cache
def _lineage(sense: str) -> list[str]:
    """The name of a sense, and of each one above it."""
    entry = wordnet_nouns()[1][sense]
    name = re.sub(r"\W", "_", entry.split()[4].lower())
    return [name, *chain(*map(_lineage, re.findall(r"@i? (\d{8})", entry)))]


@cache
def wordnet_nouns() -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each noun's senses, and each sense's line. The lines of the licence start with a space."""
    from stratlib.datasets import corpus_folder  # which imports this package

    index, data = (
        (corpus_folder("wordnet") / name).read_text("utf-8").splitlines()
        for name in ("index.noun", "data.noun")
    )
    senses = {line.split()[0]: re.findall(r" (\d{8})", line) for line in index if line[0] != " "}
    return senses, {line[:8]: line for line in data if line[0] != " "}
