"""From a cascade's parameters and examples to its trainer. What is bad is refused by name."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from stratlib._support.inputs import (
    as_examples,
    as_labels,
    as_objects,
    as_weights,
    check_choice,
    check_number,
    classes_of,
)
from stratlib._support.related import group_numbers
from stratlib._support.score_matrix import columns_of
from stratlib._support.types import Examples, Labels
from stratlib.cascade.gates import GATES, Gate, GateKind
from stratlib.cascade.level import Level, named_levels
from stratlib.cascade.plan import Plan
from stratlib.cascade.pretrained import Pretrained
from stratlib.cascade.routing import RULES
from stratlib.cascade.sample import Sample
from stratlib.cascade.training import Trainer

MAX_LEVELS = 8  # the plans to search triple with each level


def trainer_for(
    cascade: Any,
    X: Examples,
    y: Labels | None,
    sample_weight: Labels | None = None,
    groups: Labels | None = None,
) -> Trainer:
    """Check the cascade's parameters and its examples, before anything is trained or paid for."""
    levels, gate, X = checked_levels(cascade), Gate(cascade.gate), as_examples(X)
    weights, groups = as_weights(sample_weight, X.shape[0]), _as_groups(groups, X.shape[0])
    usable = np.ones(X.shape[0], bool) if weights is None else weights > 0
    if y is None and isinstance(
        last := levels[-1].estimator, Pretrained
    ):  # its answers serve as labels
        answers, known = last.answers(X), last.known_classes()
        given = np.array(answers[~pd.isna(answers)].tolist())
        classes = classes_of(given if known is None else np.append(given, known))
        labels = np.array([classes[0] if own is None else own for own in answers], classes.dtype)
        usable &= ~pd.isna(answers)
    else:
        labels = as_labels(y, X.shape[0])
        classes = classes_of(labels)
    for level in levels:
        if level.frozen:
            is_wrapped = isinstance(level.estimator, Pretrained)
            own = level.estimator.known_classes() if is_wrapped else level.estimator.classes_
            columns_of(classes if own is None else own, classes, level.name)
    sample = Sample(X, labels, weights, groups, [level.estimator for level in levels])
    *seeds, seed = check_random_state(cascade.random_state).randint(2**31 - 1, size=len(levels) + 1)
    parts = [own.seeded(int(s)).parts(classes, gate) for own, s in zip(levels, seeds, strict=True)]
    rows = np.flatnonzero(usable)
    return Trainer(parts, gate, sample, rows, cascade.train_on, cascade.cv, int(seed))


def _as_groups(groups: Labels | None, count: int) -> np.ndarray | None:
    if groups is None:
        return None
    numbers = group_numbers(as_objects(groups, "groups"))
    if len(numbers) != count:
        raise ValueError(f"there are {len(numbers)} groups for {count} examples: give one for each")
    if not numbers.any():
        raise ValueError("all the examples are in one group, so none can be held out")
    return numbers


def check_rule(rule: str, levels: list[Level]) -> None:
    check_choice("rule", rule, RULES)
    if rule != "last" and len({level.gives_margins for level in levels}) > 1:
        raise ValueError(
            f"rule={rule!r} cannot mix margins with the log-odds or labels of a level that has "
            "no decision_function; use rule='last'"
        )


def check_tolerance(tolerance: Any) -> None:
    if not (isinstance(tolerance, Real) and 0 <= float(tolerance) < 1):
        raise ValueError(
            f"tolerance must be from 0 to below 1, where 0.01 means one point; got {tolerance!r}"
        )


def checked_levels(cascade: Any) -> list[Level]:
    """Check every parameter but the margins' values, and give the levels."""
    levels = named_levels(cascade.levels)
    if not callable(cascade.gate):
        check_choice("gate, if not a function,", cascade.gate, GATES)
    check_choice("train_on", cascade.train_on, ("cross_validated", "in_sample", "all", "online"))
    check_rule(cascade.rule, levels)
    if isinstance(cascade.cv, Integral):
        check_number("cv", cascade.cv, at_least=2)
    taken = set(cascade.get_params(deep=False))
    for level in levels:
        if not isinstance(level.name, str) or "__" in level.name or level.name in taken:
            raise ValueError(
                f"{level.name!r} cannot name a level: a name is a string without '__', "
                "unlike the other levels' and the cascade's parameters"
            )
        taken.add(level.name)
        has_scores = level.gives_margins or hasattr(level.estimator, "predict_proba")
        if not has_scores and not isinstance(level.estimator, Pretrained):
            raise TypeError(
                f"{level.name} has no decision_function or predict_proba. "
                "Wrap a function, or a model that gives only labels, in Pretrained"
            )
        if (
            not level.frozen
            and cascade.train_on == "online"
            and not hasattr(level.estimator, "partial_fit")
        ):
            raise TypeError(f"train_on='online' needs partial_fit, which {level.name} lacks")
    if is_automatic(cascade.margins):
        _check_automatic(cascade)
    elif cascade.confidence is not None:
        raise ValueError("confidence needs margins='auto'")
    else:
        checked_margins(cascade.margins, len(levels), cascade.gate)
    return levels


def is_automatic(margins: object) -> bool:
    return isinstance(margins, str) and margins == "auto"


def checked_margins(given: Any, levels: int, gate: GateKind) -> tuple[np.ndarray, float | None]:
    """One margin for each gate and, if a plan was given, its training share."""
    margins = given.margins if isinstance(given, Plan) else given
    margins = list(margins) if np.ndim(margins) else [margins] * (levels - 1)
    valid = all(isinstance(margin, Real) and float(margin) >= Gate(gate).end for margin in margins)
    if len(margins) != levels - 1 or not valid:
        raise ValueError(
            f"margins must be 'auto', a plan, a number of at least 0, or one for each of the "
            f"{levels - 1} gates; got {given!r}"
        )
    if isinstance(given, Plan):
        check_number("train_share", given.train_share, at_most=1)
    return np.array(margins, float), getattr(given, "train_share", None)


def _check_automatic(cascade: Any) -> None:
    if cascade.train_on == "online":
        raise ValueError("train_on='online' needs numeric margins, such as margins=1")
    if len(cascade.levels) > MAX_LEVELS:
        raise ValueError(f"margins='auto' takes {MAX_LEVELS} levels, got {len(cascade.levels)}")
    check_tolerance(cascade.tolerance)
    if cascade.confidence is not None:
        check_number("confidence", cascade.confidence, at_most=0.999999)
        if cascade.scoring not in (None, "accuracy"):
            raise ValueError("confidence guarantees accuracy only: leave scoring unset")
    if isinstance(cascade.costs, str):
        check_choice("costs, as a name,", cascade.costs, ("kernel_evaluations",))
    elif cascade.costs is not None:
        if np.shape(cascade.costs) != (len(cascade.levels),):
            raise ValueError(f"costs must hold one number per level, got {cascade.costs!r}")
        for cost in cascade.costs:
            check_number("each of costs", cost)
