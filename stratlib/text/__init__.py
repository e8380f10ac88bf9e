"""Text to bags, vectors and trees; the word space."""

from stratlib.text.bags import BagOfWords, TfidfBag
from stratlib.text.cues import Hypernyms, LexiconScores, OpeningWords
from stratlib.text.dependency import tree_from_conllu
from stratlib.text.embeddings import SentenceEmbeddings
from stratlib.text.mentions import MentionText, MentionTrees, mention_features
from stratlib.text.text_pairs import (
    AnswerNearness,
    PairDistance,
    PairOverlap,
    PairText,
    PairTrees,
    pair_features,
)
from stratlib.text.tokens import tokenize
from stratlib.text.trees import ConstituencyTrees, DependencyTrees
from stratlib.text.tweets import EMOTICON, TweetNormalizer
from stratlib.text.vectors import AdditiveVectors
from stratlib.text.word_space import build_word_space

__all__ = [
    "EMOTICON",
    "AdditiveVectors",
    "AnswerNearness",
    "BagOfWords",
    "ConstituencyTrees",
    "DependencyTrees",
    "Hypernyms",
    "LexiconScores",
    "MentionText",
    "MentionTrees",
    "OpeningWords",
    "PairDistance",
    "PairOverlap",
    "PairText",
    "PairTrees",
    "SentenceEmbeddings",
    "TfidfBag",
    "TweetNormalizer",
    "build_word_space",
    "mention_features",
    "pair_features",
    "tokenize",
    "tree_from_conllu",
]
