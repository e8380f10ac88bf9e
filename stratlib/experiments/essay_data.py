"""Small corpora as the essays read them: rated pairs of words, and news stories."""

import re

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from stratlib.datasets import corpus_folder, load_corpus

RATINGS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def rated_pairs(space: KeyedVectors, name: str) -> pd.DataFrame:
    """Each pair's `rating` and `cosine`, which is missing if the space lacks a word.

    The weights of `build_word_space` were chosen on the pairs that are not `held_out`.
    """
    path = datapath(RATINGS[name])
    pairs = pd.read_csv(path, sep="\t", comment="#", names=["first", "second", "rating"])
    words = zip(pairs["first"].str.lower(), pairs["second"].str.lower(), strict=True)
    cosines = [space.similarity(a, b) if a in space and b in space else np.nan for a, b in words]
    return pairs.assign(cosine=cosines, held_out=pairs.index % 2 == 1)


def load_stories(categories: list[str]) -> pd.DataFrame:
    """Reuters in lowercase, without punctuation or stop words, and a column for each category.

    `body` is the `text` without its headline, the run of words in capitals that opens a story.
    """
    stop_words = set((corpus_folder("stopwords") / "english").read_text("utf-8").split())

    def clean(story: str) -> str:
        words = re.findall(r"\w+", story.lower())
        return " ".join(word for word in words if word not in stop_words)

    stories = load_corpus("reuters")
    bodies = stories.text.str.replace(r"^(?:[^a-z ]+(?: |$))*", "", regex=True)
    marks = {name: [name in own for own in stories.categories] for name in categories}
    return stories.assign(text=stories.text.map(clean), body=bodies.map(clean), **marks)
