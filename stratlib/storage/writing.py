"""A model as JSON values and a list of arrays."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stratlib._support.files import content_key
from stratlib.cascade import Pretrained, StratifiedClassifier
from stratlib.cascade.level import named_levels
from stratlib.kernels.prepared import Prepared
from stratlib.storage.listed import FIXED_PARAMETERS, fields_of, listed_classes, parameters_of
from stratlib.tree import Tree

_PLAIN = (type(None), bool, int, float, str)


class Writer:
    """Plain values and lists stand for themselves; anything else is `{"type": ..., ...}`."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.spaces: dict[str, dict] = {}
        self._left_out: dict[int, dict] = {}  # the type and name of what `load` must be given
        self._level_names: dict[int, str] = {}
        self._space_keys: dict[int, str] = {}
        self._estimators: dict[int, int] = {}

    def write(self, value: Any, place: str) -> Any:
        """`place` says where in the model the value is, for the message that refuses it."""
        match value:
            case _ if type(value) in _PLAIN:
                return value
            case _ if id(value) in self._left_out:
                return self._left_out[id(value)]
            case np.bool_() | np.integer() | np.floating() | np.str_():
                return value.item()
            case Path():
                return str(value)
            case list():
                return self._items(value, place)
            case tuple() | set() | frozenset() | range():
                ordered = sorted(value) if isinstance(value, set | frozenset) else value
                kind = "set" if ordered is not value else "tuple"
                return {"type": kind, "items": self._items(ordered, place)}
            case dict():
                keys, values = self._items(value, place), self._items(value.values(), place)
                return {"type": "dict", "keys": keys, "values": values}
            case Tree():
                return {"type": "tree", "brackets": str(value)}
            case Prepared():
                return {"type": "prepared", "rows": self.write(value.rows, place)}
            case np.ndarray() if value.dtype == object:
                items = self._items(value.flat, place)
                return {"type": "objects", "shape": value.shape, "items": items}
            case np.ndarray() if value.dtype.kind in "biufSU":
                return self._array(value)
            case pd.Series() | pd.Index():
                return self.write(value.to_numpy(), place)
            case pd.DataFrame():
                columns = {name: column.to_numpy() for name, column in value.items()}
                return {"type": "frame", "parts": self._items([columns, list(value.index)], place)}
            case np.random.RandomState():
                return {"type": "random_state", "state": self.write(value.get_state(), place)}
            case type() if issubclass(value, np.number):
                return {"type": "number_type", "name": np.dtype(value).name}
            case _ if sparse.issparse(value):
                rows = (sparse.csr_matrix if sparse.isspmatrix(value) else sparse.csr_array)(value)
                parts = self._items([rows.data, rows.indices, rows.indptr], place)
                return {"type": type(rows).__name__, "shape": rows.shape, "parts": parts}
            case _ if hasattr(value, "index_to_key") and not hasattr(value, "vectors_ngrams"):
                return self._space(value)
            case _ if listed_classes().get(type(value).__name__) is type(value):
                return self._estimator(value, place)
        name = getattr(value, "__name__", type(value).__name__)
        raise TypeError(
            f"cannot save {name}, at {place}. A model file holds plain data and these classes: "
            + ", ".join(sorted(name for name in listed_classes() if not name.startswith("_")))
            + ". Any other fitted classifier can be a level as Pretrained(classifier)"
        )

    def _items(self, items: Iterable, place: str) -> list:
        return [
            item if type(item) in _PLAIN else self.write(item, f"{place}[{position}]")
            for position, item in enumerate(items)
        ]

    def _array(self, array: np.ndarray) -> dict:
        # The order in memory is kept, since it decides how sums are rounded.
        transposed = array.flags.f_contiguous and not array.flags.c_contiguous
        self.arrays.append(array.T if transposed else array)
        layout = {"dtype": array.dtype.str, "shape": array.shape, "order": "CF"[transposed]}
        return {"type": "array", "number": len(self.arrays) - 1, **layout}

    def _space(self, space: Any) -> dict:
        if id(space) not in self._space_keys:
            words, vectors = list(space.index_to_key), np.ascontiguousarray(space.vectors)
            key = content_key(words, hashlib.sha256(vectors.data).hexdigest())
            if key not in self.spaces:
                self.spaces[key] = {"words": words, "vectors": self._array(vectors)}
            self._space_keys[id(space)] = key
        return {"type": "space", "key": self._space_keys[id(space)]}

    def _estimator(self, estimator: Any, place: str) -> dict:
        if id(estimator) in self._estimators:
            return {"type": "same", "as": self._estimators[id(estimator)]}
        parameters = parameters_of(estimator)
        if isinstance(estimator, StratifiedClassifier):
            levels = named_levels(estimator.levels)
            self._level_names |= {id(level.estimator): level.name for level in levels}
            for gate in filter(callable, [estimator.gate, getattr(estimator, "gate_", None)]):
                self._leave_out(gate, "gate", getattr(gate, "__name__", "gate"), place)
        if isinstance(estimator, Pretrained):
            parameters["store"] = None
            self._leave_out_code(estimator, place)
        for name, value in FIXED_PARAMETERS.items():
            if parameters.get(name, value) != value:
                raise TypeError(f"cannot save {place} unless its {name} is {value!r}")
        description: dict[str, Any] = {"type": "estimator", "class": type(estimator).__name__}
        for part, values in [("parameters", parameters), ("state", fields_of(estimator))]:
            description[part] = {n: self.write(v, f"{place}.{n}") for n, v in values.items()}
        if hasattr(type(estimator), "version"):
            description["version"] = estimator.version()
        self._estimators[id(estimator)] = len(self._estimators)
        return description

    def _leave_out_code(self, level: Pretrained, place: str) -> None:
        try:
            Writer().write(level.model, place)
        except TypeError:
            name = self._level_names.get(id(level), "model")
            self._leave_out(level.model, "left_out", name, place)

    def _leave_out(self, code: object, kind: str, name: str, place: str) -> None:
        name = place if name in self.names_left_out(kind) else name
        self._left_out.setdefault(id(code), {"type": kind, "name": name})

    def names_left_out(self, kind: str) -> list[str]:
        """The names of the gates ("gate"), or of the models of `Pretrained` ("left_out")."""
        return [part["name"] for part in self._left_out.values() if part["type"] == kind]
