"""The levels that a study tries, and the two baselines that it sets beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from stratlib._support.inputs import check_choice
from stratlib.datasets import load_lexicon, load_word_space
from stratlib.learners import KernelSVC, LinearRareSVC
from stratlib.study.data import Part
from stratlib.study.tasks import CHARACTERS_PARSED, Lexicons, MentionTask, PairTask, Space, Task
from stratlib.text import SentenceEmbeddings, tokenize
from stratlib.text.inflection import base_forms
from stratlib.text.word_space import as_space

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

type Encoders = str | Path | Sequence[str | Path] | None

TFIDF_BASELINE, ENCODER_BASELINE = "tf-idf baseline", "encoder baseline"
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SPACE_BYTES = 18_000_000
LEAST_COVERAGE = 0.7  # of the words, below which the vectors are probably of another language
LONGEST_FOR_TREES = 60  # mean words; a tree kernel's cost grows with the square of the length
MOST_TREES, MOST_TREE_WORDS = 8000, 120_000  # that the tree level learns from
PILOT_ROWS = 1500


@dataclass
class Builder:
    """Makes levels for one training set, and adds to `notes` what it leaves out and why.

    Use it inside `one_call`. It reads parses and embeddings from the disk into that call's
    memory; the levels themselves never touch the disk, so neither does a saved model.
    """

    task: Task
    train: Part
    test: Part
    scoring: str
    language: str
    seed: int
    notes: list[str]

    def encoders(self, names: Encoders) -> dict[str, SentenceEmbeddings]:
        """The encoders by their levels' names, cheapest first. Only the default may be missing."""
        listed = [names] if isinstance(names, str | Path) else list(names or [])
        if listed == ["auto"]:
            try:
                return self.encoders(ENGLISH_ENCODER if self._english else MULTILINGUAL_ENCODER)
            except (ImportError, OSError) as error:
                self.notes.insert(0, f"No encoder was tried, which may cost a few points: {error}.")
                return {}
        encoders = [SentenceEmbeddings(name) for name in dict.fromkeys(listed) if name != "none"]
        encoders.sort(key=lambda encoder: encoder.work(["a text"]))
        for encoder in encoders:
            for part in (self.train, self.test):
                self.task.encoded(encoder).fit_transform(part.X)
            encoder.set_params(cache=False)
        if len(encoders) == 1:
            return {"encoder": encoders[0]}
        return {f"encoder{number}": encoder for number, encoder in enumerate(encoders, 1)}

    def levels(
        self,
        encoders: dict[str, SentenceEmbeddings],
        vectors: Space,
        trees: str,
        parser: Mapping[str, object],
        tolerance: float,
        quick: bool,
    ) -> dict[str, BaseEstimator]:
        """The cheap level, trees where they pay, and each encoder joined to the cheap features."""
        space, lexicons = self._knowledge(vectors, quick)
        features = self.task.features(space, lexicons, len(set(self.train.y)))
        kind = LinearRareSVC if self._class_weight and self.train.is_imbalanced() else LinearSVC
        cheap = clone(self._tuned(features, self._svm(kind), self._svm_costs))
        encoded = {}
        for name, encoder in encoders.items():
            parts = [("cheap", clone(features)), ("encoder", self.task.encoded(encoder))]
            both = FeatureUnion(parts, transformer_weights={"encoder": self.task.encoder_weight})
            encoded[name] = Pipeline([("features", both), ("learner", clone(cheap[-1]))])
        syntax = self._trees(trees, parser, space, [cheap, *encoded.values()][:2], tolerance)
        return {"words": cheap, **({} if syntax is None else {"trees": syntax}), **encoded}

    def baselines(self, encoders: dict[str, SentenceEmbeddings]) -> dict[str, Pipeline]:
        """Fitted: tf-idf under a linear SVM, and the cheapest encoder under logistic regression."""
        # The pattern keeps one-letter words, and gives texts without any word a term.
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|$")
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        tfidf = make_pipeline(FunctionTransformer(self.task.plain), make_union(words, characters))
        baselines = {TFIDF_BASELINE: self._tuned(tfidf, self._svm(LinearSVC), self._svm_costs)}
        if encoders:
            vectors = self.task.encoded(next(iter(encoders.values())))
            regression = LogisticRegression(class_weight=self._class_weight, max_iter=1000)
            costs = (0.04, 0.2, 1, 5, 25) if self._class_weight else (1, 5, 25)
            baselines[ENCODER_BASELINE] = self._tuned(vectors, regression, costs)
        return baselines

    @property
    def _english(self) -> bool:
        return self.language == "en"

    @property
    def _class_weight(self) -> Literal["balanced"] | None:
        return "balanced" if self.scoring == "f1_macro" else None

    @property
    def _svm_costs(self) -> tuple[float, ...]:
        # Class costs act only where the training set is not separated, which takes a small C.
        return (0.01, 0.03, 0.1, 0.3, 1) if self._class_weight else (0.1, 0.3, 1)

    def _svm(self, kind: type[LinearSVC]) -> LinearSVC:
        # LIBLINEAR's own tolerance. scikit-learn's takes several times as long.
        return kind(tol=0.1, dual=True, class_weight=self._class_weight, random_state=self.seed)

    def _tuned(
        self, features: BaseEstimator, learner: BaseEstimator, costs: Sequence[float]
    ) -> Pipeline:
        """The two, fitted with the C that does best on three of the five folds."""
        # From scikit-learn 1.10, logistic regression takes 1 / C as `alpha`.
        grid = {"alpha": [1 / C for C in costs]} if hasattr(learner, "alpha") else {"C": costs}
        folds = self.train.folds(5, self.seed)[:3]
        search = GridSearchCV(learner, grid, scoring=self.scoring, cv=folds)
        search.fit(features.fit_transform(self.train.X), self.train.y)
        return Pipeline([("features", features), ("learner", search.best_estimator_)])

    def _knowledge(self, space: Space, quick: bool) -> tuple[Space, Lexicons]:
        """Word vectors and lexicons of sentiment, as far as the language has them."""
        lexicons: Lexicons = {}
        if isinstance(self.task, PairTask):
            return None, lexicons
        if self._english:
            try:
                lexicons = {name: load_lexicon(name) for name in ("vader", "opinion_lexicon")}
                space = load_word_space(quick) if space is None else space
            except FileNotFoundError as error:
                self.notes.append(f"The English lexicons and word vectors are not used: {error}.")
        elif space is None:
            self.notes.append("No word vectors are used. --vectors takes a file of them.")
        if space is None:
            return None, lexicons
        space, coverage = trimmed(space, self.task.plain(self.train.X))
        if coverage < LEAST_COVERAGE:
            self.notes.append(
                f"The word vectors hardly cover these texts: they know {coverage:.0%} of the "
                f"words. If the texts' language is not {self.language!r}, set --language, which "
                "also chooses the encoder and the parser. --vectors takes other vectors."
            )
        return space, lexicons

    def _trees(
        self,
        trees: str,
        parser: Mapping[str, object],
        space: Space,
        rivals: list[Pipeline],
        tolerance: float,
    ) -> KernelSVC | None:
        columns = self.task.tree_columns
        check_choice("--trees", trees, ("auto", "parse", "none", *columns))
        texts = self.task.plain(self.train.X) + self.task.plain(self.test.X)
        words = np.mean([min(len(text.split()), CHARACTERS_PARSED) for text in texts])
        if trees == "none":
            return None
        if trees == "auto" and columns:
            trees = "lct" if "lct" in columns else columns[0]
        read_whole = isinstance(self.task, MentionTask | PairTask)
        has_giant = read_whole and max(map(len, texts)) > 5 * CHARACTERS_PARSED
        if trees == "auto" and (words > LONGEST_FOR_TREES or has_giant):
            self.notes.append("Texts this long make trees slow. --trees parse would try them.")
            return None

        most = int(min(MOST_TREES, MOST_TREE_WORDS / max(words, 1)))
        source = trees if trees in columns else self.task.parsed(**parser, cache=False)
        level = KernelSVC(
            self.task.tree_kernel(source, space),
            self.task.tree_cost,
            class_weight=self._class_weight,
            memory_mb=(most + 0.5) ** 2 * 8 / 2**20,
        )
        if trees in columns:
            return level
        cached = self.task.parsed(**parser)
        try:
            cached.fit_transform(self.train[:PILOT_ROWS].X)
        except (ImportError, OSError) as error:
            if trees == "parse":
                raise OSError(
                    f"{error} (here the options are --parser and --parser-model)"
                ) from error
            self.notes.append("No trees were tried, for lack of a parser. --trees parse says why.")
            return None
        in_doubt = trees == "auto" and not isinstance(self.task, MentionTask)
        if in_doubt and len(self.train) > PILOT_ROWS and not self._pays(level, rivals, tolerance):
            return None
        for part in (self.train[PILOT_ROWS:], self.test):
            cached.transform(part.X)
        return level

    def _pays(self, trees: KernelSVC, rivals: list[Pipeline], tolerance: float) -> bool:
        """On a sample, do trees gain more than the tolerance over the cheap level?

        They cost about half as much as an encoder, so they must also gain half as much.
        """
        pilot = self.train[:PILOT_ROWS]
        folds = pilot.folds(3, self.seed)
        own, cheap, *encoder = (
            cross_val_score(level, pilot.X, pilot.y, scoring=self.scoring, cv=folds).mean()
            for level in (trees, *rivals)
        )
        if own - cheap > max([tolerance, *((score - cheap) / 2 for score in encoder)]):
            return True
        scores = zip(("trees", "words", "encoder"), (own, cheap, *encoder), strict=False)
        listed = ", ".join(f"{name} {100 * score:.1f}" for name, score in scores)
        self.notes.append(
            f"Trees did not pay on {len(pilot):,} training rows ({listed}), and are left out. "
            "--trees parse would try them on all."
        )
        return False


def trimmed(space: "KeyedVectors", texts: list[str]) -> tuple["KeyedVectors", float]:
    """As much of a space as a model's file has room for, and the share of the words that it knew.

    The texts' words come first, then the others in the space's order, which is by frequency.
    """
    tokens = [token for text in texts for token in tokenize(text) if token.isalpha()]
    forms = {token: {token, *(base for base, _ in base_forms(token))} for token in set(tokens)}
    words = [key.partition("::")[0].lower() for key in space.index_to_key]
    known, wanted = set(words), set().union(*forms.values())
    coverage = sum(not known.isdisjoint(forms[token]) for token in tokens) / max(len(tokens), 1)
    wanted_first = np.argsort([word not in wanted for word in words], kind="stable")
    rows = np.sort(wanted_first[: SPACE_BYTES // space.vectors[0].nbytes])
    return as_space([space.index_to_key[row] for row in rows], space.vectors[rows]), coverage
