"""Groups, repeats, plans and the reuse of kernel values in the search for margins."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import KernelPA, KernelSVC, StratifiedClassifier, count_costs
from stratlib.cascade import guarantee
from stratlib.cascade.sample import Sample
from stratlib.cascade.scoring import independent_count
from stratlib.datasets import load_questions
from stratlib.kernels import LinearKernel, PartialTreeKernel, RBFKernel
from stratlib.text import BagOfWords

X, Y = make_moons(900, noise=0.25, random_state=0)
X, Y, TEST, TRUTH = X[:300], Y[:300], X[300:], Y[300:]
LEVELS = [RidgeClassifier(), KernelSVC(RBFKernel(), 3)]


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=2, max_size=10),
    st.integers(2, 5),
)
def test_no_group_and_no_repeat_lies_on_both_sides(examples, count):
    values, groups = np.array(examples).T
    texts = np.array([f"text {value}" for value in values], object)
    sample = Sample(texts, values % 3, groups=pd.factorize(groups)[0])
    assume(sample.units.any())
    rows = sample.shuffled(0)
    folds = sample.folds(count, np.sort(rows), 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(texts)))
    aside = guarantee.set_aside(sample, rows, needed=0)
    for train, test in [*folds, (np.setdiff1d(rows, aside), aside)]:
        assert set(texts[train]).isdisjoint(texts[test])
        assert set(groups[train]).isdisjoint(groups[test])


@pytest.mark.parametrize("cv", [5, KFold(5, shuffle=True, random_state=0)])
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_copies_do_not_flatter_a_level_that_memorises(cv, noise):
    random = np.random.default_rng(0)
    points = np.tile(random.normal(size=(200, 2)), (3, 1)) * (
        1 + noise * random.normal(size=(600, 2))
    )
    labels = np.tile(random.integers(2, size=200), 3)
    cascade = StratifiedClassifier([KNeighborsClassifier(1), LogisticRegression()], cv=cv)
    assert cascade.fit(points, labels).frontier_.score.max() < 0.65


def test_groups_do_not_flatter_it_either():
    random, groups = np.random.default_rng(0), np.arange(600) % 100
    points = random.normal(size=(100, 2))[groups] + 1e-3 * random.normal(size=(600, 2))
    labels = random.integers(2, size=100)[groups]
    for cv in (5, GroupKFold(3)):
        cascade = StratifiedClassifier([KNeighborsClassifier(1), LogisticRegression()], cv=cv)
        assert cascade.fit(points, labels, groups=groups).frontier_.score.max() < 0.7
    with pytest.raises(ValueError, match="needs groups="):
        cascade.fit(points, labels)


def test_few_examples_without_a_disagreement_escalate():
    points, labels = np.linspace(-1, 1, 40)[:, None], np.arange(40) >= 20
    cascade = StratifiedClassifier(LEVELS).fit(points + np.sign(points), labels)
    assert cascade.frontier_.loss[0] == 0
    assert cascade.frontier_.yardstick[cascade.point_]


def test_a_ranking_counts_each_group_once_however_large():
    groups = np.maximum(np.arange(300) // 2, 50)
    sample = Sample(X, Y, groups=groups - 50)
    assert independent_count(sample, np.arange(300), "map") == 100
    assert independent_count(sample, np.arange(300), None) == pytest.approx(300**2 / (102**2 + 396))


def test_a_list_of_splits_serves_the_guarantee():
    splits = list(KFold(3).split(X))
    cascade = StratifiedClassifier(LEVELS, tolerance=0.2, confidence=0.8, cv=splits).fit(X, Y)
    assert cascade.frontier_.certified.sum() > 1


@pytest.mark.parametrize("tolerance", [None, 1, 5, "0.01", np.nan])
def test_a_tolerance_in_points_is_refused_at_once(tolerance):
    with count_costs() as costs, pytest.raises(ValueError, match="0.01 means one point"):
        StratifiedClassifier(LEVELS[::-1], tolerance=tolerance).fit(X, Y)
    assert not costs


@pytest.mark.parametrize("rule", ["last", "average", "confident"])
@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_a_chosen_plan_can_be_fitted_again(rule, gate):
    labels = np.where(X[:, 0] > 1.4, 2, Y)
    levels = [*LEVELS, KernelSVC(RBFKernel(3))]
    cascade = StratifiedClassifier(levels, rule=rule, gate=gate, cv=2).fit(X, labels)
    for point in cascade.frontier_.index[::4]:
        expected = cascade.move_to(point).decision_function(TEST)
        again = clone(cascade).set_params(margins=cascade.plan_).fit(X, labels)
        assert_allclose(again.decision_function(TEST), expected)
    cascade.move_to(int(cascade.frontier_.yardstick.idxmax()))
    again = clone(cascade).set_params(margins=cascade.margins_).fit(X, labels)
    assert_allclose(again.decision_function(TEST), cascade.decision_function(TEST))


def test_probabilities_are_calibrated():
    cascade = StratifiedClassifier(LEVELS, tolerance=0.03).fit(X, Y)
    probabilities, trace = cascade.predict_proba(TEST), cascade.trace(TEST)
    assert trace.probability.mean() == pytest.approx((trace.prediction == TRUTH).mean(), abs=0.03)
    plain = LogisticRegression().fit(X, Y).predict_proba(TEST)
    assert log_loss(TRUTH, probabilities) < log_loss(TRUTH, plain)
    assert not hasattr(StratifiedClassifier(LEVELS, margins=1), "predict_proba")


def test_weights_count_in_the_score():
    weights, folds = np.where(X[:, 0] > 0.5, 5.0, 1.0), KFold(3)
    cascade = StratifiedClassifier(LEVELS, cv=folds).fit(X, Y, weights)
    predicted = cross_val_predict(LEVELS[0], X, Y, cv=folds, params={"sample_weight": weights})
    assert cascade.frontier_.score[0] == pytest.approx(np.average(predicted == Y, weights=weights))


@pytest.fixture(scope="module")
def questions():
    train = load_questions()[0][:300].drop_duplicates("text")
    words = train.text.str.findall(r"\w+")
    return train.assign(tree=["(S " + " ".join(f"(W {w})" for w in row) + ")" for row in words])


@pytest.mark.parametrize("gate", ["gap", "per_class"])
@pytest.mark.parametrize("learner", [KernelSVC, KernelPA])
def test_the_search_computes_each_kernel_value_once(questions, gate, learner):
    levels = [make_pipeline(BagOfWords(), LinearSVC()), learner(PartialTreeKernel().on("tree"))]
    with count_costs() as costs:
        StratifiedClassifier(levels, gate=gate, cv=3).fit(questions, questions.label)
    assert costs["kernel_evaluations"] == len(questions) * (len(questions) + 1) // 2


def test_learnt_features_beside_kept_values_do_not_leak(questions):
    kernel = 2 * PartialTreeKernel().on("tree") + LinearKernel().on(TfidfVectorizer()).on("text")
    last, folds, y = KernelSVC(kernel, tol=1e-6), KFold(3), questions.label
    cascade = StratifiedClassifier([make_pipeline(BagOfWords(), LinearSVC()), last], cv=folds)
    expected = cross_val_predict(last, questions, y, cv=folds)
    assert_array_equal(cascade.fit(questions, y).held_out_.level2, expected)
    cascade.move_to(int(cascade.frontier_.yardstick.idxmax()))
    alone = last.fit(questions, y).decision_function(questions)
    assert_allclose(cascade.decision_function(questions), alone, atol=1e-9)


def test_a_level_short_of_memory_picks_from_all_the_examples():
    X, y = make_moons(3000, noise=0.2, random_state=0)
    small = KernelSVC(RBFKernel(3), C=10, memory_mb=0.5)
    cascade = StratifiedClassifier([RidgeClassifier(), small]).fit(X, y)
    line = cascade.versions_[0, 1.0][0].model
    picked = cascade.versions_[1, 0.5][0].rows
    distance = np.abs(line.decision_function(X))
    assert len(picked) == small.max_examples == 256
    assert np.median(distance[picked]) < np.quantile(distance, 256 / 3000)


def test_a_search_keeps_no_copy_that_memory_mb_has_no_room_for():
    X, y = make_moons(256, random_state=0)
    for memory_mb, computed in [(0.75, 1), (0.74, 2)]:  # 12 bytes for each of 256 x 256 values
        machine = KernelSVC(RBFKernel(), memory_mb=memory_mb)
        with machine.reusing_values(), count_costs() as costs:
            for _ in range(2):
                clone(machine).fit(X, y)
        assert costs["kernel_evaluations"] == computed * 256 * 257 // 2
