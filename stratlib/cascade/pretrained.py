"""A level that learnt elsewhere, and whose every answer may cost money."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import batched
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from stratlib._support.costs import spend
from stratlib._support.identity import fingerprints
from stratlib._support.inputs import as_examples, check_number, take
from stratlib._support.parallel import progress
from stratlib._support.score_matrix import log_odds, winners
from stratlib._support.types import Classifier, Examples, Indexable, Labels
from stratlib.cascade.wrappers import raw_scores


@dataclass
class _Ledger:
    """What one model has answered, by each example's fingerprint."""

    model: object
    store: str | Path | None
    answers: dict[bytes, Any] = field(default_factory=dict)

    def read_store(self) -> Self:
        if self.store is not None:
            with open(self.store, "a+", encoding="utf-8") as file:  # fails before anything is paid
                file.seek(0)
                lines = file.read().split("\n")
            for line in lines:
                if line.endswith("}"):  # a crash may have cut it short
                    entry = json.loads(line)
                    self.answers[bytes.fromhex(entry["example"])] = entry["answer"]
        return self

    def add(self, key: bytes, answer: object) -> None:
        self.answers[key] = answer
        if self.store is not None:
            with open(self.store, "a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"example": key.hex(), "answer": answer}))


class Pretrained(ClassifierMixin, BaseEstimator):
    """A level that is never fitted, and is asked once about each distinct example.

    Its answers are kept in memory, and shared with its clones. So after a failure, or with other
    settings, a new fit asks only about what is still unknown.

    Parameters
    ----------
    model : fitted classifier or callable
        A function takes a list of examples (or rows of the DataFrame or matrix that the cascade
        was given). It returns or yields, for each, a label or a row with a score for each class.
        A row that is not negative and sums to 1 holds probabilities. Labels alone say nothing of
        confidence, so they suit only the last level.
    classes : array-like, optional
        The labels in the order of a function's scores.
    cost : float, optional
        The seconds that one answer takes, or is worth to you. By default it is taken to cost a
        thousand times the level before.
    batch_size : int, default=32
        The examples in one call of a function. If the call fails, only its answers are lost, and
        not even those that it has yielded.
    store : str or Path, optional
        A file that receives each answer as it comes, and from which a later process reads them.
        Use one file for each model and prompt.

    Attributes
    ----------
    calls_ : int
        The examples that the model has answered. `count_costs` has them as `pretrained_calls`.

    Examples
    --------
    >>> expert = Pretrained(lambda texts: ["long" if len(t) > 3 else "short" for t in texts])
    >>> expert.predict(["a", "hello", "a"]).tolist(), expert.calls_
    (['short', 'long', 'short'], 2)
    """

    def __init__(
        self,
        model: Classifier | Callable[[Any], Iterable],
        classes: Labels | None = None,
        cost: float | None = None,
        *,
        batch_size: int = 32,
        store: str | Path | None = None,
    ) -> None:
        self.model = model
        self.classes = classes
        self.cost = cost
        self.batch_size = batch_size
        self.store = store

    def _own_ledger(self) -> _Ledger:
        ledger = getattr(self, "_ledger", None)
        if ledger is None or ledger.model is not self.model or ledger.store != self.store:
            self._ledger: _Ledger = _Ledger(self.model, self.store).read_store()
        return self._ledger

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(**self.get_params(deep=False))
        twin._ledger = self._own_ledger()
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def calls_(self) -> int:
        return len(self._own_ledger().answers)

    def known_classes(self) -> np.ndarray | None:
        """The model's labels, in the order of its scores, if it or `classes` tells them."""
        own = getattr(self.model, "classes_", self.classes)
        if own is not None and self.classes is not None and list(own) != list(self.classes):
            raise ValueError(f"classes={list(self.classes)}, but the model's are {list(own)}")
        return None if own is None else np.asarray(own)

    def fit(self, X: Examples, y: Labels | None = None) -> Self:
        """Do nothing."""
        return self

    def predict(self, X: Examples) -> np.ndarray:
        """The model's label for each example."""
        answers = self._ask(as_examples(X))
        return answers if answers.ndim == 1 else self._score_labels(answers)[winners(answers)]

    def scores(
        self, X: Indexable, classes: np.ndarray, is_last: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and the label of each column. A bare label scores 1, and the other classes -1."""
        answers = self._ask(X)
        if answers.ndim > 1:
            return answers, self._score_labels(answers)
        if not is_last:
            raise ValueError("a Pretrained that gives labels and no scores must be the last level")
        labels = np.array(list(dict.fromkeys([*classes.tolist(), *answers.tolist()])), object)
        return np.where(answers.astype(object)[:, None] == labels, 1.0, -1.0), labels

    def _score_labels(self, scores: np.ndarray) -> np.ndarray:
        labels = self.known_classes()
        if labels is None or len(labels) != scores.shape[1]:
            raise ValueError(
                f"the model gives {scores.shape[1]} scores an example: "
                f"Pretrained needs classes= with as many labels, in their order"
            )
        return labels

    def _ask(self, X: Indexable) -> np.ndarray:
        check_number("batch_size", self.batch_size, kind=Integral)
        if self.cost is not None:
            check_number("cost", self.cost)
            spend(work=1e6 * self.cost * X.shape[0])
        ledger, keys = self._own_ledger(), fingerprints(X)
        unknown = {key: row for row, key in enumerate(keys) if key not in ledger.answers}
        size = 4096 if hasattr(self.model, "predict") else self.batch_size
        for rows in progress(list(batched(unknown.values(), size)), "pretrained model"):
            replies = self._call(take(X, np.array(rows)))
            if hasattr(replies, "__len__") and len(replies) != len(rows):
                raise ValueError(f"the model gave {len(replies)} answers for {len(rows)} examples")
            for row, reply in zip(rows, replies, strict=True):
                spend(pretrained_calls=1)
                ledger.add(keys[row], _checked(reply))
        return np.array([ledger.answers[key] for key in keys])

    def _call(self, X: Indexable) -> Any:
        model: Any = self.model
        if hasattr(model, "decision_function") or hasattr(model, "predict_proba"):
            scores = raw_scores(model, X)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        if hasattr(model, "predict"):
            return model.predict(X)
        replies = model(X.tolist() if isinstance(X, np.ndarray) and X.ndim == 1 else X)
        return replies.to_numpy() if isinstance(replies, pd.DataFrame) else replies


def _checked(reply: Any) -> Any:
    """One answer as a label, or as a row of margins or log-odds."""
    answer = np.asarray(reply)
    if answer.ndim == 1 and answer.dtype.kind in "iuf" and not np.isnan(answer).any():
        is_probability = (answer >= 0).all() and abs(answer.sum() - 1) < 1e-3
        return (log_odds(answer) if is_probability else answer.astype(float)).tolist()
    if answer.ndim == 0 and (answer.dtype.kind in "Ubiu" or _is_whole(answer)):
        return answer.item()
    raise ValueError(
        f"the model answered {reply!r:.80}. An answer is a label, or a row with a score for each "
        "class; for a lone probability p, give [1 - p, p]"
    )


def _is_whole(number: np.ndarray) -> bool:
    return number.dtype.kind == "f" and float(number).is_integer()
