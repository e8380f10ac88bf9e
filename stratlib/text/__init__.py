"""Text to bags, vectors and trees; the word space."""

from stratlib.text.bags import BagOfWords
from stratlib.text.cues import LexiconScores, OpeningWords
from stratlib.text.dependency import tree_from_conllu
from stratlib.text.embeddings import SentenceEmbeddings
from stratlib.text.tfidf import TfidfBag
from stratlib.text.tokens import tokenize
from stratlib.text.trees import DependencyTrees
from stratlib.text.tweets import EMOTICON, TweetNormalizer
from stratlib.text.vectors import AdditiveVectors
from stratlib.text.word_space import build_word_space

__all__ = [
    "EMOTICON",
    "AdditiveVectors",
    "BagOfWords",
    "DependencyTrees",
    "LexiconScores",
    "OpeningWords",
    "SentenceEmbeddings",
    "TfidfBag",
    "TweetNormalizer",
    "build_word_space",
    "tokenize",
    "tree_from_conllu",
]
