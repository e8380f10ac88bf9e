"""Refusing a cascade's bad parameters by name, before any work is done."""

from numbers import Real
from typing import Any

import numpy as np

from stratlib.cascade.routing import GATES, RULES
from stratlib.inputs import check_choice, check_number


def check_rule(cascade: Any) -> None:
    check_choice("rule", cascade.rule, RULES)
    if (
        cascade.rule != "last"
        and len({hasattr(m, "decision_function") for m in cascade.levels}) > 1
    ):
        raise ValueError(
            f"rule={cascade.rule!r} cannot mix margins with the log-odds of a level that has "
            "only predict_proba; use rule='last'"
        )


def checked_margins(cascade: Any) -> list[float] | None:
    """Check every parameter. Gives one margin per gate, or None for "auto"."""
    if not isinstance(cascade.levels, list | tuple) or not cascade.levels:
        raise ValueError("levels must be a list of one or more classifiers")
    check_choice("gate", cascade.gate, GATES)
    check_choice("train_on", cascade.train_on, ("cross_validated", "in_sample", "all", "online"))
    check_rule(cascade)
    for number, level in enumerate(cascade.levels, 1):
        if not (hasattr(level, "decision_function") or hasattr(level, "predict_proba")):
            raise TypeError(f"level {number} has no decision_function or predict_proba")
        if cascade.train_on == "online" and not hasattr(level, "partial_fit"):
            raise TypeError(f"train_on='online' needs partial_fit, which level {number} lacks")
    if isinstance(cascade.margins, str) and cascade.margins == "auto":
        _check_automatic(cascade)
        return None
    if cascade.confidence is not None:
        raise ValueError("confidence needs margins='auto'")
    gates = len(cascade.levels) - 1
    margins = list(cascade.margins) if np.ndim(cascade.margins) else [cascade.margins] * gates
    if len(margins) != gates or not all(isinstance(m, Real) and m >= 0 for m in margins):  # type: ignore[operator]
        raise ValueError(
            f"margins must be 'auto', a number of at least 0, or one for each of the {gates} "
            f"gates; got {cascade.margins!r}"
        )
    return [float(margin) for margin in margins]


def _check_automatic(cascade: Any) -> None:
    if cascade.train_on == "online":
        raise ValueError("train_on='online' needs numeric margins, such as margins=1")
    check_number("tolerance, unless 0,", cascade.tolerance or 1)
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
