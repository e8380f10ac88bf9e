"""Stratified kernel learning: a cheap classifier first, costly kernels only where it is unsure."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "KernelPA": "learners",
    "KernelSVC": "learners",
    "LinearPA": "learners",
    "NystroemFeatures": "learners",
    "StratifiedClassifier": "cascade",
    "Tree": "tree",
    "build_word_space": "text",
    "count_costs": "costs",
    "explain": "report.explanation",
    "load": "storage",
    "read_examples": "datasets",
    "save": "storage",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `stratlib --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'stratlib' has no attribute {name!r}")
    return getattr(import_module(f"stratlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
