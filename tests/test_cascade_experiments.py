"""The logic behind the notebooks on pretrained models and on repeats and groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import Pretrained, StratifiedClassifier
from stratlib.datasets import load_questions
from stratlib.experiments import pretrained, tolerance
from stratlib.kernels import LinearKernel
from stratlib.text import BagOfWords


@pytest.fixture(scope="module")
def runs():
    phrases = pretrained.load_pros_and_cons(900)
    assert phrases.text.is_unique and 0.4 < (phrases.label == "positive").mean() < 0.6
    truth = dict(zip(phrases.text, phrases.label, strict=True))
    expert = Pretrained(lambda texts: [truth[text] for text in texts])
    levels = [make_pipeline(BagOfWords(), LinearSVC()), expert]
    cascade = StratifiedClassifier(levels, tolerance=0.1, confidence=0.9)
    return pretrained.compare(cascade, phrases.text, paid=500, splits=2)


def test_every_call_is_counted(runs):
    ours = pretrained.summarize(runs, 0.1).loc["stratlib"]
    assert 500 == ours["Calls to train"] < ours["All calls"] < 800
    assert 0 < ours["Disagreement"] < 0.1
    assert pretrained.summarize(runs, 0).loc["stratlib", "Splits past the tolerance"] == 2


@pytest.mark.peers
def test_bargain_is_charged_for_its_proxy_and_its_calls(runs):
    theirs = runs[runs.method == "BARGAIN"]
    assert theirs.training.tolist() == [350, 350]
    assert theirs.later.between(1, 399).all() and theirs.disagreement.between(0.001, 0.12).all()


def test_only_undeclared_groups_are_trusted_too_much():
    questions = load_questions()[0].drop_duplicates("text")[:900]
    world = tolerance.World.of(questions, LinearKernel().on(BagOfWords(2)), pool=400)
    kinds = {name: tolerance.KINDS[name] for name in list(tolerance.KINDS)[-3:]}
    repeats, groups, undeclared = world.trials(kinds, fits=1).cheap
    assert max(repeats, groups) < undeclared


def test_the_share_of_broken_fits():
    trials = pd.DataFrame({"kind": "a", "loss": [0, 0.01, 0.03, -0.02], "cheap": 0.5})
    np.testing.assert_allclose(tolerance.summarize(trials).iloc[0, [0, 2, 3]], [0.25, 0.5, 3])
