"""Counting work where it happens, at the prices of one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

import joblib

# Nominal microseconds for each item, and for each unit of the items' size.
PRICES: dict[str, tuple[float, float]] = {
    # A text, and a character. Bags pay for a character once for each length of n-gram.
    "bag of words": (1, 0.1),
    "bag of characters": (1, 0.25),
    "tf-idf of words": (2, 0.1),
    "tf-idf of characters": (2, 0.12),
    "scikit-learn's words": (0, 0.12),
    "scikit-learn's characters": (0, 0.2),
    "opening words": (0.5, 0),
    "lexicon scores": (3, 0.08),
    "tweet normalizer": (2, 0.25),
    "additive vectors": (3, 0.2),
    "hypernyms": (5, 0),
    "part of mentions": (5, 0),
    "part of a pair": (0, 0.1),
    "overlap of a pair": (0, 0.4),
    "spacy": (0, 15),
    "stanza": (0, 300),
    "stanza's constituents": (0, 600),
    # A token, and its product with one weight.
    "encoder": (10, 3.5e-5),
    # A pair of full blocks of examples.
    "unknown kernel": (2.6e6, 0),  # 10 for each pair of examples, as for a loop in Python
    "stored kernel": (2.5e3, 0),
    "subset tree kernel": (1.3e3, 0),
    "partial tree kernel": (4.5e3, 0),
    "smoothed partial tree kernel": (6e4, 0),
    "n-gram kernel": (1.3e4, 0),
    # One more call of a kernel, and each example that it must index again.
    "call on trees": (1200, 25),
    "call on vectors": (150, 1),
    # A pair of symbols, for each length of subsequence.
    "subsequence kernel": (1.4e-4, 0),
    # A pair of vectors, and a product of two entries.
    "dense vectors": (2.5e-3, 5e-5),
    "sparse vectors": (2.5e-3, 2.5e-4),
}

_counters: ContextVar[tuple[Counter, ...]] = ContextVar("counters", default=())
_adding = Lock()


@contextmanager
def count_costs() -> Iterator[Counter]:
    """Count the work done inside the block. Blocks may nest.

    So that nothing is missed, joblib's loops in the block, such as a search's with `n_jobs=2`,
    run in this process. Kernels keep their threads.

    Yields
    ------
    Counter
        `kernel_evaluations`, `texts_parsed`, `texts_encoded` and `pretrained_calls` count what
        was computed. `kernel_values` also counts values that a fit had kept from before. `work`
        is the common currency: nominal microseconds at fixed prices, never read from a clock.

    Examples
    --------
    >>> from stratlib.kernels import LinearKernel
    >>> with count_costs() as costs:
    ...     gram = LinearKernel()([[1.0], [2.0]], [[3.0]])
    >>> costs["kernel_evaluations"]
    2
    """
    with joblib.parallel_config(backend="sequential"), counting() as counter:
        yield counter


@contextmanager
def counting() -> Iterator[Counter]:
    """Count what this thread spends, and leave the work to run where it would."""
    counter: Counter = Counter()
    token = _counters.set((*_counters.get(), counter))
    try:
        yield counter
    finally:
        _counters.reset(token)


def spend(**amounts: float) -> None:
    """Add to every open count. What another process spends is not counted."""
    with _adding:
        for counter in _counters.get():
            counter.update(amounts)


def price(job: str, items: float = 1, size: float = 0) -> float:
    """The nominal microseconds that a job of `PRICES` takes, for items of that total size."""
    for_each_item, for_each_unit = PRICES[job]
    return for_each_item * items + for_each_unit * size


def spend_on_texts(job: str, texts: Sequence[str], passes: int = 1) -> None:
    """Spend the price of a job that goes through the texts so many times."""
    spend(work=price(job, len(texts), passes * sum(map(len, texts))))
