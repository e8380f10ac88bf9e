"""The tolerance holds, and the answers stay, whatever the form in which the examples come."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_moons
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from stratlib import KernelPA, KernelSVC, LinearPA, Pretrained, StratifiedClassifier, count_costs
from stratlib.datasets import load_questions
from stratlib.kernels import LinearKernel, PartialTreeKernel, RBFKernel
from stratlib.text import BagOfWords, DependencyTrees

X, Y = make_moons(1500, noise=0.15, random_state=0)
FRAME = pd.DataFrame(X, columns=["a", "b"])
seeds = given(st.integers(0, 10**6))


def on_columns(*steps):
    return make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), *steps)


def moons_cascade(**settings):
    levels = [on_columns(RidgeClassifier()), on_columns(SVC(C=10))]
    return StratifiedClassifier(levels, tolerance=0.02, costs=[1, 20], **{"cv": 3} | settings)


@pytest.mark.parametrize("copies", [1, 3])
@settings(max_examples=3)
@seeds
def test_a_column_that_no_level_reads_changes_nothing(copies, seed):
    random, rows = np.random.default_rng(seed), np.tile(np.arange(300), copies)
    frame = FRAME.iloc[rows].reset_index(drop=True)
    plain = moons_cascade().fit(frame, Y[rows])
    wider = frame.assign(
        id=np.arange(len(rows)),
        missing=np.where(random.random(len(rows)) < 0.1, 999999, 0),
        text=random.choice(["New York City", "Rio de Janeiro"], len(rows)),
    )
    assert plain.frontier_.reach_2[plain.point_] < 0.8
    pd.testing.assert_frame_equal(moons_cascade().fit(wider, Y[rows]).frontier_, plain.frontier_)


@settings(max_examples=5)
@given(st.floats(-9, 9), st.floats(-1e3, 1e3))
def test_rescaling_a_standardised_column_changes_nothing(exponent, shift):
    rescaled = FRAME.assign(a=(FRAME.a + shift) * 10**exponent)
    plain, other = (moons_cascade().fit(own[:500], Y[:500]) for own in (FRAME, rescaled))
    assert other.frontier_.cost[other.point_] == pytest.approx(
        plain.frontier_.cost[plain.point_], rel=0.3
    )
    assert (other.predict(rescaled[500:]) == plain.predict(FRAME[500:])).mean() > 0.99


@pytest.mark.parametrize("column", ["sentinel", "places"])
def test_an_odd_column_that_the_levels_read_does_not_make_rows_one(column):
    random = np.random.default_rng(0)
    odd = {
        "sentinel": np.where(random.random(len(Y)) < 0.1, 999999, 0),
        "places": random.choice(["New York City", "Rio de Janeiro"], len(Y)),
    }
    frame = FRAME.assign(odd=odd[column])

    def numbers(rows):
        return rows[["a", "b"]]

    steps = [make_pipeline(FunctionTransformer(numbers), own) for own in (LinearSVC(), SVC(C=10))]
    cascade = StratifiedClassifier(steps, tolerance=0.02, cv=3).fit(frame[:1000], Y[:1000])
    assert cascade.frontier_.score[cascade.point_] > 0.95
    assert (cascade.trace(frame[1000:]).level == 1).mean() > 0.4


@settings(max_examples=4)
@given(st.permutations([0, 1, 2]))
def test_the_order_of_a_models_classes_changes_nothing(order):
    points, numbers = make_classification(
        400, 6, n_informative=5, n_redundant=0, n_classes=3, random_state=0
    )
    labels = np.array(["x", "y", "z"])[numbers]
    model = KNeighborsClassifier().fit(points[200:], labels[200:])

    def cascade(order):
        expert = Pretrained(lambda rows: model.predict_proba(rows)[:, order], model.classes_[order])
        levels = [RidgeClassifier(), expert]
        return StratifiedClassifier(levels, tolerance=0.05, cv=2).fit(points[:200], labels[:200])

    plain, reordered = cascade([0, 1, 2]), cascade(order)
    pd.testing.assert_frame_equal(reordered.frontier_, plain.frontier_)
    assert_array_equal(reordered.predict(points), plain.predict(points))


@settings(max_examples=3)
@seeds
def test_sorting_the_rows_under_the_users_folds_changes_nothing(seed):
    fold = np.random.default_rng(seed).integers(3, size=600)
    plain, ordered = (
        moons_cascade(cv=PredefinedSplit(fold[rows])).fit(FRAME.iloc[rows], Y[rows])
        for rows in (np.arange(600), np.argsort(X[:600, 0]))
    )
    alone = [own.frontier_.score[own.frontier_.yardstick].item() for own in (plain, ordered)]
    assert alone[0] == pytest.approx(alone[1], abs=0.004)
    assert (plain.predict(FRAME[600:]) == ordered.predict(FRAME[600:])).mean() > 0.98


@pytest.mark.parametrize("cv", [KFold(5), GroupKFold(5)])
def test_plans_are_judged_on_rows_from_every_fold(cv):
    # A line is right on the first 6,000 rows, and no better than chance on the rest.
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (10_000, 2))
    hard = np.arange(10_000) >= 6000
    labels = np.where(hard, points[:, 0] * points[:, 1] > 0, points[:, 0] > 0)
    points = np.column_stack([points, hard])
    if isinstance(cv, GroupKFold):
        splits = cv.split(points, labels, np.arange(10_000) // 2000)
        cv = sorted(splits, key=lambda split: split[1][0])
    levels = [RidgeClassifier(), KNeighborsClassifier()]
    cascade = StratifiedClassifier(levels, train_on="all", cv=cv).fit(points, labels)
    assert hard[cascade.held_out_.index].mean() == pytest.approx(0.4, abs=0.01)
    assert (
        cascade.score(points, labels) > levels[1].fit(points, labels).score(points, labels) - 0.02
    )


@pytest.mark.parametrize("column", ["text", "tweet"])
def test_retweets_do_not_flatter_a_level_that_memorises(column):
    random = np.random.default_rng(0)
    originals = [" ".join(f"w{n}" for n in random.integers(3000, size=12)) for _ in range(250)]
    texts = [f"RT @user{n}: {text}" for n, text in enumerate(originals * 4)]
    frame = pd.DataFrame({column: texts, "id": range(1000)})
    levels = [KernelSVC(LinearKernel().on(BagOfWords()).on(column), C) for C in (10, 1)]
    labels = np.tile(random.integers(2, size=250), 4)
    assert StratifiedClassifier(levels, cv=3).fit(frame, labels).frontier_.score.max() < 0.65


@pytest.mark.parametrize("groups", [[7] * 100, ["7", 7, 7.0, "7"] * 25])
def test_one_group_for_all_rows_is_refused(groups):
    with pytest.raises(ValueError, match="one group"):
        moons_cascade().fit(FRAME[:100], Y[:100], groups=groups)


class Cautious(LinearSVC):
    def predict(self, X):
        return np.where(self.decision_function(X).max(axis=1) > 0, super().predict(X), 0)


@pytest.mark.parametrize(
    "level",
    [
        NearestCentroid(),
        BaggingClassifier(SVC(), 5, random_state=0),
        StackingClassifier([("line", RidgeClassifier())], SVC(), cv=2),
        make_pipeline(StandardScaler(), Cautious(dual=False)),
    ],
)
def test_the_answering_level_gives_its_own_answers(level):
    points, labels = make_classification(600, 8, n_informative=6, n_classes=5, random_state=0)
    points = points * np.logspace(0, 1, 8)
    cascade = StratifiedClassifier([RidgeClassifier(), level], 1e9, train_on="all")
    expected = clone(level).fit(points[:300], labels[:300]).predict(points[300:])
    assert_array_equal(cascade.fit(points[:300], labels[:300]).predict(points[300:]), expected)


class Renamed(LinearSVC):
    pass


class LinearInNameOnly(KNeighborsClassifier):
    pass


def test_a_level_is_priced_by_its_kind_and_not_by_its_name():
    texts, labels = [f"text number {n} of a few words" for n in range(40)], [0, 1] * 20

    def cost(model):
        levels = [make_pipeline(BagOfWords(), own) for own in (RidgeClassifier(), model)]
        frontier = StratifiedClassifier(levels, cv=2).fit(texts, labels).frontier_
        return frontier.cost[frontier.yardstick].item()

    assert cost(Renamed()) == cost(LinearSVC()) == pytest.approx(cost(LinearPA()))
    assert cost(LinearInNameOnly(1)) == cost(KNeighborsClassifier(1)) > 5 * cost(LinearSVC())


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "level",
    [
        GridSearchCV(LogisticRegression(), {"tol": [1e-4]}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1]}, cv=2, scoring="f1"),
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(make_pipeline(StandardScaler(), LinearSVC())),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_weights_arrive_with_or_without_routing(level, routing):
    cascade = StratifiedClassifier([level], 1)
    with config_context(enable_metadata_routing=routing):
        plain, weighted = (
            cascade.fit(X[:200], Y[:200], weights).predict(X) == 0
            for weights in (None, np.where(Y[:200] == 0, 0.01, 1))
        )
    assert weighted.sum() < 0.7 * plain.sum()


def test_a_level_that_takes_no_weights_says_so():
    with pytest.raises(TypeError, match="KNeighborsClassifier.fit takes none"):
        StratifiedClassifier([KNeighborsClassifier()], 1).fit(X, Y, np.ones(len(Y)))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_averaging_within_a_budget_is_refused_and_not_dropped(method):
    with pytest.raises(ValueError, match="average=True cannot"):
        getattr(KernelPA(RBFKernel(), budget=10**6, average=True), method)(X[:50], Y[:50])
    by_default, averaged = (KernelPA(RBFKernel(), average=own) for own in (None, True))
    assert_allclose(by_default.fit(X, Y).dual_coef_, averaged.fit(X, Y).dual_coef_)


def test_a_share_that_would_save_little_is_tried_on_one_fold():
    train = load_questions()[0][:200].drop_duplicates("text")
    levels = [LinearPA(features=BagOfWords()), KernelSVC(PartialTreeKernel().on(DependencyTrees()))]
    looked_up = {}
    for costs in (None, "kernel_evaluations"):
        with count_costs() as counted:
            cascade = StratifiedClassifier(levels, costs=costs).fit(train.text, train.label)
        looked_up[costs] = counted["kernel_values"]
        assert (cascade.frontier_.train_share < 1).any() == (costs is not None)
    assert looked_up[None] < 0.85 * looked_up["kernel_evaluations"]
