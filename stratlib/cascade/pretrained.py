"""A level that learnt elsewhere, and whose every answer may cost money."""

import json
import warnings
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Mapping, Set
from enum import Enum
from functools import cache
from itertools import batched
from math import isnan
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from stratlib._support.costs import spend
from stratlib._support.identity import fingerprints, text_fingerprint, type_names
from stratlib._support.inputs import as_examples, check_number, take
from stratlib._support.memory import memo
from stratlib._support.parallel import progress
from stratlib._support.score_matrix import log_odds
from stratlib._support.types import Classifier, Examples, Indexable, Labels
from stratlib.cascade.wrappers import final_step, raw_scores

# Scores by the name of each class. The key None has the score of any class that is not named.
type Answer = dict[Any, float]


class _Margins(dict):
    """Scores that are known to be no probabilities."""


class _Ledger:
    """What one model has answered, by each example's fingerprint."""

    def __init__(self, model: object, fit: object, store: Any, classes: np.ndarray | None) -> None:
        self.model, self.fit, self.store = model, fit, store
        self.answers: dict[bytes, Answer] = {}
        self.names: Answer = {}  # of the classes, as the model spelt them
        self.votes = 0  # the rows that look like probabilities, less those that do not
        if store is not None:
            with open(store, "a+", encoding="utf-8") as file:  # fails before anything is paid
                file.seek(0)
                lines = [line for line in file if line.rstrip().endswith("}")]  # else cut short
            for entry in map(json.loads, lines):
                own = dict(entry.get("scores", ())) or _Margins(_read(entry["answer"], classes))
                self.add(bytes.fromhex(entry["example"]), own)
        self.calls = len(self.answers)

    def add(self, key: bytes, answer: Answer) -> None:
        self.answers[key] = answer
        self.names |= answer
        self.votes += _vote(answer)

    def keep(self, batch: dict[bytes, Answer]) -> None:
        if self.votes + sum(map(_vote, batch.values())) > 0:
            for answer in (own for own in batch.values() if not 0 <= max(own.values()) < 1.01):
                raise ValueError(f"the model gives probabilities, but also {answer!r:.80}")
        if self.store is not None:
            with open(self.store, "a", encoding="utf-8") as file:
                for key, own in batch.items():
                    entry = (
                        {"answer": next(iter(own))}
                        if _is_label(own)
                        else {"scores": [*own.items()]}
                    )
                    file.write("\n" + json.dumps({"example": key.hex(), **entry}))
        for key, answer in batch.items():
            self.add(key, answer)


class Pretrained(ClassifierMixin, BaseEstimator):
    """A level that is never fitted, and is asked once about each distinct example.

    Its answers are kept in memory, and shared with its clones, so a second fit asks only about
    what is still unknown. A scikit-learn classifier is taken to be cheap, and is asked afresh,
    unless it has a `cost` or a `store`.

    Parameters
    ----------
    model : function, fitted classifier, `transformers` pipeline, or any object with `predict`
        It takes a list of examples (or rows of the DataFrame or matrix that the cascade was given)
        and returns or yields one reply for each, in order. A reply is a label, whose case, spacing
        and final stop do not matter; or scores, by name or in the order of `classes`. Labels say
        nothing of confidence, so they suit only the last level. Scores are probabilities if most
        of the model's rows sum to 1. None, NaN or an unknown label is no answer: it is not kept,
        and the level before answers. Anything else is an error, and none of its batch is kept.
    classes : array-like, optional
        The labels that the model may give. By default they are its `classes_`, or the cascade's.
    cost : float, optional
        The seconds that one answer takes, or is worth to you. By default it is taken to cost a
        thousand times the level before.
    batch_size : int, default=32
        The examples in one call. If a call fails, only its answers are lost.
    store : str or Path, optional
        A file that receives each batch of answers, and from which a later process reads them.
        Use one file for each model and prompt.

    Attributes
    ----------
    calls_ : int
        The examples that the model has replied to. `count_costs` has them as `pretrained_calls`.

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
        fit = getattr(final_step(self.model), "__dict__", {}).get("classes_")  # new at each fit
        old: Any = getattr(self, "_ledger", None)
        is_same = old is not None and old.model is self.model and old.store == self.store
        if is_same and old.fit is not fit and old.store is not None and old.answers:
            raise ValueError(f"the model was fitted again: give another store than {old.store}")
        if not is_same or old.fit is not fit:
            self._ledger = _Ledger(self.model, fit, self.store, self.known_classes())
        return self._ledger

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(**self.get_params(deep=False))
        twin._ledger = self._own_ledger()
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def calls_(self) -> int:
        return self._own_ledger().calls

    def known_classes(self) -> np.ndarray | None:
        """The model's labels, if it or `classes` tells them."""
        given = None if self.classes is None else [*map(_value, self.classes)]
        own = [*map(_value, self.model.classes_)] if hasattr(self.model, "classes_") else given
        if own is not None and given is not None and set(own) != set(given):
            raise ValueError(f"classes={given}, but the model's are {own}")
        return None if own is None else np.array(own)

    def fit(self, X: Examples, y: Labels | None = None) -> Self:
        """Do nothing."""
        return self

    def predict(self, X: Examples) -> np.ndarray:
        """The model's label for each example, or None where it gave no answer."""
        return np.array(self.answers(X).tolist())

    def answers(self, X: Examples) -> np.ndarray:
        """As `predict`, but always an array of objects."""
        scores, labels = self.scores(as_examples(X), None, is_last=True)
        scores = np.column_stack([np.full(len(scores), np.nan), scores])
        return np.array([None, *labels], object)[np.fmax(scores, -np.inf).argmax(axis=1)]

    def scores(
        self, X: Indexable, classes: np.ndarray | None, is_last: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Margins or log-odds, NaN for an example with no answer, and the label of each column."""
        check_number("batch_size", self.batch_size, kind=Integral)
        if self.cost is not None:
            check_number("cost", self.cost)
            spend(work=1e6 * self.cost * X.shape[0])
        ledger, size, known = self._own_ledger(), self.batch_size, self.known_classes()
        if isinstance(self.model, BaseEstimator) and self.cost is None and self.store is None:
            ledger, size = _Ledger(self.model, None, None, known), 4096
        known = classes if known is None else known
        answers = self._ask(X, ledger, size, [] if known is None else known.tolist())
        if not is_last and any(map(_is_label, answers)):
            raise ValueError("a Pretrained that gives labels and no scores must be the last level")
        labels = _distinct(ledger.names) if known is None else known.tolist()
        column, scores = _matcher(labels), np.empty((len(answers), len(labels) + 1))
        for row, answer in zip(scores, answers, strict=True):
            row[:] = answer.get(None, np.nan)
            for name, score in answer.items():
                row[column(name)] = score  # the spare last column takes any other name
        if ledger.votes > 0:
            are_raw = [_vote(answer) != 0 for answer in answers]
            scores[are_raw] = log_odds(scores[are_raw])
        return scores[:, :-1], np.array(labels, object)

    def _ask(self, X: Indexable, ledger: _Ledger, size: int, labels: list) -> list[Answer]:
        """Each example's answer, which is empty if there is none."""
        keys, column = fingerprints(X), _matcher(labels) if labels else lambda name: 0
        rows = {key: row for row, key in enumerate(keys)}
        held = ChainMap(ledger.answers, _former(X, rows, ledger)) if self.store else ledger.answers
        found = {key: _usable(held.get(key, {}), column) for key in rows}
        refused = memo(ledger)  # replies that were no answer; the next call asks again
        unknown = [key for key in rows if not found[key] and key not in refused]
        for batch in progress(list(batched(unknown, size)), "pretrained model"):
            replies = self._call(take(X, np.array([rows[key] for key in batch])))
            for key, (reply, answer) in zip(batch, replies, strict=True):
                found[key] = _usable(answer, column)
                if not found[key]:
                    refused[key] = reply
            if not labels:
                _distinct([*ledger.names, *(name for key in batch for name in found[key])])
            ledger.keep({key: found[key] for key in batch if found[key]})
        answers = [found[key] for key in keys]
        if first := next((key for key in unknown if key in refused), None):
            example = X.iloc[rows[first]].tolist() if hasattr(X, "iloc") else X[rows[first]]
            warnings.warn(
                f"The pretrained model named no class for {answers.count({}):,} of {len(keys):,} "
                f"examples. To {example!r:.80} it replied {refused[first]!r:.80}.",
                stacklevel=3,
            )
        return answers

    def _call(self, X: Indexable) -> list[tuple[Any, Answer]]:
        """Each example's reply, and the answer in it."""
        model: Any = self.model
        count, known = X.shape[0], self.known_classes()
        is_scorer = hasattr(model, "decision_function") or hasattr(model, "predict_proba")
        if isinstance(X, np.ndarray) and X.ndim == 1 and not isinstance(model, BaseEstimator):
            X = X.tolist()
        if "transformers.TextClassificationPipeline" in type_names(model.__class__):
            replies = model(X, top_k=None, truncation=True)
        elif is_scorer:
            scores = raw_scores(model, X)
            replies = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            replies = getattr(model, "predict", model)(X)
        if isinstance(replies, pd.DataFrame):
            numbered = [*replies] == [*range(replies.shape[1])]
            unnamed = numbered and known is not None and set(replies) != set(known.tolist())
            replies = replies.to_numpy() if unnamed else replies.to_dict("records")
        if isinstance(replies, str | Mapping | Set) or not isinstance(replies, Iterable):
            raise ValueError(f"the model must give a list of replies, but gave {replies!r:.80}")
        spend(pretrained_calls=count)
        self._own_ledger().calls += count
        if len(replies := list(replies)) != count:
            raise ValueError(f"the model gave {len(replies)} answers for {count} examples")
        kind = _Margins if is_scorer else dict
        return [(reply, kind(_read(reply, known))) for reply in replies]


def _value(label: Any) -> Any:
    label = label.value if isinstance(label, Enum) else label
    return label.tolist() if hasattr(label, "tolist") else label


def _read(reply: Any, classes: np.ndarray | None) -> Answer:
    """The answer in a reply of any form. A label scores 1, and the other classes -1."""
    match reply.to_dict() if isinstance(reply, pd.Series) else _value(reply):
        case str(label):
            return {label: 1, None: -1} if label.strip() else {}
        case int(label) | float(label) if label % 1 == 0:
            return {label: 1, None: -1}
        case missing if pd.isna(missing) is True:
            return {}
        case {"label": _, "score": _}:
            return _read([reply], classes)
        case [{"label": _, "score": _}, *_]:  # a pipeline's best few, and a bound for the others
            best = {_value(part["label"]): float(part["score"]) for part in reply}
            least = min(best.values())
            return best | {None: min(max(1 - sum(best.values()), 0), least - abs(least) / 1000)}
        case Mapping() as scores if all(isinstance(n, float | Real) for n in scores.values()):
            return {_value(name): float(score) for name, score in scores.items()}
        case [_, _, *_] as row if all(isinstance(n, float | Real) for n in row):
            if classes is None or len(classes) != len(row):
                raise ValueError(
                    f"the model gives {len(row)} scores an example: "
                    f"Pretrained needs classes= with as many labels, in their order"
                )
            return dict(zip(classes.tolist(), map(float, row), strict=True))
    raise ValueError(
        f"the model answered {reply!r:.80}. An answer is a label, or a row with a score for each "
        "class; for a lone probability p, give [1 - p, p]"
    )


def _is_label(answer: Answer) -> bool:
    return answer.get(None) == -1


def _usable(answer: Answer, column: Callable[[Any], int]) -> Answer:
    """The answer if it chooses one of the classes, and otherwise an empty one."""
    names = [name for name in answer if name is not None]
    if len(names) > 1 and max(map(column, names)) < 0:
        raise ValueError(f"the model scores {names}, and none of those is among the classes")
    is_whole = names and not any(map(isnan, answer.values()))
    return answer if is_whole and column(max(names, key=answer.__getitem__)) >= 0 else {}


def _vote(answer: Answer) -> int:
    """1 for scores that look like probabilities, however rounded; -1 if not; 0 if we know."""
    if isinstance(answer, _Margins) or not answer or _is_label(answer):
        return 0
    adds_up = None in answer or abs(sum(answer.values()) - 1) < 0.11
    return 1 if adds_up and min(answer.values()) >= 0 else -1


def _plain(name: object) -> str:
    return "".join(str(name).casefold().split()).removesuffix(".")


def _matcher(labels: list) -> Callable[[Any], int]:
    """From a name to its place among the labels, or -1."""
    places = {_plain(label): place for place, label in enumerate(labels)}
    exact = {label: place for place, label in enumerate(labels)} | {None: -1}
    return cache(lambda name: exact.get(name, places.get(_plain(name), -1)))


def _distinct(names: Iterable) -> list:
    """The classes that a model has named, when nobody else names them."""
    labels: dict[str, Any] = {}
    for name in dict.fromkeys(names):
        if name is not None and (first := labels.setdefault(_plain(name), name)) != name:
            raise ValueError(f"the model answers both {first!r} and {name!r}: give classes=")
    return list(labels.values())


def _former(X: Indexable, rows: dict[bytes, int], ledger: _Ledger) -> dict[bytes, Answer]:
    """What version 0.2.0 stored for a document, unless another document has the same text."""
    examples = {key: X[row] for key, row in rows.items()} if isinstance(X, np.ndarray) else {}
    former = {key: text_fingerprint(x) for key, x in examples.items() if hasattr(x, "text")}
    shared = Counter(former.values())
    return {key: ledger.answers.get(old, {}) for key, old in former.items() if shared[old] == 1}
