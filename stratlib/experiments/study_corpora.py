"""The corpora on which the study's benchmark runs."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from stratlib.datasets import load_corpus, load_questions, load_tweets

type Split = tuple[pd.DataFrame, pd.DataFrame | None]


def _whole(name: str) -> Split:
    return load_corpus(name), None


def _reuters() -> Split:
    """Half of ModApte's stories that have a single topic. Encoding them is slow."""
    stories = load_corpus("reuters").dropna(subset="label").sample(frac=0.5, random_state=0)
    train, test = (stories[stories.split == side] for side in ("train", "test"))
    return train[["text", "label"]], test[["text", "label"]]


# The study's defaults were settled on the training rows of the first three.
CORPORA: dict[str, Callable[[], Split]] = {
    "questions": load_questions,
    "polarity": partial(_whole, "sentence_polarity"),
    "tweets": partial(load_tweets, "semeval2013"),
    "fine questions": partial(load_questions, fine=True),
    "subjectivity": partial(_whole, "subjectivity"),
    "Reuters": _reuters,
}
SETTLED_ON = tuple(CORPORA)[:3]
