"""A saved model's answers for a file of any length."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from stratlib._support.parallel import progress
from stratlib.datasets.examples import iter_with_cells
from stratlib.kernels import PairKernel
from stratlib.report.export import to_csv
from stratlib.storage import load
from stratlib.study.parts import parts_of
from stratlib.text import MentionText, MentionTrees, PairDistance, PairOverlap, PairText, PairTrees

_PAIR_READERS = (PairDistance, PairKernel, PairOverlap, PairText, PairTrees)


def predictions(
    model_file: Path, file: Path, exact: bool = False, rows: int = 2000, **reading: Any
) -> Iterator[str]:
    """Pieces of one CSV or, if `exact`, of JSON lines. Only `rows` rows are held at a time."""
    model = load(model_file)
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_file} holds a {type(model).__name__}, which does not predict")
    parts, header = list(parts_of(model)), None
    for examples, cells in progress(iter_with_cells(file, rows=rows, **reading), "batches"):
        answers = _answers(model, _inputs(parts, examples, file), file)
        if "text" in examples and not reading.get("text") and not _holds_text(cells, examples):
            cells = cells.assign(text=examples.text)
        if not exact:
            cells = cells.map(_as_text)
        taken = {str(name).casefold() for name in cells}
        while not taken.isdisjoint(answers.columns):
            answers = answers.add_prefix("model_")
        table = pd.concat([cells.reset_index(drop=True), answers], axis=1)
        if exact:
            yield "".join(map(_json_line, table.astype(object).to_dict("records")))
            continue
        if header is not None and (late := table.columns.difference(header)).size:
            raise ValueError(
                f"{file} has a field {late[0]!r} that its first {rows:,} rows lack, so a CSV has "
                "no column for it: use --out FILE.jsonl"
            )
        yield to_csv(table if header is None else table.reindex(columns=header), header is None)
        header = table.columns if header is None else header


def _holds_text(cells: pd.DataFrame, examples: pd.DataFrame) -> bool:
    """A file of bare trees has no text of its own, and the reader supplies the leaves."""
    return bool(cells.map(lambda cell: isinstance(cell, str)).any(axis=None)) or examples.empty


def _inputs(
    parts: list[BaseEstimator], examples: pd.DataFrame, file: Path
) -> pd.DataFrame | pd.Series:
    """The columns that the model reads."""
    takes_pairs = any(isinstance(part, _PAIR_READERS) for part in parts)
    if takes_pairs and "text_a" not in examples:
        raise ValueError(f"the model takes pairs: name both columns of {file}, --text A --text B")
    if "text_a" in examples and not takes_pairs:
        raise ValueError(f"the model takes single texts: name one column of {file} with --text")
    if takes_pairs or any(isinstance(part, MentionText | MentionTrees) for part in parts):
        return examples
    named = {_column_read(part) for part in parts} - {""}
    for name in sorted(named):
        if name.casefold() not in {str(column).casefold() for column in examples}:
            raise ValueError(f"{file} has no column {name!r}, which the model reads")
    return examples if named else examples.text


def _column_read(part: BaseEstimator) -> str:
    """The column that a part names through `.on("column")`, if any."""
    features = getattr(part, "features", None)
    while isinstance(features, tuple):
        features = features[0]
    return features if isinstance(features, str) else ""


def _answers(model: Any, X: pd.DataFrame | pd.Series, file: Path) -> pd.DataFrame:
    try:
        if hasattr(model, "trace"):
            trace = model.trace(X).reset_index(drop=True)
            answers = trace.reindex(columns=["prediction", "level", "probability"])
        else:
            answers = pd.DataFrame({"prediction": _each(model.predict(X)), "level": 1})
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


def _each(predicted: np.ndarray) -> np.ndarray | list:
    """One value for each row: a list of them, if a model gives several labels."""
    return predicted if predicted.ndim == 1 else predicted.tolist()


def _as_text(cell: object) -> str:
    """Numbers keep every digit. Half an emoji, which only JSON holds, becomes a question mark."""
    missing = cell is None or cell != cell
    return "" if missing else str(cell).encode(errors="replace").decode()


def _json_line(row: dict) -> str:
    # JSON has no NaN, which is the one value unequal to itself.
    present = {name: None if value != value else value for name, value in row.items()}
    return json.dumps(present, ensure_ascii=False, default=str) + "\n"
