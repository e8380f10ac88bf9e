"""A saved model's answers for a file of any length."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from stratlib._support.parallel import progress
from stratlib._support.source import Source
from stratlib.cascade.level import Trained
from stratlib.datasets.columns import Request
from stratlib.datasets.examples import pieces_of
from stratlib.kernels import PairKernel
from stratlib.report.export import to_csv
from stratlib.storage import load
from stratlib.text import MentionText, MentionTrees, PairDistance, PairOverlap, PairText, PairTrees

_PAIR_READERS = (PairDistance, PairKernel, PairOverlap, PairText, PairTrees)


def predictions(
    model_file: Path,
    file: Path,
    exact: bool = False,
    rows: int = 2000,
    text: Sequence[str] = (),
    encoding: str = "utf-8",
    format: str | None = None,
    sheet: str | None = None,
    pretrained: Sequence[str] = (),
) -> Iterator[str]:
    """Pieces of one CSV or, if `exact`, of JSON lines. About `rows` rows are held at a time."""
    model = _load(model_file, pretrained)
    parts, header = list(_parts_of(model)), None
    source, request = Source(file, encoding), Request(text, False, sheet, rows)
    request.keeps_types = True
    for examples, cells in progress(pieces_of(source, request, format), "batches"):
        examples.index = examples.index.map(source.name_place)
        answers = _answers(model, _inputs(parts, examples, file), file)
        while not set(cells).isdisjoint(answers.columns):
            answers = answers.add_prefix("model_")
        cells = cells if exact else cells.map(_as_text)
        table = pd.concat([cells.reset_index(drop=True), answers], axis=1)
        if exact:
            # Several columns may have no name, and each needs a key.
            keys = [source.spellings.get(name) or name.strip() for name in table]
            yield "".join(_json_line(keys, row) for row in table.astype(object).to_numpy())
            continue
        is_first, header = header is None, table.columns if header is None else header
        if (late := table.columns.difference(header)).size:
            raise ValueError(
                f"{file} has a field {late[0]!r} that its first {rows:,} rows lack, so a CSV has "
                "no column for it: use --out FILE.jsonl"
            )
        yield to_csv(table.reindex(columns=header).rename(columns=source.spellings), is_first)


def _load(model_file: Path, pretrained: Sequence[str]) -> Any:
    """The model, with a `transformers` pipeline for each NAME or LEVEL=NAME in `pretrained`."""
    given = {}
    for level, _, name in (option.rpartition("=") for option in pretrained):
        from transformers import pipeline

        given[level] = pipeline("text-classification", name)
    try:
        model = load(model_file, given[""] if list(given) == [""] else given)
    except ValueError as error:
        cause, in_python, _ = str(error).partition(": use load(")
        advice = (
            ". Name a Hugging Face text classifier with --pretrained NAME, or several with "
            "--pretrained LEVEL=NAME. A function of your own needs stratlib.load, in Python"
        )
        raise ValueError(cause + advice if in_python else cause) from None
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_file} holds a {type(model).__name__}, which does not predict")
    return model


def _parts_of(value: object) -> Iterator[BaseEstimator]:
    """Every estimator, kernel and transformer in a model, fitted or not."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts_of(item)
    elif isinstance(value, Trained):
        yield from _parts_of(value.model)
    elif isinstance(value, BaseEstimator):
        yield value
        yield from _parts_of(vars(value))


def _inputs(
    parts: list[BaseEstimator], examples: pd.DataFrame, file: Path
) -> pd.DataFrame | pd.Series:
    """The columns that the model reads."""
    takes_pairs = any(isinstance(part, _PAIR_READERS) for part in parts)
    if takes_pairs and "text_a" not in examples:
        raise ValueError(f"the model takes pairs: name both columns of {file}, --text A --text B")
    if "text_a" in examples and not takes_pairs:
        raise ValueError(f"the model takes single texts: name one column of {file} with --text")
    takes_marks = any(isinstance(part, MentionText | MentionTrees) for part in parts)
    return (
        examples if takes_pairs or takes_marks or any(map(_names_column, parts)) else examples.text
    )


def _names_column(part: BaseEstimator) -> bool:
    """Whether a part was made with `.on("column")`."""
    features = getattr(part, "features", None)
    while isinstance(features, tuple):
        features = features[0]
    return isinstance(features, str)


def _answers(model: Any, X: pd.DataFrame | pd.Series, file: Path) -> pd.DataFrame:
    try:
        if hasattr(model, "trace"):
            trace = model.trace(X).reset_index(drop=True)
            answers = trace.reindex(columns=["prediction", "level", "probability"])
        else:
            answers = pd.DataFrame({"prediction": model.predict(X).tolist(), "level": 1})
            sure = hasattr(model, "predict_proba")
            answers["probability"] = model.predict_proba(X).max(axis=1) if sure else np.nan
    except ValueError as error:
        # The library's row numbers mean nothing to the user, so halve until one row is left.
        if len(X) == 1:
            cause = str(error).removeprefix("row 0 of the texts: ").replace("row 0", "the row")
            raise ValueError(f"{file}, {X.index[0]}: {cause}") from error
        _answers(model, X.iloc[: len(X) // 2], file)
        _answers(model, X.iloc[len(X) // 2 :], file)
        raise
    return answers.rename(columns={"probability": "confidence"}).round({"confidence": 4})


def _as_text(cell: object) -> str:
    """Numbers keep every digit. Half an emoji, which only JSON holds, becomes a question mark."""
    return "" if _is_missing(cell) else str(cell).encode(errors="replace").decode()


def _json_line(keys: list[str], row: np.ndarray) -> str:
    cells = (None if _is_missing(cell) else cell for cell in row)  # JSON has no NaN
    return json.dumps(dict(zip(keys, cells, strict=True)), ensure_ascii=False, default=str) + "\n"


def _is_missing(cell: object) -> bool:
    return pd.isna(cell) is True  # of a list, it is an array
