"""Every kind of level under every gate: the cascade gives the level's own answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_html_repr

from stratlib import (
    KernelPA,
    KernelSVC,
    LinearPA,
    Pretrained,
    StratifiedClassifier,
    count_costs,
    load,
    save,
)
from stratlib.kernels import RBFKernel

X, Y = make_classification(150, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
X = X - X.min()  # for naive Bayes
X, TEST, Y = X[:90], X[90:], Y[:90]
RBF = RBFKernel(0.2)

LEARNERS = {
    "svm": KernelSVC(RBF),
    "linear pa": LinearPA(),
    "kernel pa": KernelPA(RBF),
    "pipeline": make_pipeline(StandardScaler(), RidgeClassifier()),
    "search": GridSearchCV(KernelSVC(RBF), {"C": [0.1, 10]}, cv=2),
    "probabilities": MultinomialNB(),
    "calibrated": CalibratedClassifierCV(RidgeClassifier(), cv=2),
}
LABELS = {
    "strings": ["b", "c", "a"],
    "digits": ["10", "9", "007"],
    "integers": [5, -1, 3],
    "booleans": [True, False, False],
    "two strings": ["no", "yes", "no"],
}


def pretrained(kind, y):
    """A level that learnt elsewhere, the model behind it, and what `load` must be given."""
    model = (MultinomialNB() if "probabilities" in kind else LogisticRegression()).fit(
        X[::2], y[::2]
    )
    if kind.startswith("frozen"):
        return FrozenEstimator(model), model, None
    if kind == "model":
        return Pretrained(model), model, None
    if kind == "labels":
        return Pretrained(function := model.predict), model, function

    def backwards(rows):
        return model.predict_proba(rows)[:, ::-1]

    return Pretrained(backwards, model.classes_[::-1]), model, backwards


ELSEWHERE = ["frozen", "frozen probabilities", "model", "labels", "function"]
cases = given(
    labels=st.sampled_from(sorted(LABELS)),
    gate=st.sampled_from(["gap", "per_class"]),
    form=st.sampled_from([np.array, list, pd.Series, pd.Categorical]),
    place=st.sampled_from([0, 1]),
)


@pytest.mark.parametrize("kind", [*LEARNERS, *ELSEWHERE])
@settings(max_examples=8)
@cases
def test_a_level_that_gets_every_example_gives_its_own_answers(
    tmp_path_factory, kind, labels, gate, form, place
):
    y, again = np.array(LABELS[labels])[Y], None
    if kind in LEARNERS:
        level = alone = LEARNERS[kind]
        if gate == "per_class" and len(set(y)) > 2:
            alone = OneVsRestClassifier(level)
        alone = clone(alone).fit(X, y)
    else:
        level, alone, again = pretrained(kind, y)
    levels, margin = [level, RidgeClassifier()], 0
    if place or kind == "labels":
        levels, margin = levels[::-1], 1e9
    cascade = StratifiedClassifier(levels, margin, gate=gate, train_on="in_sample")
    predicted = cascade.fit(X, form(y.tolist())).predict(TEST).tolist()
    assert predicted == alone.predict(TEST).tolist()
    assert type(predicted[0]) is type(LABELS[labels][0])

    path = tmp_path_factory.getbasetemp() / "level.stratlib"
    save(cascade, path)
    assert_array_equal(load(path, again).decision_function(TEST), cascade.decision_function(TEST))


@pytest.mark.parametrize("kind", [*LEARNERS, *ELSEWHERE])
@settings(max_examples=2)
@cases
def test_an_automatic_cascade_is_the_same_after_loading(
    tmp_path_factory, kind, labels, gate, form, place
):
    y = np.array(LABELS[labels])[Y]
    level, _, again = (LEARNERS[kind], None, None) if kind in LEARNERS else pretrained(kind, y)
    levels = [RidgeClassifier(), level][:: 1 if place or kind == "labels" else -1]
    cascade = StratifiedClassifier(levels, gate=gate, cv=2).fit(X, form(y.tolist()))
    path = tmp_path_factory.getbasetemp() / "automatic.stratlib"
    save(cascade, path)
    loaded = load(path, again)
    for point in cascade.frontier_.index[::3]:
        probabilities = cascade.move_to(point).predict_proba(TEST)
        assert_array_equal(loaded.move_to(point).predict_proba(TEST), probabilities)
        assert_array_equal(cascade.classes_[probabilities.argmax(axis=1)], cascade.predict(TEST))
        assert_allclose(probabilities.sum(axis=1), 1)


def test_a_frozen_level_is_read_by_its_labels():
    y = np.array(["0", "1"])[1 * (Y == 1)]
    model = LogisticRegression().fit(X, y)
    expected = model.predict(TEST)
    model.classes_, model.coef_, model.intercept_ = (
        model.classes_[::-1],
        -model.coef_,
        -model.intercept_,
    )
    cascade = StratifiedClassifier([FrozenEstimator(model), RidgeClassifier()], 0).fit(X, y)
    assert_array_equal(cascade.predict(TEST), expected)


@pytest.mark.parametrize("gate", ["gap", "per_class"])
@pytest.mark.parametrize("margins", [1, "auto"])
@pytest.mark.parametrize(("own", "stranger"), [(["a", "b", "c"], "'c'"), ([0, 1, 2], "0")])
def test_a_class_that_the_cascade_lacks_is_named(gate, margins, own, stranger):
    frozen = FrozenEstimator(LogisticRegression().fit(X, np.array(own)[Y]))
    for levels in ([frozen, RidgeClassifier()], [RidgeClassifier(), frozen]):
        with pytest.raises(ValueError, match=f"'level.' has the class {stranger}"):
            StratifiedClassifier(levels, margins, gate=gate).fit(X, np.array(["a", "b", "d"])[Y])


@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_the_class_weights_of_an_svc_apply(gate):
    cascade = StratifiedClassifier([SVC(class_weight={2: 50})], 1, gate=gate).fit(X, Y)
    for label, weight in enumerate([1, 1, 50]):
        expected = SVC(class_weight={1: weight}).fit(X, 1 * (label == Y)).decision_function(TEST)
        assert_allclose(cascade.decision_function(TEST)[:, label], expected)


def test_a_searched_svc_gates_as_the_bare_one():
    searches = [
        GridSearchCV(SVC(), {"C": [3]}),
        GridSearchCV(make_pipeline(SVC()), {"svc__C": [3]}),
    ]
    bare, *searched = (
        StratifiedClassifier([first, KernelSVC(RBF)], 0.5, cv=2).fit(X, Y).trace(TEST).confidence_1
        for first in [SVC(C=3), *searches]
    )
    for confidences in searched:
        assert_allclose(confidences, bare)


def test_a_model_that_votes_gates_on_its_closest_contest():
    svc = SVC(gamma=0.2, tol=1e-8, decision_function_shape="ovo").fit(X, Y)
    ab, ac, bc = svc.decision_function(TEST).T
    expected = np.column_stack([np.fmin(ab, ac), np.fmin(-ab, bc), np.fmin(-ac, -bc)])
    clear = expected.max(axis=1) > 0
    for level in (FrozenEstimator(svc), Pretrained(make_pipeline(svc)), OneVsOneClassifier(svc)):
        cascade = StratifiedClassifier([level], 1).fit(X, Y)
        assert_allclose(cascade.decision_function(TEST)[clear], expected[clear], atol=1e-5)


@pytest.mark.parametrize("kind", ["svm", "linear pa", "kernel pa", "pipeline", "search"])
def test_weights_reach_every_kind_of_level(kind):
    weights = np.where(Y == 0, 0.01, 1)
    cascade = StratifiedClassifier([LEARNERS[kind]], 1)
    plain, weighted = (cascade.fit(X, Y, w).predict(TEST) == 0 for w in (None, weights))
    assert weighted.sum() < 0.7 * plain.sum()


def test_named_levels_are_parameters_and_show_in_traces_and_html():
    levels = [("line", RidgeClassifier()), ("curve", KernelSVC(RBFKernel()))]
    cascade = StratifiedClassifier(levels, 0.5, cv=2)
    search = GridSearchCV(cascade, {"curve__kernel__gamma": [1e-4, 0.2]}, cv=2).fit(X, Y)
    best = search.best_estimator_
    assert best.levels_[1][0].kernel.gamma == 0.2
    assert levels[1][1].kernel.gamma == 1
    assert set(best.trace(TEST).level_name) == {"line", "curve"}
    with config_context(display="diagram"):
        html = estimator_html_repr(best)
    assert "RidgeClassifier" in html and "KernelSVC" in html and 'class="sk-serial"' in html
    unnamed = StratifiedClassifier([RidgeClassifier(), SVC()]).set_params(level2__C=7)
    assert unnamed.levels[1].C == 7
    assert unnamed.set_params(level1=SVC(C=2)).get_params()["level1__C"] == 2


def test_an_online_cascade_orders_its_own_stream():
    X, y = make_classification(600, 8, n_informative=6, n_classes=3, class_sep=2, random_state=0)
    levels = [SGDClassifier(learning_rate="constant", eta0=0.02), KernelPA(RBFKernel(0.05))]
    cascade = StratifiedClassifier(levels, 0.2, train_on="online")
    by_label = np.argsort(y[:400])
    shuffled = cascade.fit(X[:400], y[:400]).score(X[400:], y[400:])
    as_it_came = clone(cascade).partial_fit(X[by_label], y[by_label]).score(X[400:], y[400:])
    ordered = cascade.fit(X[by_label], y[by_label]).score(X[400:], y[400:])
    assert as_it_came + 0.05 < ordered == pytest.approx(shuffled, abs=0.08)


def test_costs_are_counted_round_a_parallel_search():
    counts = []
    for jobs in (1, 2):
        with count_costs() as costs:
            GridSearchCV(KernelSVC(RBF), {"C": [1, 2]}, cv=2, n_jobs=jobs).fit(X, Y)
        counts.append(costs["kernel_evaluations"])
    assert counts[0] == counts[1] > 0


def test_a_vectoriser_of_scikit_learn_is_priced_by_its_work():
    texts = [f"text number {n} of a few words" for n in range(40)]
    levels = [
        make_pipeline(vectoriser, RidgeClassifier())
        for vectoriser in (TfidfVectorizer(), TfidfVectorizer(analyzer="char", ngram_range=(2, 5)))
    ]
    frontier = StratifiedClassifier(levels, cv=2).fit(texts, [0, 1] * 20).frontier_
    assert 1 < frontier.cost[0] < frontier.cost[frontier.yardstick].item() / 3
