"""A model from its description."""

import inspect
from collections.abc import Mapping
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from stratlib.kernels.prepared import Prepared
from stratlib.storage.listed import FIXED_PARAMETERS, listed_classes, listed_fields
from stratlib.storage.restoring import compare_versions, migrate, restore
from stratlib.text.word_space import as_space
from stratlib.tree import Tree


class Reader:
    """The inverse of `Writer`. `given` holds what that left out, by type and name."""

    def __init__(self, archive: ZipFile, content: dict, given: Mapping[str, Mapping]) -> None:
        self._archive, self._format, self._given = archive, content["format"], given
        self._unread = {entry.filename: entry for entry in archive.infolist()}
        self._estimators: list[tuple[Any, int]] = []  # each with how many it unfolds to
        self._unfolded = 0
        self._spaces = {key: self._space(**space) for key, space in content["spaces"].items()}

    def read(self, value: Any) -> Any:
        match value:
            case list():
                return [self.read(item) if type(item) in (list, dict) else item for item in value]
            case None | bool() | int() | float() | str():
                return value
            case {"type": "tuple", "items": items}:
                return tuple(self.read(items))
            case {"type": "set", "items": items}:
                return frozenset(self.read(items))
            case {"type": "dict", "keys": keys, "values": values}:
                return dict(zip(self.read(keys), self.read(values), strict=True))
            case {"type": "tree", "brackets": brackets}:
                return Tree.parse(brackets)
            case {"type": "prepared", "rows": rows}:
                return Prepared(self.read(rows))
            case {"type": "objects", "shape": shape, "items": items}:
                return np.fromiter(self.read(items), object).reshape(shape)
            case {"type": "array", "number": number, "dtype": str(dtype), "shape": shape}:
                if np.dtype(dtype).kind not in "biufSU":
                    raise ValueError(f"an array has the type {dtype!r}")
                content = self._archive.read(self._unread.pop(f"arrays/{number}"))
                return np.frombuffer(content, dtype).copy().reshape(shape, order=value["order"])
            case {"type": "frame", "parts": parts}:
                return pd.DataFrame(*self.read(parts))
            case {"type": "random_state", "state": state}:
                return _random_state(self.read(state))
            case {"type": "number_type", "name": str(name)}:
                return np.dtype(name).type
            case {"type": "csr_array" | "csr_matrix" as kind, "shape": shape, "parts": parts}:
                return _sparse(kind, shape, *self.read(parts))
            case {"type": "space", "key": key}:
                return self._spaces[key]
            case {"type": "left_out" | "gate" as kind, "name": name}:
                return self._given[kind][name]
            case {"type": "same", "as": number}:
                estimator, size = self._estimators[number]
                self._unfolded += size
                if self._unfolded > 100 * len(self._estimators) + 10_000:
                    raise ValueError("its parts repeat each other beyond reason")
                return estimator
            case {"type": "estimator", "class": name} if name in listed_classes():
                return self._estimator(listed_classes()[name], value)
        raise ValueError(f"it holds an unknown kind of part, {value.get('class', value['type'])!r}")

    def _space(self, words: list[str], vectors: dict) -> Any:
        matrix = self.read(vectors)
        if matrix.ndim != 2 or len(matrix) != len(words) or matrix.dtype.kind != "f":
            raise ValueError("its words and their vectors do not match")
        return as_space(words, matrix)

    def _estimator(self, kind: type, description: dict) -> Any:
        before, self._unfolded = self._unfolded, self._unfolded + 1
        parameters = {name: self.read(value) for name, value in description["parameters"].items()}
        fields = {name: self.read(value) for name, value in description["state"].items()}
        migrate(self._format, kind.__name__, parameters, fields)
        # A release of scikit-learn may drop a parameter or a field; what was learnt stays valid.
        accepted, parameters = inspect.signature(kind).parameters, parameters | FIXED_PARAMETERS
        estimator = kind(**{name: parameters[name] for name in parameters.keys() & accepted})
        for name in listed_fields()[kind]:
            if name in fields:
                setattr(estimator, name, fields[name])
        restore(estimator)
        if "version" in description:
            compare_versions(estimator, description["version"])
        self._estimators.append((estimator, self._unfolded - before))
        return estimator


def _sparse(kind: str, shape: list, data: np.ndarray, columns: np.ndarray, ends: np.ndarray) -> Any:
    matrix = getattr(sparse, kind)((data, columns, ends), tuple(shape))
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():  # which SciPy skips when the last row ends at 0
        raise ValueError("the rows of a sparse matrix are out of order")
    return matrix


def _random_state(state: tuple) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]) == 624:
        raise ValueError("the state of a random generator is out of range")
    random = np.random.RandomState(0)
    random.set_state(state)
    return random
