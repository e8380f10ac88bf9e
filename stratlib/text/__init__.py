"""Text to bags, vectors and trees; the word space."""

from stratlib.text.bags import BagOfWords
from stratlib.text.cues import LexiconScores, OpeningWords
from stratlib.text.dependency import tree_from_conllu
from stratlib.text.embeddings import SentenceEmbeddings
from stratlib.text.hypernyms import Hypernyms
from stratlib.text.mention_trees import MentionTrees
from stratlib.text.mentions import MentionText, mention_features
from stratlib.text.pair_distance import PairDistance
from stratlib.text.pair_nearness import AnswerNearness
from stratlib.text.pair_trees import PairTrees
from stratlib.text.pairs import PairOverlap, PairText, pair_features
from stratlib.text.tfidf import TfidfBag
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
