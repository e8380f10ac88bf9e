"""The README quotes notebook 11, and the manual quotes benchmarks/tolerance.py."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.svm import SVC, LinearSVC

import stratlib.datasets
from stratlib import StratifiedClassifier
from stratlib.datasets import load_questions
from stratlib.report.run import HOME


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(HOME / "benchmarks")
    return __import__("tolerance")


def test_the_measured_cascade_is_the_readmes(monkeypatch):
    space, names = KeyedVectors(2), {"parser": "spacy"}
    space.add_vectors(["cat"], np.ones((1, 2), np.float32))
    monkeypatch.setattr(stratlib.datasets, "load_word_space", lambda: space)

    def settings(code):
        exec(code, names)
        plain = (str, int, float, dict, type(None))
        found = names["cascade"].get_params().items()
        return {key: value if isinstance(value, plain) else type(value) for key, value in found}

    examples = re.findall(r"```python\n(.*?)```", (HOME / "README.md").read_text(), re.S)
    readme = settings(next(e for e in examples if "tolerance" in e).split("\ncascade.fit")[0])
    cells = nbformat.read(HOME / "notebooks/11-automatic-cascade.ipynb", 4).cells
    (cell,) = (cell for cell in cells if "readme" in cell.metadata.get("tags", ()))
    assert settings(cell.source) == readme | {"trees__kernel__k1__features__cache": False}


def test_a_trial_measures_the_loss_against_the_last_level_fitted_alone(benchmark):
    X, y = make_moons(900, noise=0.2, random_state=0)
    train, test = (X[:400], y[:400]), (X[400:], y[400:])
    line, curve = LinearSVC(), SVC(C=10)
    gap = clone(curve).fit(*train).score(*test) - clone(line).fit(*train).score(*test)
    lax = StratifiedClassifier([line, curve], tolerance=0.5)
    swapped = (X[400:], clone(curve).fit(*train).predict(X[400:]))
    table = benchmark.summary([("lax", lax, train, test)])
    assert table.loc[0, ["fits", "failed", "sent_on"]].tolist() == [1, 0, 0]
    assert table.mean_loss[0] == pytest.approx(100 * gap)

    wrong = clone(line).fit(*train).predict(swapped[0]) != swapped[1]
    hardest = swapped[0][wrong], swapped[1][wrong]
    (row,) = benchmark.trial("hardest", lax, train, hardest)
    assert row["failed"] and row["loss"] == 100


@pytest.mark.peers
def test_bargain_is_charged_for_its_proxy_and_its_calls(benchmark):
    questions = pd.concat(load_questions()).drop_duplicates("text")[:900]
    theirs = benchmark.bargain(questions, quick=True).set_index("method").loc["BARGAIN"]
    assert theirs.training_calls == pytest.approx(210)
    assert 0 < theirs.later_calls < 600 and theirs.disagreement < 7
