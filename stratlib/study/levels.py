"""The levels that a study tries, and the two baselines that it sets beside them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from stratlib._support.inputs import check_choice
from stratlib._support.parallel import meanwhile
from stratlib._support.types import ClassWeight, Matrix
from stratlib.datasets import load_lexicon, load_word_space
from stratlib.learners import KernelSVC, LinearRareSVC
from stratlib.study.data import folds_of
from stratlib.study.kinds import CHARACTERS_PARSED, Lexicons, MentionTask, PairTask, Space, Task
from stratlib.text import SentenceEmbeddings, tokenize
from stratlib.text.inflection import base_forms
from stratlib.text.word_space import as_space

type Encoders = str | Path | Sequence[str | Path] | None

TFIDF_BASELINE, ENCODER_BASELINE = BASELINES = "tf-idf baseline", "encoder baseline"
ENCODERS = {"en": "sentence-transformers/all-MiniLM-L6-v2"}
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SPACE_BYTES = 18_000_000
LEAST_COVERAGE = 0.7  # of the words, below which the vectors are probably of another language
LONGEST_FOR_TREES = 60  # mean words; a tree kernel's cost grows with the square of the length
MOST_TREES, MOST_TREE_WORDS = 8000, 120_000  # that the tree level learns from
PILOT_ROWS = 1500
IMBALANCED = 0.75  # the commonest class's share, from which accuracy says little
# Rows times classes, from which the linear SVMs take seconds, and minutes.
WORTH_A_PROCESS, HEAVY = 10_000, 500_000
MANY_CLASSES = "The number of unique classes"  # a needless warning: the labels were checked


@dataclass
class Builder:
    """Makes levels for one training set, and adds to `notes` what it leaves out and why.

    Use it inside `one_call`. It reads parses and embeddings from the disk into that call's
    memory; the levels themselves never touch the disk, so neither does a saved model.
    """

    task: Task
    train: pd.DataFrame
    test: pd.DataFrame
    scoring: str
    language: str
    tolerance: float
    seed: int
    notes: list[str]

    def __post_init__(self) -> None:
        self.X, self.y = self.task.inputs(self.train), self.train.label.to_numpy()
        self.imbalanced = self.train.label.value_counts(normalize=True).iloc[0] >= IMBALANCED
        if self.scoring == "auto" and self.imbalanced:
            self.notes.append(
                "One class has most of the rows. So the score is macro F1, which counts every "
                "class alike, and mistakes on rare classes cost more in training."
            )
        if self.scoring == "auto":
            self.scoring = "f1_macro" if self.imbalanced else "accuracy"
        self.class_weight: ClassWeight = "balanced" if self.scoring == "f1_macro" else None
        # Class costs act only where the training set is not separated, which takes a small C.
        self.svm_costs = (0.01, 0.03, 0.1, 0.3, 1) if self.class_weight else (0.1, 0.3, 1)
        self.size = len(self.y) * len(set(self.y))
        # Three folds hold out every row, as five do, for half the training. They choose a
        # somewhat narrower margin, which costs a little accuracy, so only heavy studies use them.
        self.folds = folds_of(self.train, 3 if self.size > HEAVY else 5, self.seed)

    def encoders(self, names: Encoders) -> dict[str, SentenceEmbeddings]:
        """The encoders by their levels' names, cheapest first. Only the default may be missing."""
        listed = [names] if isinstance(names, str | Path) else list(names or [])
        if listed == ["auto"]:
            try:
                return self.encoders(ENCODERS.get(self.language, MULTILINGUAL_ENCODER))
            except (ImportError, OSError) as error:
                self.notes.insert(0, f"No encoder was tried, which may cost a few points: {error}.")
                return {}
        encoders = [SentenceEmbeddings(name) for name in dict.fromkeys(listed) if name != "none"]
        encoders.sort(key=lambda encoder: encoder.work(["a text"]))
        for encoder in encoders:
            for rows in (self.train, self.test):
                self.task.encoded(encoder).fit_transform(self.task.inputs(rows))
            encoder.set_params(cache=False)
        if len(encoders) == 1:
            return {"encoder": encoders[0]}
        return {f"encoder{number}": encoder for number, encoder in enumerate(encoders, 1)}

    def levels(
        self, encoders: dict, vectors: Space, trees: str, parser: dict, quick: bool
    ) -> dict[str, BaseEstimator]:
        """The cheap level, trees where they pay, and each encoder joined to the cheap features."""
        space, lexicons = self._knowledge(vectors, quick)
        features = self.task.features(space, lexicons, len(set(self.y)))
        svm = self._svm(LinearRareSVC if self.class_weight and self.imbalanced else LinearSVC)
        if self.size > HEAVY and len(set(self.y)) > 2 and not self.class_weight:
            svm.set_params(multi_class="crammer_singer")  # reads the rows once for all classes
        search = self._search(svm, self.svm_costs).set_params(refit=False)  # the cascade fits it
        search.fit(clone(features).fit_transform(self.X), self.y)
        svm.set_params(**search.best_params_)
        cheap = Pipeline([("features", features), ("learner", svm)])
        encoded = {}
        for name, encoder in encoders.items():
            parts = [("cheap", clone(features)), ("encoder", self.task.encoded(encoder))]
            both = FeatureUnion(parts, transformer_weights={"encoder": self.task.encoder_weight})
            encoded[name] = Pipeline([("features", both), ("learner", clone(svm))])
        syntax = self._trees(trees, parser, space, [cheap, *encoded.values()][:2])
        return {"words": cheap, **({} if syntax is None else {"trees": syntax}), **encoded}

    @contextmanager
    def baselines(self, encoders: dict[str, SentenceEmbeddings]) -> Iterator[dict[str, Pipeline]]:
        """Tf-idf under a linear SVM, and the cheapest encoder under logistic regression.

        Another core tunes their learners while the block runs. They are complete when it ends.
        """
        # The pattern keeps one-letter words, and gives texts without any word a term.
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|$")
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        tfidf = make_pipeline(FunctionTransformer(self.task.plain), make_union(words, characters))
        steps = {TFIDF_BASELINE: (tfidf, self._search(self._svm(LinearSVC), self.svm_costs))}
        if encoders:
            vectors = self.task.encoded(next(iter(encoders.values())))
            regression = LogisticRegression(class_weight=self.class_weight, max_iter=1000)
            costs = (0.04, 0.2, 1, 5, 25) if self.class_weight else (1, 5, 25)
            steps[ENCODER_BASELINE] = vectors, self._search(regression, costs)
        searches = [(search, front.fit_transform(self.X)) for front, search in steps.values()]
        job, baselines = partial(_best_of_each, searches, self.y), dict[str, Pipeline]()
        with meanwhile(job) if self.size > WORTH_A_PROCESS else nullcontext(job) as learners:
            yield baselines
            for (name, (front, _)), learner in zip(steps.items(), learners(), strict=True):
                baselines[name] = Pipeline([("features", front), ("learner", learner)])

    def _svm(self, kind: type[LinearSVC]) -> LinearSVC:
        # LIBLINEAR's own tolerance. scikit-learn's takes several times as long.
        return kind(tol=0.1, dual=True, class_weight=self.class_weight, random_state=self.seed)

    def _search(self, learner: BaseEstimator, costs: Sequence[float]) -> GridSearchCV:
        # From scikit-learn 1.10, logistic regression takes 1 / C as `alpha`.
        grid = {"alpha": [1 / C for C in costs]} if hasattr(learner, "alpha") else {"C": costs}
        folds = self.folds[: 1 if self.size > HEAVY else 3]
        return GridSearchCV(learner, grid, scoring=self.scoring, cv=folds)

    def _knowledge(self, space: Space, quick: bool) -> tuple[Space, Lexicons]:
        """Word vectors and lexicons of sentiment, as far as the language has them."""
        lexicons: Lexicons = {}
        if isinstance(self.task, PairTask):
            return None, lexicons
        if self.language == "en":
            try:
                lexicons = {name: load_lexicon(name) for name in ("vader", "opinion_lexicon")}
                space = load_word_space(quick) if space is None else space
            except FileNotFoundError as error:
                self.notes.append(f"The English lexicons and word vectors are not used: {error}.")
        elif space is None:
            self.notes.append("No word vectors are used. --vectors takes a file of them.")
        if space is None:
            return None, lexicons
        space, coverage = trimmed(space, self.task.plain(self.train))
        if coverage < LEAST_COVERAGE:
            self.notes.append(
                f"The word vectors hardly cover these texts: they know {coverage:.0%} of the "
                f"words. If the texts' language is not {self.language!r}, set --language, which "
                "also chooses the encoder and the parser. --vectors takes other vectors."
            )
        return space, lexicons

    def _trees(self, trees: str, parser: dict, space: Space, rivals: list) -> KernelSVC | None:
        columns = self.task.tree_columns
        check_choice("--trees", trees, ("auto", "parse", "none", *columns))
        texts = self.task.plain(self.train) + self.task.plain(self.test)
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
            class_weight=self.class_weight,
            memory_mb=(most + 0.5) ** 2 * 8 / 2**20,
        )
        if trees in columns:
            return level
        cached = self.task.parsed(**parser)
        try:
            cached.fit_transform(self.X.iloc[:PILOT_ROWS])
        except (ImportError, OSError) as error:
            if trees == "parse":
                raise OSError(f"{error} (here, by --parser and --parser-model)") from error
            self.notes.append("No trees were tried, for lack of a parser. --trees parse says why.")
            return None
        in_doubt = trees == "auto" and not isinstance(self.task, MentionTask)
        if in_doubt and len(self.train) > PILOT_ROWS and not self._pays(level, rivals):
            return None
        for rows in (self.train[PILOT_ROWS:], self.test):
            cached.transform(self.task.inputs(rows))
        return level

    def _pays(self, trees: KernelSVC, rivals: list[Pipeline]) -> bool:
        """On a sample, do trees gain more than the tolerance over the cheap level?

        They cost about half as much as an encoder, so they must also gain half as much.
        """
        X, y = self.X.iloc[:PILOT_ROWS], self.y[:PILOT_ROWS]
        folds = folds_of(self.train[:PILOT_ROWS], 3, self.seed)
        own, cheap, *encoder = (
            cross_val_score(level, X, y, scoring=self.scoring, cv=folds).mean()
            for level in (trees, *rivals)
        )
        if own - cheap > max([self.tolerance, *((score - cheap) / 2 for score in encoder)]):
            return True
        scores = zip(("trees", "words", "encoder"), (own, cheap, *encoder), strict=False)
        listed = ", ".join(f"{name} {100 * score:.1f}" for name, score in scores)
        self.notes.append(
            f"Trees did not pay on {len(y):,} training rows ({listed}), and are left out. "
            "--trees parse would try them on all."
        )
        return False


def _best_of_each(searches: list[tuple[GridSearchCV, Matrix]], y: np.ndarray) -> list:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", MANY_CLASSES)
        return [search.fit(X, y).best_estimator_ for search, X in searches]


def trimmed(space: Any, texts: list[str]) -> tuple[Space, float]:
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
