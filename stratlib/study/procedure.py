"""A study from start to end."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC

from stratlib._support.inputs import check_choice
from stratlib._support.memory import one_call
from stratlib.cascade import StratifiedClassifier
from stratlib.cascade.level import named_levels
from stratlib.cascade.parameters import check_tolerance
from stratlib.cascade.wrappers import final_step
from stratlib.datasets import read_examples, read_vectors
from stratlib.datasets.columns import column_name
from stratlib.study.advice import SCORES, Advice, Judge, advise
from stratlib.study.data import first_few, split
from stratlib.study.kinds import Rows, Space
from stratlib.study.levels import BASELINES, MANY_CLASSES, Builder, Encoders
from stratlib.study.result import SAVED, Study

type Levels = Mapping[str, BaseEstimator] | Sequence[BaseEstimator | tuple[str, BaseEstimator]]

CHARACTERS_TIMED = 25_000


def run_study(
    examples: pd.DataFrame,
    test: pd.DataFrame | None = None,
    *,
    levels: Levels | None = None,
    group: str | None = None,
    encoder: Encoders = "auto",
    language: str = "en",
    vectors: Space | str | Path = None,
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
    if len(unknown := tested.label[~tested.label.isin(train.label)]):
        names = first_few(list(map(repr, unknown.unique().tolist())))
        notes.append(f"Test rows of classes that training lacks ({names}): {len(unknown):,}.")
    builder = Builder(task, train, tested, scoring, language, tolerance, seed, notes)
    if isinstance(vectors, str | Path):
        vectors = read_vectors(vectors, limit=200_000)
    settings = {"scoring": builder.scoring, "tolerance": tolerance, "quick": quick, "seed": seed}
    settings |= {"language": language, "group": group, "own_levels": levels is not None}
    settings |= {"label": examples.attrs.get("columns", {}).get("label", "label")}

    with one_call(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MANY_CLASSES)
        encoders = builder.encoders(encoder)
        with builder.baselines(encoders) as baselines:
            if levels is None:
                parser = parser or ("spacy" if language == "en" else "stanza")
                parsing = {"parser": parser, "language": language, "model": parser_model}
                levels = builder.levels(encoders, vectors, trees, parsing, quick)
            model, advice, alone = _choose(_by_name(levels), builder)
        if not settings["own_levels"]:
            _shrink(model)
        models, X = {SAVED: model, **alone.model, **baselines}, task.inputs(tested)
        answers = {name: own.predict(X) for name, own in models.items()}
        trace = model.trace(X)

    lengths = np.cumsum([len(text) for text in task.plain(X)])
    timed = X.iloc[: 1 + np.searchsorted(lengths, CHARACTERS_TIMED // (10 if quick else 1))]
    settings |= {"encoders": {name: str(encoder.model) for name, encoder in encoders.items()}}
    settings |= {"folds": len(builder.folds), "timed": len(timed)}
    scores = _scores(answers, tested, builder.scoring).assign(folds=alone.folds)
    first, *later = model.plan_.used()
    on_folds = model.frontier_.score[model.point_] if later else alone.folds.iloc[first]
    scores.loc[SAVED, "folds"] = on_folds
    scores["trained_on"] = alone.trained_on.reindex(scores.index, fill_value=len(train))
    scores["ms"] = [milliseconds(own.predict, timed) for own in models.values()]
    rows = {"text": task.shown(X), "label": tested.label.array, "group": tested.unit.array}
    rows |= {"level": trace.level_name.array, "confidence": trace.probability.array}
    rows |= {"seen": tested.seen.array}
    tables = pd.DataFrame(rows, X.index), pd.DataFrame(answers, X.index)
    sizes = pd.Series(builder.y).value_counts()
    return Study(model, advice, notes, scores, *tables, sizes, baselines, settings)


def study_files(
    file: str | Path,
    test_file: str | Path | None = None,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Path | None = None,
    test_label: str | Path | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    sheet: str | None = None,
    group: str | None = None,
    **options: Any,
) -> Study:
    """`run_study` on one or two files, as the `study` command does.

    Parameters
    ----------
    file, test_file : str or Path
        The examples and, if wished, a test set.
    text, label, encoding, format, sheet
        How to read both, as in `stratlib.read_examples`.
    test_label : str or Path, optional
        The test set's column or file of labels, if it is not `label`.
    group, **options
        As in `run_study`.

    Examples
    --------
    >>> study_files("reviews.csv", label="stars").save("study")  # doctest: +SKIP
    """
    notes = []

    def read(path: Path, label: str | Path | None) -> pd.DataFrame:
        options = text or None, label or None, encoding, format or None
        frame = read_examples(path, *options, sheet=sheet or None, places=True)
        for reason, count in frame.attrs["dropped"].items():
            notes.append(f"Rows left out of {path.name} ({reason}): {count:,}.")
        frame.attrs["name"] = path.name
        return frame

    examples = read(Path(file), label)
    if test_file and not test_label and isinstance(examples.attrs["columns"].get("label"), Path):
        raise ValueError(f"{label} labels {file}: name the test set's labels with --test-label")
    test = read(Path(test_file), test_label or label) if test_file else None
    study = run_study(examples, test, group=column_name(group) if group else None, **options)
    study.notes += notes
    reading = [("--text", name) for name in ([text] if isinstance(text, str) else text or [])]
    reading += [("--encoding", encoding)] if encoding != "utf-8" else []
    study.settings["reading"] = [word for option in reading if option[1] for word in option]
    study.settings |= {"file": Path(file).name, "test_file": Path(test_file or "").name}
    return study


def milliseconds(predict: Callable, X: Rows) -> float:
    """The time for an example of a batch, after a warm-up."""
    predict(X.iloc[:5])
    start = perf_counter()
    predict(X)
    return 1000 * (perf_counter() - start) / len(X)


def _by_name(levels: Levels) -> dict[str, BaseEstimator]:
    listed = named_levels(list(levels.items() if isinstance(levels, Mapping) else levels))
    named = {level.name: level.estimator for level in listed}
    if len(named.keys() - {SAVED, *BASELINES}) < len(listed):
        raise ValueError(f"each level needs a name of its own; got {list(named)}")
    return named


def _choose(
    levels: dict[str, BaseEstimator], builder: Builder
) -> tuple[StratifiedClassifier, Advice, pd.DataFrame]:
    """The advised model, the advice, and each level alone as the search left it."""
    names, train = list(levels), builder.train
    scoring, tolerance = builder.scoring, builder.tolerance

    def cascade_up_to(last: str) -> StratifiedClassifier:
        used = list(levels.items())[: names.index(last) + 1]
        cascade = StratifiedClassifier(used, train_on="all", tolerance=tolerance, scoring=scoring)
        cascade.set_params(cv=builder.folds, random_state=builder.seed)
        cascade.fit(builder.X, builder.y, groups=train.unit)
        return cascade.set_params(cv=len(builder.folds))  # these folds would suit no other rows

    model = cascade_up_to(names[-1])
    held_out = {name: model.held_out_[name].to_numpy() for name in names}
    validated = train.iloc[model.held_out_.index]
    judge = Judge(validated.label, validated.unit, scoring)
    advice = advise(held_out, judge, tolerance)
    alone = pd.DataFrame({"folds": [judge.score(own).score for own in held_out.values()]}, names)
    trained = [model.versions_[number, 1.0][0] for number in range(len(names))]
    alone["model"] = np.fromiter((level.model for level in trained), object)
    alone["trained_on"] = [len(level.rows or train) for level in trained]
    # A cascade is held to its last level, so that has to be the best.
    last = names[0] if advice.verdict in ("cheap level", "no signal") else advice.best
    return model if last == names[-1] else cascade_up_to(last), advice, alone


def _shrink(model: StratifiedClassifier) -> None:
    """Single precision halves the weights, which are most of a file with many classes."""
    for (trained,) in model.versions_.values():
        if isinstance(svm := final_step(trained.model), LinearSVC):
            svm.coef_ = svm.coef_.astype(np.float32)


def _scores(answers: dict[str, np.ndarray], test: pd.DataFrame, scoring: str) -> pd.DataFrame:
    judge, unseen = Judge(test.label, test.unit, scoring), ~test.seen.to_numpy()
    rows = [[*judge.score(own), *judge.gain(answers[SAVED], own)] for own in answers.values()]
    columns = ["score", "low", "high", "lead", "lead_low", "lead_high"]
    scores = pd.DataFrame(rows, pd.Index(answers, name="model"), columns)
    scores.loc[SAVED, ["lead_low", "lead_high"]] = 0.0
    if unseen.any() and not unseen.all():
        judge = Judge(test.label[unseen], test.unit[unseen], scoring)
        intervals = [judge.score(own[unseen]) for own in answers.values()]
        scores[["unseen", "unseen_low", "unseen_high"]] = intervals
    return scores
