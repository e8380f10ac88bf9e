"""The contenders and a user's own gate, against their definitions written out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from stratlib import KernelPA, KernelSVC, StratifiedClassifier, count_costs, explain, load, save
from stratlib.cascade import Plan
from stratlib.kernels import RBFKernel

X, Y = make_blobs(900, 4, centers=9, cluster_std=3, random_state=0)
X, Y, TEST, TRUTH = X[:600], Y[:600], X[600:], Y[600:]
LINE, CURVE = LogisticRegression(max_iter=500), KernelSVC(RBFKernel(0.02), 3, tol=1e-8)


def behind(scores):
    return scores.max(axis=1, keepdims=True) - scores


def certainty(scores):
    return -entropy(softmax(scores, axis=1), axis=1)


@pytest.mark.parametrize(
    "last", [CURVE, make_pipeline(StandardScaler(), CURVE), KernelPA(RBFKernel(0.02)), GaussianNB()]
)
@pytest.mark.parametrize("margin", [0.5, 2, 50])
def test_the_answer_is_the_best_of_the_contenders(last, margin):
    cascade = StratifiedClassifier([LINE, last], margin, gate="contenders", train_on="all")
    trace, last = cascade.fit(X, Y).trace(TEST), clone(last).fit(X, Y)
    contends = behind(clone(LINE).fit(X, Y).decision_function(TEST)) < margin
    later = getattr(last, "decision_function", None) or last.predict_proba
    expected = np.where(contends, later(TEST), -np.inf).argmax(axis=1)
    assert_array_equal(trace.prediction, expected)
    assert_array_equal(trace.level, 1 + (contends.sum(axis=1) > 1))
    assert np.abs(cascade.decision_function(TEST)).max() < 100


class Recording(RBFKernel):
    pairs = []

    def _rows(self, X):
        return np.asarray(X)

    def _index(self, rows):
        return rows

    def _values(self, a, b):
        self.pairs += [(tuple(one), tuple(other)) for one in a for other in b]
        return np.exp(-self.gamma * ((a[:, None] - b) ** 2).sum(axis=2))

    def _work(self, a, b):
        return 1


def test_only_the_contenders_support_vectors_are_met_and_all_are_counted():
    levels = [LINE, KernelSVC(Recording(0.02), 3)]
    cascade = StratifiedClassifier(levels, 0.7, gate="contenders", train_on="all").fit(X, Y)
    (line,), (machine,) = cascade.levels_
    Recording.pairs.clear()
    trace = cascade.trace(TEST[:60])
    contenders = behind(line.decision_function(TEST[:60])) < 0.7
    assert 0 < len(Recording.pairs) == trace.kernel_evaluations.sum()
    for example, contends, row in zip(TEST, contenders, trace.itertuples(), strict=False):
        met = [other for one, other in Recording.pairs if one == tuple(example)]
        own = machine.support_[machine.dual_coef_[contends].any(axis=0)]
        assert len(met) == row.kernel_evaluations
        if 0 < len(met) < len(machine.support_):
            assert set(met) == set(map(tuple, X[own]))
    assert trace.kernel_evaluations.sum() < 0.7 * (trace.level == 2).sum() * len(machine.support_)


@settings(max_examples=12)
@given(
    st.floats(0.1, 8), st.sampled_from(["all", "cross_validated", "in_sample"]), st.integers(2, 9)
)
def test_the_contenders_never_compute_more_than_the_gap(margin, train_on, classes):
    gap, contenders = (
        StratifiedClassifier([LINE, CURVE], margin, gate=gate, train_on=train_on, cv=2)
        .fit(X[:200], Y[:200] % classes)
        .trace(TEST)
        for gate in ("gap", "contenders")
    )
    assert (contenders.kernel_evaluations <= gap.kernel_evaluations).all()
    assert_array_equal(contenders.level, gap.level)


@pytest.mark.parametrize("rule", ["last", "average", "confident"])
def test_a_class_that_dropped_out_never_comes_back(rule):
    levels = [LINE, RidgeClassifier(), CURVE]
    cascade = StratifiedClassifier(levels, [1, 9], rule, "contenders", "all").fit(X, Y)
    contends = behind(cascade.levels_[0][0].decision_function(TEST)) < 1
    assert contends[np.arange(len(TEST)), cascade.predict(TEST)].all()
    last = cascade.visits(TEST)[2]
    assert_array_equal(last.asked, contends[last.rows])


def test_under_a_plan_each_class_learns_from_its_own_examples_and_its_rivals():
    folds = KFold(3)
    cascade = StratifiedClassifier([LINE, CURVE], Plan(0.5, (1,)), gate="contenders", cv=folds)
    machine = cascade.fit(X, Y).levels_[1][0]
    distances = behind(cross_val_predict(LINE, X, Y, cv=folds, method="decision_function"))
    for label in range(9):
        others = np.flatnonzero(label != Y)
        rivals = others[np.argsort(distances[others, label])[: len(Y) // 4]]
        rows = np.union1d(rivals, np.flatnonzero(label == Y))
        svm = SVC(C=3, gamma=0.02, tol=1e-8).fit(X[rows], Y[rows] == label)
        assert_allclose(
            machine.decision_function(TEST)[:, label], svm.decision_function(TEST), atol=1e-3
        )


@pytest.mark.parametrize("gate", ["contenders", certainty])
@pytest.mark.parametrize("confidence", [None, 0.8])
def test_a_gate_serves_the_search_the_guarantee_and_a_saved_model(gate, confidence, tmp_path):
    levels = [LINE, CURVE]
    cascade = StratifiedClassifier(levels, gate=gate, tolerance=0.05, confidence=confidence, cv=3)
    trace = cascade.fit(X, Y).trace(TEST)
    assert (trace.level == 2).mean() < 0.5
    assert cascade.score(TEST, TRUTH) > clone(CURVE).fit(X, Y).score(TEST, TRUTH) - 0.05
    save(cascade, tmp_path / "model.stratlib")
    loaded = load(tmp_path / "model.stratlib", **({"gate": gate} if callable(gate) else {}))
    for point, row in cascade.frontier_.iterrows():
        probabilities = cascade.move_to(point).predict_proba(TEST)
        assert_array_equal(loaded.move_to(point).predict_proba(TEST), probabilities)
        assert_array_equal(probabilities.argmax(axis=1), cascade.predict(TEST))
        assert (cascade.trace(TEST).level == 2).mean() == pytest.approx(row.reach_2, abs=0.15)
    if confidence is None:
        again = clone(cascade).set_params(margins=cascade.move_to(1).plan_).fit(X, Y)
        assert_allclose(again.decision_function(TEST), cascade.decision_function(TEST))


def test_the_frontier_prices_the_contenders_by_the_work_that_they_do():
    cascade = StratifiedClassifier([LINE, CURVE], gate="contenders", costs="kernel_evaluations")
    frontier = cascade.set_params(train_on="all").fit(X, Y).frontier_
    point = int(frontier[frontier.reach_2.between(0.05, 0.9)].index[0])
    shares = [
        cascade.move_to(row).trace(TEST).kernel_evaluations.sum() / frontier.cost[row]
        for row in (point, int(frontier.yardstick.idxmax()))
    ]
    assert shares[0] == pytest.approx(shares[1], rel=0.35)


def test_the_contenders_explain_themselves():
    cascade = StratifiedClassifier([LINE, CURVE], 1, gate="contenders").fit(X, Y)
    trace = cascade.trace(TEST)
    row = int(trace.level.idxmax())
    explanation = explain(cascade, TEST[row], top=len(X))
    assert (explanation.level, explanation.prediction) == (2, trace.prediction[row])
    machine = cascade.levels_[1][0]
    intercept = machine.intercept_[machine.classes_ == explanation.prediction]
    assert explanation.evidence.weight.sum() + intercept == pytest.approx(trace.score_2[row])


@pytest.mark.parametrize("classes", [2, 9])
@pytest.mark.parametrize("train_on", ["all", "cross_validated", "in_sample"])
def test_the_gap_as_a_function_is_the_gap(classes, train_on):
    def gap(scores):
        return np.diff(np.sort(scores))[:, -1]

    named, own = (
        StratifiedClassifier([LINE, CURVE], 0.5, gate=gate, train_on=train_on, cv=2)
        .fit(X, Y % classes)
        .trace(TEST)
        for gate in ("gap", gap)
    )
    assert_array_equal(own.prediction, named.prediction)
    assert_allclose(own.confidence_1, named.confidence_1)


@pytest.mark.parametrize("margin", [-np.inf, -1.0, 0])
def test_a_confidence_may_be_negative(margin):
    cascade = StratifiedClassifier([LINE, CURVE], margin, gate=certainty).fit(X, Y)
    sureness = certainty(cascade.levels_[0][0].decision_function(TEST))
    assert_array_equal(cascade.trace(TEST).level, 1 + (sureness < margin))


@pytest.mark.parametrize("gate", [lambda scores: scores, lambda scores: np.nan * scores[:, 0]])
def test_a_function_that_gives_no_confidence_is_refused(gate):
    with count_costs() as costs, pytest.raises(ValueError, match="one confidence for each row"):
        StratifiedClassifier([LINE, CURVE], 1, gate=gate).fit(X, Y)
    assert not costs["kernel_evaluations"]
