"""The three kinds of example, and the features that a study's levels read from each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline

from stratlib import kernels, text
from stratlib.text.mentions import OFFSETS, as_mentions, has_mentions
from stratlib.text.tokens import TextTransformer
from stratlib.tree import Tree

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

type Rows = pd.DataFrame | pd.Series
type Reader = TextTransformer | Pipeline
type Space = KeyedVectors | None
type Lexicons = dict[str, dict[str, float]]

MOST_WEIGHTS = 2_800_000  # of a linear level: 11 MB in single precision
MOST_TERMS = 200_000
WORDS_PARSED, CHARACTERS_PARSED = 150, 2000
LINEAR = kernels.LinearKernel()


@dataclass
class Task:
    """Single texts. `columns` are those that the levels read, trees included."""

    columns: list[str]

    encoder_weight = 1.5
    tree_cost = 3.0  # C for the tree level

    @property
    def tree_columns(self) -> list[str]:
        return [name for name in self.columns if name not in ("text", "text_a", "text_b", *OFFSETS)]

    def inputs(self, rows: pd.DataFrame) -> Rows:
        """The examples as the levels take them."""
        return rows["text"] if self.columns == ["text"] else rows[self.columns]

    def plain(self, X: Rows) -> list[str]:
        """Each example as one string without marks."""
        return self.shown(X)

    def shown(self, X: Rows) -> list[str]:
        """Each example as a report quotes it."""
        return (X if isinstance(X, pd.Series) else X["text"]).tolist()

    def faults(self, frame: pd.DataFrame) -> np.ndarray:
        """Why each row cannot be used, or an empty string."""
        texts = frame[[name for name in self.columns if name.startswith("text")]]
        faults = np.full(len(frame), "", object)
        faults[~texts.map(lambda cell: isinstance(cell, str)).all(axis=1).to_numpy()] = "no text"
        for row in np.flatnonzero(faults == "").tolist():
            faults[row] = self._fault(frame, row)
        return faults

    def _fault(self, frame: pd.DataFrame, row: int) -> str:
        marked = has_mentions([frame["text"].iat[row]])
        return "marks a mention, unlike most rows" if marked else ""

    def features(self, space: Space, lexicons: Lexicons, classes: int) -> FeatureUnion:
        """What the cheap level reads. More classes get fewer terms, which keeps a model small."""
        terms = min(MOST_TERMS, MOST_WEIGHTS // classes)
        negation = text.TweetNormalizer(negation=True, hashtag_words=True)
        words, characters, opening = (int(share * terms) for share in (0.45, 0.45, 0.1))
        parts = [
            ("words", make_pipeline(negation, text.TfidfBag(2, "words", 2, words))),
            ("characters", text.TfidfBag(5, "characters", 2, characters)),
            ("opening", make_pipeline(text.OpeningWords(), text.TfidfBag(3, "words", 2, opening))),
            *((name, text.LexiconScores(lexicon)) for name, lexicon in lexicons.items()),
            *([] if space is None else [("vectors", text.AdditiveVectors(space))]),
        ]
        weights = {"opening": 0.5} | dict.fromkeys(lexicons, 0.3)
        return FeatureUnion(parts, transformer_weights=weights)

    def encoded(self, encoder: text.SentenceEmbeddings) -> Reader:
        """What reads an example through an encoder."""
        return encoder

    def parsed(self, **parser: object) -> Reader:
        """What turns an example into trees. Of a long text it reads only the start."""
        start = text.OpeningWords(WORDS_PARSED, CHARACTERS_PARSED)
        return make_pipeline(start, text.DependencyTrees("lct").set_params(**parser))

    def tree_kernel(self, trees: Reader | str, space: Space) -> kernels.Kernel:
        """The tree level's kernel, on a parser or a column."""
        kernel = _syntax(space, 0.4, 0.8).on(trees) + LINEAR.on(text.BagOfWords(2)) * 0.5
        return kernel if space is None else kernel + LINEAR.on(text.AdditiveVectors(space)) * 0.5


class MentionTask(Task):
    """Texts with two marked mentions, whose relation is the label."""

    tree_cost = 0.3

    def plain(self, X: Rows) -> list[str]:
        return text.MentionText("sentence").transform(X).tolist()

    def _fault(self, frame: pd.DataFrame, row: int) -> str:
        by_offsets = OFFSETS[0] in self.columns
        try:
            as_mentions(frame.iloc[[row]] if by_offsets else [frame["text"].iat[row]])
        except ValueError:
            return "offsets that mark no mention" if by_offsets else "not one <e1> and one <e2>"
        return ""

    def features(self, space: Space, lexicons: Lexicons, classes: int) -> FeatureUnion:
        return text.mention_features(space)

    def encoded(self, encoder: text.SentenceEmbeddings) -> Reader:
        return make_pipeline(text.MentionText("sentence"), encoder)

    def parsed(self, **parser: object) -> Reader:
        return text.MentionTrees().set_params(**parser)

    def tree_kernel(self, trees: Reader | str, space: Space) -> kernels.Kernel:
        return LINEAR.on(text.mention_features(space)) + 6 * _syntax(space, 0.7, 0.7).on(trees)


class PairTask(Task):
    """Pairs of texts."""

    encoder_weight = 1.0
    tree_cost = 0.1

    def plain(self, X: Rows) -> list[str]:
        return list(map(" ".join, zip(X["text_a"], X["text_b"], strict=True)))

    def shown(self, X: Rows) -> list[str]:
        return list(map(" ‖ ".join, zip(X["text_a"], X["text_b"], strict=True)))

    def _fault(self, frame: pd.DataFrame, row: int) -> str:
        return ""

    def features(self, space: Space, lexicons: Lexicons, classes: int) -> FeatureUnion:
        return text.pair_features()

    def encoded(self, encoder: text.SentenceEmbeddings) -> Reader:
        return text.PairDistance(encoder)

    def parsed(self, **parser: object) -> Reader:
        return text.PairTrees().set_params(**parser)

    def tree_kernel(self, trees: Reader | str, space: Space) -> kernels.Kernel:
        syntax = kernels.PairKernel(kernels.PartialTreeKernel(), "product").on(trees)
        return LINEAR.on(text.pair_features()) + 2 * syntax


def _syntax(space: Space, lam: float, mu: float) -> kernels.Kernel:
    if space is None:
        return kernels.PartialTreeKernel(lam=lam, mu=mu)
    return kernels.SmoothedPartialTreeKernel(space, lam=lam, mu=mu)


def task_of(frame: pd.DataFrame) -> Task:
    """The kind of the examples, by their columns and by what most of them hold."""
    if "text_a" in frame or "text_b" in frame:
        return PairTask(["text_a", "text_b"])
    if any(name in frame for name in OFFSETS):
        return MentionTask(["text", *OFFSETS])
    if "text" in frame:
        marked = [has_mentions([cell]) for cell in frame["text"].dropna()[:1000]]
        if 2 * sum(marked) > len(marked):
            return MentionTask(["text"])
    trees = [name for name in frame if len(frame) and isinstance(frame[name].iloc[0], Tree)]
    return Task(["text", *trees])
