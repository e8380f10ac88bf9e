"""The cascade with fixed margins, against the paper's algorithms written out literally."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from stratlib import KernelPA, KernelSVC, LinearPA, StratifiedClassifier, count_costs
from stratlib.datasets import load_questions
from stratlib.kernels import PartialTreeKernel, RBFKernel, SubsetTreeKernel
from stratlib.text import BagOfWords, DependencyTrees

X, Y = make_classification(260, 6, n_informative=4, n_classes=3, random_state=1)
X, TEST, Y = X[:200], X[200:], Y[:200]
LEVELS = [LinearSVC(dual=False), KernelSVC(RBFKernel(0.2), tol=1e-8)]
RULES = {"last": lambda p: p[-1], "confident": lambda p: max(p, key=abs), "average": np.mean}


@parametrize_with_checks(
    [StratifiedClassifier(LEVELS, margins=1, cv=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "the folds depend on the rows' order"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_conventions(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


def algorithm_3(kernels, margins, C, signs):
    """One binary cascade. Returns a function that gives an example's scores, level by level."""
    support, counts = [[] for _ in kernels], [{1: 0, -1: 0} for _ in kernels]

    def scores(x):
        found = []
        for kernel, vectors, margin in zip(kernels, support, [*margins, 0], strict=True):
            found.append(sum(alpha * kernel(vector, x) for alpha, vector in vectors))
            if abs(found[-1]) >= margin:
                return found

    for x, y in zip(X, signs, strict=True):
        for level, p in enumerate(scores(x)):
            counts[level][y] += 1
            cost = C * max(counts[level][-1], 1) / counts[level][1] if y > 0 else C
            if y * p < 1:
                support[level].append((y * min(cost, (1 - y * p) / kernels[level](x, x)), x))
    return scores


@pytest.mark.parametrize("batch", [1, 200])
def test_online_cascade_is_algorithm_3(batch):
    settings = {"C": 0.3, "class_weight": "balanced", "shuffle": False, "average": False}
    levels = [LinearPA(**settings), *(KernelPA(RBFKernel(g), **settings) for g in (0.05, 0.3))]
    cascade = StratifiedClassifier(levels, [0.9, 0.6], gate="per_class", train_on="online")
    if batch == 1:
        for row in range(len(X)):
            cascade.partial_fit(X[row : row + 1], Y[row : row + 1], classes=[0, 1, 2])
    else:
        cascade.fit(X, Y)
    kernels = [np.dot, *(lambda a, b, g=g: np.exp(-g * (a - b) @ (a - b)) for g in (0.05, 0.3))]
    literal = [algorithm_3(kernels, [0.9, 0.6], 0.3, np.where(c == Y, 1, -1)) for c in range(3)]
    scores = [[per_class(x) for per_class in literal] for x in TEST]
    for name, rule in RULES.items():
        expected = [[rule(p) for p in row] for row in scores]
        assert_allclose(cascade.set_params(rule=name).decision_function(TEST), expected)
    assert_array_equal(cascade.trace(TEST).level, [max(map(len, row)) for row in scores])


@pytest.mark.parametrize("train_on", ["in_sample", "cross_validated", "all"])
def test_batch_cascade_is_algorithm_2(train_on):
    folds = KFold(4)
    cascade = StratifiedClassifier(LEVELS, 0.7, gate="per_class", train_on=train_on, cv=folds)
    found, evaluations = cascade.fit(X, Y).decision_function(TEST), np.zeros(len(TEST))
    for c in range(3):
        y = c == Y
        first = LinearSVC(dual=False).fit(X, y)
        routing = {
            "in_sample": first.decision_function(X),
            "cross_validated": cross_val_predict(first, X, y, cv=folds, method="decision_function"),
            "all": np.zeros(len(X)),
        }[train_on]
        unsure = abs(routing) < (0.705 if train_on == "in_sample" else 0.7)
        second = SVC(gamma=0.2, tol=1e-8).fit(X[unsure], y[unsure])
        p = first.decision_function(TEST)
        expected = np.where(abs(p) < 0.7, second.decision_function(TEST), p)
        assert_allclose(found[:, c], expected, atol=1e-4)
        evaluations += (abs(p) < 0.7) * len(second.support_)
    assert_array_equal(cascade.trace(TEST).kernel_evaluations, evaluations)


def test_class_weights_follow_their_class_into_each_level():
    level, names = KernelSVC(RBFKernel(), class_weight={"c": 9}), np.array(["a", "b", "c"])
    per_class = StratifiedClassifier([level], 1, gate="per_class").fit(X, names[Y])
    assert_allclose(
        per_class.decision_function(TEST), level.fit(X, names[Y]).decision_function(TEST)
    )

    far = np.where(Y[:, None] == 2, X + 50, X)
    starved = StratifiedClassifier([LEVELS[0], level], 0.5).fit(far, names[Y])
    assert starved.levels_[1][0].classes_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="class_weight.*got 'c'"):
        StratifiedClassifier([level], 1).fit(X, Y)


def test_gap_gate():
    trace = StratifiedClassifier(LEVELS, 0.5, train_on="all").fit(X, Y).trace(TEST)
    first, second = (level.fit(X, Y) for level in LEVELS)
    gaps = np.diff(np.sort(first.decision_function(TEST)))[:, -1]
    assert 0 < (gaps < 0.5).mean() < 1
    assert_allclose(trace.confidence_1, gaps)
    assert_array_equal(trace.level, 1 + (gaps < 0.5))
    assert_array_equal(
        trace.prediction, np.where(gaps < 0.5, second.predict(TEST), first.predict(TEST))
    )


def test_any_level_with_partial_fit_serves_online():
    theirs = SGDClassifier(learning_rate="pa1", eta0=1, penalty=None, fit_intercept=False)
    scores = [
        StratifiedClassifier([first, KernelPA(RBFKernel())], 1, train_on="online")
        .partial_fit(X[:60], Y[:60])
        .decision_function(TEST)
        for first in (theirs, LinearPA(average=False))
    ]
    assert_allclose(*scores)


@pytest.fixture(scope="module")
def questions():
    return load_questions()[0][:200].drop_duplicates("text")


def text_levels():
    kernel = PartialTreeKernel().on(DependencyTrees("lct", cache=False))
    kernel += SubsetTreeKernel().on(DependencyTrees("grct", cache=False))
    return [make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(kernel)]


@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_only_what_reaches_the_trees_is_parsed_and_only_once(questions, gate):
    train, test = questions[:120], questions[120:]
    cascade = StratifiedClassifier(text_levels(), 0.3, gate=gate).fit(train.text, train.label)
    with count_costs() as costs:
        trace = cascade.trace(test.text)
    assert 0 < costs["texts_parsed"] == (trace.level == 2).sum() < len(test)
    assert costs["kernel_evaluations"] == trace.kernel_evaluations.sum()
    assert trace.index.equals(test.index)


@pytest.mark.parametrize("labels", [str, int, bool, "category"])
def test_forms_of_examples_and_labels(questions, labels):
    texts = questions.text[:60].set_axis(range(600, 0, -10))
    y = (questions.label[:60] == "HUM").astype(labels).set_axis(range(5, 65))
    cascade = StratifiedClassifier(text_levels(), 0.8)
    expected = cascade.fit(texts.tolist(), questions.label[:60] == "HUM").predict(texts.tolist())
    for form in (texts, texts.to_numpy(str), texts.to_frame()):
        predicted = cascade.fit(form, y).predict(form)
        assert predicted.tolist() == pd.Series(expected).astype(labels).tolist()
        assert type(predicted.tolist()[0]) is type(y.tolist()[0])


@pytest.mark.parametrize("gate", ["gap", "per_class"])
@pytest.mark.parametrize("train_on", ["in_sample", "cross_validated"])
@pytest.mark.parametrize("margin", [0, 1e-9, 0.05, 0.3, 1.5])
def test_starved_levels_leave_every_class_predictable(gate, train_on, margin):
    points = np.vstack([X, [[30] * 6, [31] * 6]])
    y = np.append(Y, [3, 3])
    cascade = StratifiedClassifier([*LEVELS, LEVELS[1]], margin, gate=gate, train_on=train_on)
    assert np.isfinite(cascade.fit(points, y).decision_function(points)).all()
    assert set(cascade.predict(points)) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"margins": [1, 1]}, "margins.*1 gates"),
        ({"margins": -1}, "margins"),
        ({"margins": "Auto"}, "margins"),
        ({"rule": "MCompl"}, "rule"),
        ({"gate": None}, "gate"),
        ({"train_on": "online", "margins": 1}, "level1 lacks"),
        ({"cv": 1}, "cv"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        StratifiedClassifier(LEVELS, **settings).fit(X, Y)


def test_missing_values_are_named():
    cascade = StratifiedClassifier(text_levels(), 1)
    with pytest.raises(ValueError, match="row 2 of the examples"):
        cascade.fit(["a", "b", None], [0, 1, 1])
    with pytest.raises(ValueError, match="row 1 of the labels"):
        cascade.fit(["a", "b", "c"], ["x", np.nan, "y"])
