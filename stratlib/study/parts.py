"""Looking inside a model."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator

from stratlib.cascade.level import Trained


def parts_of(value: object) -> Iterator[BaseEstimator]:
    """Every estimator, kernel and transformer in a model, fitted or not."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)
    elif isinstance(value, dict):
        yield from parts_of(list(value.values()))
    elif isinstance(value, Trained):
        yield from parts_of(value.model)
    elif isinstance(value, BaseEstimator):
        yield value
        yield from parts_of(vars(value))
