"""A study from start to end."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC

from stratlib._support.inputs import check_choice
from stratlib._support.memory import one_call
from stratlib._support.parallel import progress
from stratlib.cascade import StratifiedClassifier
from stratlib.cascade.level import Level, named_levels
from stratlib.cascade.parameters import check_tolerance
from stratlib.datasets import read_vectors
from stratlib.study.advice import Advice, advise
from stratlib.study.data import Part, split
from stratlib.study.levels import ENCODER_BASELINE, TFIDF_BASELINE, Builder, Encoders
from stratlib.study.parts import parts_of
from stratlib.study.result import SAVED, Study
from stratlib.study.scores import SCORES, Judge
from stratlib.study.tasks import Rows

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

type Levels = Mapping[str, BaseEstimator] | Sequence[BaseEstimator | tuple[str, BaseEstimator]]
type Predictor = Callable[[Rows], np.ndarray]

CHARACTERS_TIMED = 25_000


def run_study(
    examples: pd.DataFrame,
    test: pd.DataFrame | None = None,
    *,
    levels: Levels | None = None,
    group: str | None = None,
    encoder: Encoders = "auto",
    language: str = "en",
    vectors: "KeyedVectors | str | Path | None" = None,
    trees: str = "auto",
    parser: str | None = None,
    parser_model: str | Path | None = None,
    scoring: str = "auto",
    tolerance: float = 0.01,
    quick: bool = False,
    seed: int = 0,
) -> Study:
    """Choose a model for labelled texts on training folds, and measure it on a test set.

    Parameters
    ----------
    examples : DataFrame
        The columns `text` and `label`; for pairs, `text_a` and `text_b`. Texts may mark two
        mentions. Messages name a row by its index.
    test : DataFrame, optional
        By default a fifth of the examples.
    levels : dict or list, optional
        Your own classifiers from cheap to costly, by name or as `StratifiedClassifier` takes
        them. They get a Series of texts, or a DataFrame if there are pairs, offsets or trees.
    group : str, optional
        A column whose equal values mark rows that belong together, such as one author's.
    encoder : str, Path, list or None
        A sentence encoder's name or folder, or several for a level each. `"auto"` is MiniLM,
        multilingual unless the language is English, and is left out if it cannot be had.
    language : str
        The texts' language code.
    vectors : KeyedVectors, str or Path, optional
        Word vectors, or their file. English has a default.
    trees : str
        `"parse"`, `"none"` or a column of trees. `"auto"` takes a column, or parses if it pays.
    parser : {"spacy", "stanza"}, optional
        By default spaCy for English.
    parser_model : str or Path, optional
        The parser's model, in place of the language's default.
    scoring : {"auto", "accuracy", "f1_macro"}
        `"auto"` is macro F1 if one class has three quarters of the rows. Macro F1 brings class
        costs with it.
    tolerance : float
        The score that the model may lose against the best level alone; 0.01 is one point.
    quick : bool
        A trial on 600 rows.
    seed : int
        Seeds the splits and the learners.

    Returns
    -------
    Study
        The model, the advice, the scores and the report.

    Examples
    --------
    >>> study = run_study(pd.read_csv("reviews.csv"))  # doctest: +SKIP
    >>> print(study.summary())  # doctest: +SKIP
    >>> study.save("study")  # doctest: +SKIP
    """
    check_choice("scoring", scoring, ("auto", *SCORES))
    check_tolerance(tolerance)
    notes: list[str] = []
    task, train, tested = split(examples, test, group, quick, seed, notes)
    scoring = _suitable_scoring(train, notes) if scoring == "auto" else scoring
    builder = Builder(task, train, tested, scoring, language, seed, notes)
    if isinstance(vectors, str | Path):
        vectors = read_vectors(vectors, limit=200_000)
    own_levels = levels is not None

    with one_call(), warnings.catch_warnings():
        # The labels were checked, and a fold may well have many classes for its size.
        warnings.filterwarnings("ignore", "The number of unique classes")
        encoders = builder.encoders(encoder)
        if levels is None:
            parser = parser or ("spacy" if language == "en" else "stanza")
            parsing = {"parser": parser, "language": language, "model": parser_model}
            levels = builder.levels(encoders, vectors, trees, parsing, tolerance, quick)
        named = _by_name(levels)
        model, advice, on_folds = _choose(named, train, scoring, tolerance, seed)
        if not own_levels:
            _shrink(model)

        predictors: dict[str, Predictor] = {SAVED: model.predict}
        trained_on = {}
        for name, level in progress(named.items(), "each level alone"):
            part = train[: int(min(len(train), level.capacity))]
            predictors[name] = level.seeded(seed).estimator.fit(part.X, part.y).predict
            trained_on[name] = len(part)
        baselines = builder.baselines(encoders)
        predictors |= {name: baseline.predict for name, baseline in baselines.items()}
        answers = {name: predict(tested.X) for name, predict in predictors.items()}
        trace = model.trace(tested.X)

    texts = task.plain(tested.X)
    lengths = np.cumsum([len(text) for text in texts])
    timed = tested[: 1 + np.searchsorted(lengths, CHARACTERS_TIMED // (10 if quick else 1))]
    scores = _scores(answers, Judge(tested.y, tested.groups, scoring)).assign(
        folds=pd.Series(on_folds),
        trained_on=pd.Series(dict.fromkeys(answers, len(train)) | trained_on),
        ms=milliseconds(predictors, timed.X).median(),
    )
    rows = {"text": task.shown(tested.X), "label": tested.y, "group": tested.groups}
    rows |= {"level": trace.level_name.to_numpy(), "confidence": trace.probability.to_numpy()}
    settings = {
        "scoring": scoring,
        "tolerance": tolerance,
        "quick": quick,
        "seed": seed,
        "language": language,
        "group": group,
        "own_levels": own_levels,
        "encoders": {name: str(encoder.model) for name, encoder in encoders.items()},
        "timed": len(timed),
    }
    return Study(
        model=model,
        advice=advice,
        notes=notes,
        scores=scores,
        test=pd.DataFrame(rows, tested.X.index),
        answers=pd.DataFrame(answers, tested.X.index),
        class_sizes=pd.Series(train.y).value_counts(),
        baselines=baselines,
        settings=settings,
    )


def milliseconds(predictors: Mapping[str, Predictor], X: Rows, rounds: int = 1) -> pd.DataFrame:
    """Each model's time for an example, in each round. The models take turns, after a warm-up."""

    def time(predict: Predictor, X: Rows) -> float:
        start = perf_counter()
        predict(X)
        return 1000 * (perf_counter() - start) / len(X)

    for predict in predictors.values():
        predict(X[:5])
    times = [{name: time(own, X) for name, own in predictors.items()} for _ in range(rounds)]
    return pd.DataFrame(times)


def _suitable_scoring(train: Part, notes: list[str]) -> str:
    if not train.is_imbalanced():
        return "accuracy"
    notes.append(
        "One class has most of the rows. So the score is macro F1, which counts every class "
        "alike, and mistakes on rare classes cost more in training."
    )
    return "f1_macro"


def _by_name(levels: Levels) -> dict[str, Level]:
    listed = named_levels(list(levels.items() if isinstance(levels, Mapping) else levels))
    named = {level.name: level for level in listed}
    if len(named.keys() - {SAVED, TFIDF_BASELINE, ENCODER_BASELINE}) < len(listed):
        raise ValueError(f"each level needs a name of its own; got {list(named)}")
    return named


def _choose(
    levels: dict[str, Level],
    train: Part,
    scoring: str,
    tolerance: float,
    seed: int,
) -> tuple[StratifiedClassifier, Advice, dict[str, float]]:
    """The advised model, the advice, and the scores on the folds that it rests on."""

    names, folds = list(levels), train.folds(5, seed)

    def cascade_up_to(last: str) -> StratifiedClassifier:
        used = [(name, levels[name].estimator) for name in names[: names.index(last) + 1]]
        cascade = StratifiedClassifier(
            used, train_on="all", tolerance=tolerance, scoring=scoring, cv=folds, random_state=seed
        )
        cascade.fit(train.X, train.y, groups=train.groups)
        return cascade.set_params(cv=len(folds))  # these folds would suit no other rows

    model = cascade_up_to(names[-1])
    held_out = {name: model.held_out_[name].to_numpy() for name in names}
    validated = train[model.held_out_.index.to_numpy()]
    judge = Judge(validated.y, validated.groups, scoring)
    advice = advise(held_out, judge, tolerance)
    # A cascade is held to its last level, so that has to be the best.
    last = names[0] if advice.verdict in ("cheap level", "no signal") else advice.best
    if last != names[-1]:
        model = cascade_up_to(last)
    on_folds = {name: judge.score(answers).value for name, answers in held_out.items()}
    first, *later = model.plan_.used()
    on_folds[SAVED] = model.frontier_.score[model.point_] if later else on_folds[names[first]]
    return model, advice, on_folds


def _shrink(model: StratifiedClassifier) -> None:
    """Single precision halves the weights, which are most of a file with many classes."""
    for part in parts_of(model):
        if isinstance(part, LinearSVC) and hasattr(part, "coef_"):
            part.coef_ = part.coef_.astype(np.float32)


def _scores(answers: dict[str, np.ndarray], judge: Judge) -> pd.DataFrame:
    rows = {
        name: [*judge.score(own), *judge.gain(answers[SAVED], own)] for name, own in answers.items()
    }
    columns = ["score", "low", "high", "lead", "lead_low", "lead_high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")
