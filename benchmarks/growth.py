"""Seconds and peak memory at a usual size and at ten times it, and on 100,000 examples."""
# ruff: noqa: B023  (each function made in a loop is timed before the loop goes on)

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import papermill
from common import run_parts, seconds, sentences, timed, with_peak
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from study import brown

from stratlib import KernelSVC, StratifiedClassifier, count_costs, datasets, saving_curve
from stratlib.cascade import Plan
from stratlib.kernels import SmoothedPartialTreeKernel
from stratlib.text import BagOfWords, DependencyTrees

type Rows = Iterator[dict]


def cost(job: Callable) -> dict:
    (_, taken), gigabytes = with_peak(lambda: timed(job))
    return {"seconds": taken, "gigabytes": gigabytes}


def levels(quick: bool, cache: bool = True) -> list:
    """A bag of words, and the smoothed kernel with its loops compiled."""
    smoothed = SmoothedPartialTreeKernel(datasets.load_word_space(quick))
    KernelSVC(smoothed).fit(["(S cat::n)", "(S dog::n)"], [0, 1])
    trees = KernelSVC(smoothed.on(DependencyTrees("lct", cache=cache)))
    return [make_pipeline(BagOfWords(), LinearSVC(dual=True)), trees]


def curve(quick: bool) -> Rows:
    """`saving_curve` over five margins with parses cached, beside the Gram matrix alone."""
    cascade = StratifiedClassifier(levels(quick))
    for size in (100,) if quick else (1000, 10_000):
        X, y = sentences(size + size // 5).to_numpy().T
        DependencyTrees("lct").transform(X)
        data = X[:size], y[:size], X[size:], y[size:]
        own = cost(lambda: saving_curve(cascade, *data, margins=[0.2, 0.4, 0.6, 0.8, 1]))
        _, gram = timed(lambda: cascade.levels[1].kernel(X[:size]))
        yield {"examples": size} | own | {"gram_seconds": gram}


def contenders(quick: bool) -> Rows:
    """Gates at one margin, with parses cached: `seconds` to fit, then the cost to predict."""
    gates = {"gap": ("gap", 0.1), "contenders": ("contenders", 0.1)}
    gates["rivals"] = "contenders", Plan(0.25, (0.1,))
    corpora = {"coarse": datasets.load_questions(), "fine": datasets.load_questions(fine=True)}
    corpora = {"coarse": corpora["coarse"]} if quick else corpora | {"even": brown()}
    for size in (200,) if quick else (545, 5450):
        for name, (train, test) in corpora.items():
            train, test = train[:size], test[: 200 if quick else None]
            DependencyTrees("lct").transform([*train.text, *test.text])
            for gate, (kind, margin) in gates.items():
                cascade = StratifiedClassifier(levels(quick), margin, gate=kind, train_on="all")
                own = {"classes": name, "examples": size, "gate": gate}
                own |= cost(lambda: cascade.fit(train.text, train.label))
                with count_costs() as costs:
                    own["accuracy"] = cascade.score(test.text, test.label)
                own["kernel_values"] = costs["kernel_evaluations"]
                yield own | {"predict_seconds": seconds(lambda: cascade.predict(test.text), 25)}


def your_corpus(quick: bool) -> Rows:
    """Notebook 09 on a file, with parses cached. A trial leaves it out, as it has its own."""
    notebook = Path(__file__).parents[1] / "notebooks" / "09-your-corpus.ipynb"
    for size in () if quick else (2000, 20_000):
        table = sentences(size)
        DependencyTrees().transform(table.text)
        with TemporaryDirectory() as folder:
            table.to_csv(file := f"{folder}/corpus.csv", index=False)
            given = {"parameters": {"file": file, "out": folder}, "progress_bar": False}
            own = cost(lambda: papermill.execute_notebook(notebook, None, **given))
        yield {"examples": size} | own


def large(quick: bool) -> Rows:
    """A product with a Gram matrix that is never held, and a cascade from raw text."""
    size = 200 if quick else 100_000
    first, last = levels(quick, cache=False)
    table, kernel = sentences(size), last.kernel
    trees = kernel.prepare(table.text[: size * 8 // 100])

    def multiply() -> None:
        kernel.dot(trees, trees, np.ones((len(trees), 1)))

    before = cost(lambda: None)["gigabytes"]
    own = cost(multiply)
    yield (
        {"job": "product", "examples": len(trees)} | own | {"gigabytes": own["gigabytes"] - before}
    )
    yield {"job": "Ctrl-C", "seconds": timed(lambda: interrupt(multiply, after=0.5))[1] - 0.5}
    cascade = StratifiedClassifier([first, last])
    yield {"job": "cascade", "examples": size} | cost(lambda: cascade.fit(table.text, table.label))


def interrupt(job: Callable, after: float) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(after, signal.raise_signal, [signal.SIGINT]).start()
    with suppress(KeyboardInterrupt):
        while True:
            job()


if __name__ == "__main__":
    run_parts(__doc__, curve, contenders, your_corpus, large)
