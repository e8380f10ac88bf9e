"""Corpora, downloads and file formats."""

from importlib import import_module
from typing import Any

_HOMES = {
    "DOWNLOADS": "downloads",
    "FORMATS": "examples",
    "corpus_folder": "corpora",
    "corpus_sentences": "word_spaces",
    "fetch": "downloads",
    "iter_examples": "examples",
    "load_corpus": "corpora",
    "load_kelp_questions": "corpora",
    "load_lexicon": "corpora",
    "load_questions": "corpora",
    "load_tweet_space": "word_spaces",
    "load_tweets": "tweets",
    "load_word_space": "word_spaces",
    "read_examples": "examples",
    "read_vectors": "vectors",
    "twitter_sample_texts": "corpora",
    "unlabelled_tweets": "tweets",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Names load on first use: reading a file should not wait for the word spaces' libraries.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
