"""Automatic margins, the frontier, the guarantee and their reports."""

import warnings
from copy import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from stratlib import KernelSVC, StratifiedClassifier, count_costs
from stratlib._support.costs import spend
from stratlib.cascade.gates import Gate
from stratlib.cascade.guarantee import certify, examples_needed
from stratlib.cascade.plan import Plan, Replay
from stratlib.cascade.sample import Sample
from stratlib.cascade.scoring import metric_on
from stratlib.cascade.search import cheapest_within, find_frontier
from stratlib.kernels import RBFKernel
from stratlib.report import plot_frontier, plot_trace, summarize_trace
from stratlib.scores.intervals import Jackknife
from stratlib.text import BagOfWords, SentenceEmbeddings

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def wave(count, seed=0):
    """A line errs only near this wavy boundary, and an RBF kernel hardly at all."""
    X = np.random.default_rng(seed).uniform(-2, 2, (count, 2))
    return X, np.where(X[:, 1] > 0.7 * np.sin(3 * X[:, 0]), "above", "below")


def levels():
    return [RidgeClassifier(), KernelSVC(RBFKernel(), C=30)]


@pytest.fixture(scope="module")
def fitted():
    return StratifiedClassifier(levels(), cv=FOLDS).fit(*wave(900))


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(n_class=4, return_X_y=True)
    return X[:400, 8:40] / 16, y[:400]


def test_the_default_keeps_its_tolerance_on_new_examples_for_less_work(fitted):
    alone, (X, y) = levels()[1].fit(*wave(900)), wave(5000, seed=1)
    with count_costs() as full:
        reference = alone.score(X, y)
    with count_costs() as spent:
        assert fitted.score(X, y) >= reference - 0.01
    assert fitted.levels_[0][0].score(X, y) < reference - 0.05
    assert 0 < spent["kernel_evaluations"] < 0.5 * full["kernel_evaluations"]


def test_the_frontiers_ends_are_scikit_learns_cross_validation(fitted):
    X, y = wave(900)
    first, last = (cross_val_predict(level, X, y, cv=FOLDS) == y for level in levels())
    frontier = fitted.frontier_
    assert frontier.score[0] == pytest.approx(first.mean())
    assert frontier.score[frontier.yardstick].item() == pytest.approx(last.mean())
    assert frontier.loss_error[0] == pytest.approx(stats.sem(1.0 * last - first), rel=0.25)
    assert frontier.cost.is_monotonic_increasing


def test_the_yardstick_is_the_last_level_fitted_alone(fitted):
    X, _ = wave(200, seed=1)
    moved = copy(fitted).move_to(int(fitted.frontier_.yardstick.idxmax()))
    expected = levels()[1].fit(*wave(900)).decision_function(X)
    np.testing.assert_allclose(moved.decision_function(X), expected)


def test_moving_refits_nothing_and_does_what_the_row_says(fitted):
    moved, (X, y) = copy(fitted), wave(3000, seed=1)
    for point, row in fitted.frontier_.iterrows():
        with count_costs() as costs:
            moved.move_to(point)
        assert not costs
        trace = moved.trace(X)
        assert (trace.level == 2).mean() == pytest.approx(row.reach_2, abs=0.05)
        assert (trace.prediction == y).mean() == pytest.approx(row.score, abs=0.04)


def test_moving_to_a_budget_or_a_tolerance(fitted):
    moved, frontier = copy(fitted), fitted.frontier_
    assert moved.move_to(budget=(frontier.cost[3] + frontier.cost[4]) / 2).point_ == 3
    assert moved.move_to(tolerance=0.5).point_ == 0
    assert moved.move_to(tolerance=0.01).point_ == fitted.point_
    assert frontier.loss[moved.move_to(tolerance=0).point_] <= 0
    for wrong in ({"budget": 0}, {"point": 999}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            moved.move_to(**wrong)
    with pytest.raises(ValueError, match="frontier"):
        StratifiedClassifier(levels(), margins=1).fit(*wave(50)).move_to(0)


def test_a_level_that_does_not_pay_is_skipped():
    (X, y), (line, kernel) = wave(400), levels()
    useless = DummyClassifier()
    middle = StratifiedClassifier([line, useless, kernel], costs=[1, 50, 100], cv=3).fit(X, y)
    assert middle.levels_[1] == [None]
    assert set(middle.trace(X).level) == {1, 3}
    first = StratifiedClassifier([useless, kernel], costs=[90, 100], cv=3).fit(X, y)
    assert set(first.trace(X).level) == {2}
    last = StratifiedClassifier([kernel, line], cv=3).fit(X, y)
    assert set(last.trace(X).level) == {1}


def test_the_seed_fixes_the_choice_even_for_unseeded_levels():
    def frontier(seed):
        cascade = StratifiedClassifier([SGDClassifier(), levels()[1]], cv=2, random_state=seed)
        return cascade.fit(*wave(200)).frontier_

    assert frontier(1).equals(frontier(1))
    assert not frontier(1).equals(frontier(2))


@pytest.mark.parametrize("scoring", ["roc_auc", make_scorer(f1_score, pos_label="above")])
def test_the_loss_is_in_the_users_score(scoring):
    X, y = wave(150)
    cascade = StratifiedClassifier(levels(), scoring=scoring, train_on="all", cv=FOLDS).fit(X, y)
    scores = cross_val_predict(levels()[0], X, y, cv=FOLDS, method="decision_function")
    replayed = RidgeClassifier().fit([[-1], [1]], ["above", "below"])
    expected = get_scorer(scoring)(replayed, scores[:, None], y)
    assert cascade.frontier_.score[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": "acuracy"}, "scoring="),
        ({"scoring": "neg_log_loss"}, "probabilities"),
        ({"scoring": f1_score}, "make_scorer"),
        ({"scoring": "f1_macro", "confidence": 0.9}, "accuracy only"),
        ({"confidence": 90}, "confidence"),
        ({"tolerance": -1}, "tolerance"),
        ({"costs": [1]}, "one number per level"),
        ({"costs": "seconds"}, "kernel_evaluations"),
        ({"levels": levels()[1:] * 9}, "takes 8 levels"),
    ],
)
def test_wrong_settings_are_refused_before_any_training(settings, message):
    with count_costs() as costs, pytest.raises(ValueError, match=message):
        StratifiedClassifier(levels()[1:] * 2).set_params(**settings).fit(*wave(50))
    assert not costs


def test_costs_in_kernel_evaluations_are_the_support_vectors_met():
    X, y = wave(300)
    cascade = StratifiedClassifier(levels(), costs="kernel_evaluations", cv=FOLDS).fit(X, y)
    supports = [len(levels()[1].fit(X[rows], y[rows]).support_) for rows, _ in FOLDS.split(X, y)]
    cost = cascade.frontier_.cost[cascade.frontier_.yardstick].item()
    assert cost == pytest.approx(np.mean(supports), abs=0.01)


def test_a_levels_cost_holds_when_its_texts_were_already_encoded():
    def priced(work):
        def step(X):
            spend(texts_encoded=0, work=work * len(X))
            return X

        return make_pipeline(FunctionTransformer(step), RidgeClassifier())

    frontier = StratifiedClassifier([priced(100), priced(300)], cv=2).fit(*wave(60)).frontier_
    assert frontier.cost[frontier.yardstick].item() == pytest.approx(300, abs=1)


@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_levels_with_only_probabilities(digits, gate):
    X, y = digits
    own = [GaussianNB(), KNeighborsClassifier(1)]
    cascade = StratifiedClassifier(own, gate=gate, cv=FOLDS).fit(X, y)
    first, last = ((cross_val_predict(level, X, y, cv=FOLDS) == y).mean() for level in own)
    assert cascade.frontier_.score[cascade.point_] >= last - 0.01 > first
    assert np.isfinite(cascade.decision_function(X)).all()
    with pytest.raises(ValueError, match="log-odds"):
        StratifiedClassifier([GaussianNB(), SVC()], rule="average").fit(X, y)


def test_a_multiclass_svc_scores_against_the_rest(digits):
    cascade = StratifiedClassifier([SVC(), KNeighborsClassifier()], cv=2).fit(*digits).move_to(0)
    expected = OneVsRestClassifier(SVC()).fit(*digits).decision_function(digits[0])
    np.testing.assert_allclose(cascade.decision_function(digits[0]), expected)


def test_scikit_learn_calibrates_a_cascade(fitted):
    X, y = wave(1000, seed=1)
    frozen = CalibratedClassifierCV(FrozenEstimator(fitted)).fit(*wave(400, seed=2))
    refitted = CalibratedClassifierCV(StratifiedClassifier(levels(), cv=2), cv=2).fit(*wave(400))
    for calibrated in (frozen, refitted):
        assert log_loss(y, calibrated.predict_proba(X)) < 0.2


@pytest.mark.filterwarnings("ignore:Every example goes")
@pytest.mark.parametrize("gate", ["gap", "per_class"])
@pytest.mark.parametrize("confidence", [None, 0.5])
def test_classes_of_one_and_two_examples(gate, confidence):
    X, y = wave(100)
    X, y = np.vstack([X, [[9, 9], [-9, 9], [-9, 8]]]), [*y, "one", "two", "two"]
    cascade = StratifiedClassifier(levels(), gate=gate, tolerance=0.1, confidence=confidence, cv=2)
    cascade.fit(X, y)
    for point in cascade.frontier_.index:
        scores = cascade.move_to(point).decision_function(X)
        assert scores.shape == (103, 4)
        assert np.isfinite(scores).all()


def test_the_smallest_problems():
    X, y = [[0.0], [1.0]], ["a", "b"]
    for own in (levels(), levels()[:1]):
        assert StratifiedClassifier(own).fit(X, y).predict(X).tolist() == y


def test_a_last_level_short_of_memory_learns_from_what_fits():
    small = KernelSVC(RBFKernel(), C=30, memory_mb=0.1)
    cascade = StratifiedClassifier([RidgeClassifier(), small], cv=2).fit(*wave(600))
    assert small.max_examples < 600
    assert cascade.score(*wave(1000, seed=1)) > 0.92


def test_an_encoder_reads_only_the_texts_that_reach_it():
    pytest.importorskip("sentence_transformers")
    texts, labels = ["a good film", "a bad film", "good fun", "bad acting"], [1, 0, 1, 0]
    own = [make_pipeline(step, RidgeClassifier()) for step in (BagOfWords(), SentenceEmbeddings())]
    cascade = StratifiedClassifier(own, margins=0.1, train_on="all").fit(texts, labels)
    with count_costs() as costs:
        trace = cascade.trace(["good", "wonderful", "bad", "terrible"])
    assert trace.level.tolist() == [1, 2, 1, 2]
    assert trace.prediction.tolist() == [1, 1, 0, 0]
    assert costs["texts_encoded"] == 2


def replayed(scores, y):
    replay, rows = Replay(scores, Gate("gap"), "last"), np.arange(len(y))
    metric = metric_on(Sample(rows, y), rows, np.arange(2), None)

    def bill(version, asked):
        return [1, 100][version[0]] * len(asked)

    return replay, find_frontier(replay, bill, metric, Jackknife(y, rows))


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 12))
def test_the_frontier_is_that_of_all_margins(seed, count):
    random = np.random.default_rng(seed)
    first, last = random.normal(size=(2, count))
    y = random.integers(2, size=count)
    scores = {(0, 1.0): first[:, None], (1, 1.0): last[:, None]}
    replay, frontier = replayed(scores, y)
    for margin in [*np.abs(first), 99]:
        sent = np.abs(first) < margin
        right = (np.where(sent, last, first) > 0) == y
        np.testing.assert_array_equal((replay.run(Plan(1.0, (margin,)))[0][:, 0] > 0) == y, right)
        assert frontier.score[frontier.cost <= 1.001 + 100 * sent.mean()].max() >= right.mean()


def test_a_lucky_plan_does_not_hide_a_sure_one():
    # The first level mends five of the last one's errors and makes five, all near its boundary.
    y, first, last = np.ones(100, int), np.linspace(0.1, 2, 100), np.ones(100)
    first[5:10], last[:5] = -first[5:10], -1
    scores = {(0, 1.0): first[:, None], (1, 1.0): last[:, None]}
    replay, frontier = replayed(scores, y)
    assert frontier.loss[0] == 0
    assert 0.1 <= frontier.reach_2[cheapest_within(frontier, 0.04)] < 0.15


def drawn_losses(random, risks, count, mended=0.01):
    """Independent plans whose mean losses are exactly `risks`."""
    draws = random.random((len(risks), count))
    return 1.0 * (draws < np.c_[risks] + mended) - (draws > 1 - mended)


@pytest.mark.parametrize("confidence", [0.7, 0.9])
def test_plans_just_past_the_tolerance_pass_no_more_often_than_allowed(confidence):
    random, risks = np.random.default_rng(0), np.full(10, 0.0501)
    trials = [[drawn_losses(random, risks, 400) for _ in range(2)] for _ in range(500)]
    wrong = np.mean([certify(*losses, 0.05, confidence).any() for losses in trials])
    trusting_the_mean = np.mean([(testing.mean(1) <= 0.05).any() for _, testing in trials])
    assert 0 < wrong <= 1 - confidence < trusting_the_mean


def test_plans_well_inside_the_tolerance_pass():
    random, risks = np.random.default_rng(0), [0.1, 0.0, 0.07, 0.02]
    losses = [drawn_losses(random, risks, 2000) for _ in range(2)]
    assert certify(*losses, 0.05, 0.9).tolist() == [False, True, False, True]


def test_the_examples_needed_are_enough_and_no_fewer_are():
    needed, ordering = int(examples_needed(0.01, 0.9)), np.zeros((1, 10_000))
    assert certify(ordering, np.zeros((1, needed)), 0.01, 0.9).all()
    assert not certify(ordering, np.zeros((1, needed - 1)), 0.01, 0.9).any()
    assert 0.99**needed <= 0.1  # or a plan that loses 1% would agree that often by luck


def test_whole_fits_keep_the_guarantee_on_a_known_population():
    X, y = wave(3000, seed=1)
    own, losses, saved = [RidgeClassifier(), SVC(C=30)], [], []
    for seed in range(25):
        rows = np.random.default_rng(seed).integers(len(y), size=600)
        cascade = StratifiedClassifier(own, tolerance=0.05, confidence=0.8, train_on="all", cv=2)
        with warnings.catch_warnings(action="ignore"):
            trace = cascade.fit(X[rows], y[rows]).trace(X)
        alone = cascade.move_to(int(cascade.frontier_.yardstick.idxmax())).score(X, y)
        losses.append(alone - (trace.prediction == y).mean())
        saved.append((trace.level == 1).mean())
    assert np.mean(np.greater(losses, 0.05)) <= 0.2
    assert np.median(saved) > 0.5


def test_no_level_learns_from_the_examples_that_certify():
    X, y = wave(600)
    cascade = StratifiedClassifier(
        [GaussianNB(), KNeighborsClassifier()], tolerance=0.1, confidence=0.9, train_on="all", cv=2
    ).fit(X, y)
    first, last = (chains[0].model for chains in cascade.versions_.values())
    assert first.class_count_.sum() == last.n_samples_fit_ == 420


@pytest.mark.parametrize(
    ("count", "reason"), [(200, "at least 790 examples, and there are 200"), (800, "none passed")]
)
def test_with_too_little_data_everything_escalates_and_it_says_why(count, reason):
    X, y = wave(count)
    own = [DummyClassifier(), levels()[1]]
    with pytest.warns(UserWarning, match=reason):
        cascade = StratifiedClassifier(own, confidence=0.9, costs=[1, 2], cv=2).fit(X, y)
    assert (cascade.trace(X).level == 2).all()


def test_the_summary_and_its_plot_match_the_trace(fitted):
    X, y = wave(500, seed=1)
    with count_costs() as costs:
        trace = fitted.trace(X)
    summary = summarize_trace(trace, pd.Series(y, range(500, 0, -1)), ["$line$", "kernel"])
    assert summary.reached.tolist() == [500, 500 - summary.answered.iloc[0]]
    assert summary.accuracy @ summary.share == pytest.approx(fitted.score(X, y))
    assert summary.kernel_evaluations.tolist() == [0, costs["kernel_evaluations"]]
    ax = plot_trace(summary, "kernel_evaluations", Figure().subplots())
    heights = [bar.get_height() / 100 for bar in ax.patches]
    assert heights == pytest.approx([*summary.share, *summary.accuracy, 0, 1])
    assert ax.get_xticklabels()[0].get_text().startswith(r"\$line\$")
    assert "accuracy" not in summarize_trace(trace)
    with pytest.raises(ValueError, match="3 true labels"):
        summarize_trace(trace, y[:3])


def test_the_frontiers_plot_rings_the_point_in_use(fitted):
    frontier = fitted.frontier_
    ring = plot_frontier(frontier, fitted.point_, Figure().subplots()).lines[-1]
    cost = frontier.cost[fitted.point_] / frontier.cost[frontier.yardstick].item()
    assert ring.get_xydata().tolist() == [[cost, frontier.score[fitted.point_]]]
