"""A saved model's answers for a file of any length."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from stratlib.datasets.examples import iter_examples
from stratlib.parallel import progress
from stratlib.report.export import to_csv
from stratlib.storage import load


def predictions(model_file: Path, file: Path, rows: int = 2000, **options: Any) -> Iterator[str]:
    """Pieces of one CSV. Only `rows` examples are in memory at a time."""
    model = load(model_file)
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_file} holds a {type(model).__name__}, which does not predict")
    columns = _columns_read(model)
    pieces = iter_examples(file, label=False, rows=rows, **options)
    for number, examples in enumerate(progress(pieces, f"batches of {rows:,}")):
        if missing := columns - set(examples):
            raise ValueError(f"{file} has no column {min(missing)!r}, which the model reads")
        X = examples if columns else examples.text
        if hasattr(model, "trace"):
            answers = model.trace(X)[["prediction", "level"]]
        else:
            answers = pd.DataFrame({"prediction": model.predict(X), "level": 1}, examples.index)
        yield to_csv(examples[["text"]].join(answers), header=number == 0)


def _columns_read(part: Any) -> set[str]:
    """The columns that a model names through `.on("column")`."""
    if isinstance(part, list | tuple):
        return set().union(*map(_columns_read, part))
    parameters = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    features = parameters.get("features")
    while isinstance(features, tuple):
        features = features[0]
    return {features} if isinstance(features, str) else _columns_read(list(parameters.values()))
