"""Corpora, downloads and file formats."""

from stratlib._support.files import corpus_folder
from stratlib.datasets.corpora import (
    load_answers,
    load_corpus,
    load_entailment,
    load_kelp_questions,
    load_lexicon,
    load_questions,
    load_relations,
    load_tweets,
    twitter_sample_texts,
    unlabelled_tweets,
)
from stratlib.datasets.downloads import DOWNLOADS, data_folder, fetch
from stratlib.datasets.examples import FORMATS, iter_examples, read_examples
from stratlib.datasets.vector_files import read_vectors
from stratlib.datasets.word_spaces import corpus_sentences, load_tweet_space, load_word_space

__all__ = [
    "DOWNLOADS",
    "FORMATS",
    "corpus_folder",
    "corpus_sentences",
    "data_folder",
    "fetch",
    "iter_examples",
    "load_answers",
    "load_corpus",
    "load_entailment",
    "load_kelp_questions",
    "load_lexicon",
    "load_questions",
    "load_relations",
    "load_tweet_space",
    "load_tweets",
    "load_word_space",
    "read_examples",
    "read_vectors",
    "twitter_sample_texts",
    "unlabelled_tweets",
]
