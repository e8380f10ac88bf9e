"""`saving_curve`, against each of its cascades fitted and scored alone."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score, get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from stratlib import (
    KernelPA,
    KernelSVC,
    LinearPA,
    Pretrained,
    StratifiedClassifier,
    count_costs,
    saving_curve,
)
from stratlib.cascade import Plan
from stratlib.datasets import load_questions
from stratlib.kernels import LinearKernel, PartialTreeKernel, RBFKernel, SumKernel
from stratlib.report import MeanF1, proportion_interval
from stratlib.report.cascade import plot_saving_curve
from stratlib.text import BagOfWords, DependencyTrees

X, Y = make_classification(400, 6, n_informative=5, n_redundant=0, n_classes=4, random_state=0)
Y = np.array(list("abcd"))[Y]
DATA = X, Y, TEST, TRUTH = X[:250], Y[:250], X[250:], Y[250:]
BATCH = [LinearSVC(dual=False), KernelSVC(RBFKernel(0.2))]
ONLINE = [LinearPA(0.03), KernelPA(RBFKernel(0.2))]
RULES = ["last", "confident", "average"]


def best_score(scores):
    return scores.max(axis=1)


@pytest.mark.parametrize("gate", ["gap", "per_class", "contenders", best_score])
@pytest.mark.parametrize("train_on", ["cross_validated", "in_sample", "all", "online"])
def test_a_row_is_that_cascade_fitted_alone(gate, train_on):
    levels = ONLINE if train_on == "online" else BATCH
    cascade = StratifiedClassifier(levels, gate=gate, train_on=train_on, cv=3)
    margins = [0, 0.3, Plan(0.5, (0.6,)), 1, np.inf]
    curve = saving_curve(cascade, *DATA, margins, RULES, return_predictions=True)
    assert curve.margin.tolist() == np.repeat([0, 0.3, 0.6, 1, np.inf], 3).tolist()
    for margin, row in zip(np.repeat(margins, 3), curve.itertuples(), strict=True):
        alone = clone(cascade).set_params(margins=margin, rule=row.rule).fit(X, Y)
        trace = alone.trace(TEST)
        assert_array_equal(row.predictions, [trace.prediction])
        assert row.score == pytest.approx(alone.score(TEST, TRUTH))
        assert row.reach == pytest.approx((trace.level == 2).mean())
    assert not hasattr(cascade, "classes_")
    assert curve.saving.iloc[-1] == 0


def test_three_levels_take_a_margin_for_each_gate():
    cascade = StratifiedClassifier([*BATCH, KernelSVC(RBFKernel(0.05), 10)], cv=3)
    with count_costs() as costs:
        curve = saving_curve(cascade, *DATA, [(0.5, 1), 0.8])
    assert costs["kernel_evaluations"] == 2 * (250 * 251 // 2 + 150 * 250)
    for row in curve.itertuples():
        trace = clone(cascade).set_params(margins=row.margin).fit(X, Y).trace(TEST)
        assert row.score == pytest.approx((trace.prediction == TRUTH).mean())
        assert row.reach == pytest.approx((trace.level == 3).mean())


@pytest.mark.parametrize("gate", ["gap", "per_class", "contenders"])
@pytest.mark.parametrize("train_on", ["in_sample", "cross_validated", "online"])
def test_a_whole_curve_evaluates_each_kernel_value_once(gate, train_on):
    levels = ONLINE if train_on == "online" else BATCH
    with count_costs() as costs:
        saving_curve(StratifiedClassifier(levels, gate=gate, train_on=train_on), *DATA, seeds=2)
    assert costs["kernel_evaluations"] == 250 * 251 // 2 + 150 * 250


def test_from_raw_text_each_is_parsed_once_and_learnt_features_do_not_leak():
    questions = load_questions()[0][:200].drop_duplicates("text")
    train, test = questions[:140], questions[140:]
    trees = PartialTreeKernel().on(DependencyTrees("lct", cache=False))
    kernel = SumKernel(trees, LinearKernel().on(BagOfWords()), normalize=True)
    cascade = StratifiedClassifier([make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(kernel)])
    with count_costs() as costs:
        curve = saving_curve(cascade, train.text, train.label, test.text, test.label, [0.3, 0.8])
    assert costs["texts_parsed"] == len(questions)
    alone = cascade.set_params(margins=0.8).fit(train.text, train.label)
    assert curve.score[1] == pytest.approx(alone.score(test.text, test.label))


@pytest.mark.parametrize("last", [BATCH[1], SVC(gamma=0.2)])
def test_the_saving_is_the_papers(last):
    cascade = StratifiedClassifier([BATCH[0], last], gate="per_class", train_on="in_sample")
    row = saving_curve(cascade, *DATA, [0.8]).iloc[0]
    met, alone, pairs, all_pairs = 0, 0, set(), set()
    for label in "abcd":
        line = clone(BATCH[0]).fit(X, label == Y)
        rows = np.flatnonzero(abs(line.decision_function(X)) < 0.805)
        support = rows[clone(last).fit(X[rows], Y[rows] == label).support_]
        asked = np.flatnonzero(abs(line.decision_function(TEST)) < 0.8)
        whole = clone(last).fit(X, label == Y).support_
        met, alone = met + len(asked) * len(support), alone + len(TEST) * len(whole)
        pairs |= {(example, vector) for example in asked for vector in support}
        all_pairs |= set(whole)
    assert row.saving == pytest.approx(1 - met / alone)
    assert row.pair_saving == pytest.approx(1 - len(pairs) / len(all_pairs) / len(TEST))


def test_the_contenders_saving_counts_their_own_support_vectors():
    cascade = StratifiedClassifier(BATCH, gate="contenders", train_on="all")
    row = saving_curve(cascade, *DATA, [0.5]).iloc[0]
    scores = clone(BATCH[0]).fit(X, Y).decision_function(TEST)
    asked = scores > scores.max(axis=1, keepdims=True) - 0.5
    sizes = np.count_nonzero(clone(BATCH[1]).fit(X, Y).dual_coef_, axis=1)
    met = (asked[asked.sum(axis=1) > 1] @ sizes).sum()
    assert row.saving == pytest.approx(1 - met / sizes.sum() / len(TEST))


def test_chance_and_the_oracle_by_enumeration():
    levels, test, truth = [RidgeClassifier(), KNeighborsClassifier(1)], TEST[:12], TRUTH[:12]
    first, last = (clone(level).fit(X, Y).predict(test) == truth for level in levels)
    curve = saving_curve(StratifiedClassifier(levels), X, Y, test, truth, [0.1, 0.3, 0.6, 9])
    for row in curve.itertuples():
        sent = [np.isin(range(12), own) for own in combinations(range(12), round(12 * row.reach))]
        scores = np.where(sent, last, first).mean(axis=1)
        assert (row.random, row.oracle) == pytest.approx((scores.mean(), scores.max()))
        assert row.saving == pytest.approx(1 - row.reach)


def test_a_person_as_the_last_level_is_asked_once_about_each_example():
    labels = dict(zip(map(tuple, TEST), TRUTH, strict=True))
    person = Pretrained(lambda rows: [labels[tuple(row)] for row in rows])
    curve = saving_curve(StratifiedClassifier([BATCH[0], person]), *DATA, seeds=2)
    assert person.calls_ == len(TEST)
    assert curve.score.is_monotonic_increasing
    assert_allclose(curve.oracle, np.minimum(curve.first_alone + curve.reach, 1))
    assert (curve.random <= curve.score).all()


def test_seeds_shuffle_a_stream_and_give_its_spread():
    row = saving_curve(StratifiedClassifier(ONLINE, train_on="online"), *DATA, [1], seeds=3).iloc[0]
    scores = pd.Series(
        StratifiedClassifier([LinearPA(0.03, random_state=seed), ONLINE[1]], 1, train_on="online")
        .fit(X, Y)
        .score(TEST, TRUTH)
        for seed in range(3)
    )
    assert (row.score, row.spread) == pytest.approx((scores.mean(), scores.std()))
    assert row.spread > 0


@pytest.mark.parametrize("scoring", ["f1_macro", "balanced_accuracy", MeanF1(["a", "c"])])
def test_any_score_and_a_test_class_that_training_lacks(scoring):
    cascade, truth = StratifiedClassifier(BATCH, 0.5), np.array(["new", *TRUTH[1:]])
    row = saving_curve(cascade, X, Y, TEST, truth, [0.5], scoring=scoring).iloc[0]
    cascade.fit(X, Y)
    if isinstance(scoring, str):
        assert row.score == pytest.approx(get_scorer(scoring)(cascade, TEST, truth))
    else:
        expected = f1_score(truth, cascade.predict(TEST), labels=["a", "c"], average="macro")
        assert row.score == pytest.approx(expected)
    assert row.low < row.score < row.high
    assert row.loss_low < row.last_alone - row.score < row.loss_high


def test_the_interval_is_about_wilsons():
    row = saving_curve(StratifiedClassifier(BATCH), *DATA, [1]).iloc[0]
    wilson = proportion_interval(round(150 * row.score), 150)
    assert row.high - row.low == pytest.approx(wilson.high - wilson.low, rel=0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"margins": []}, "one or more margins"),
        ({"margins": "auto"}, "one or more margins"),
        ({"margins": [-1]}, "at least 0"),
        ({"rules": ["MCompl"]}, "rule must be"),
        ({"seeds": 0}, "seeds"),
        ({"scoring": "acuracy"}, "scoring="),
        ({"y_test": np.arange(150) % 4}, "mixed with numbers"),
        ({"y_test": np.char.upper(TRUTH)}, "no test label"),
    ],
)
def test_bad_input_is_named_before_any_training(settings, message):
    with count_costs() as costs, pytest.raises(ValueError, match=message):
        saving_curve(StratifiedClassifier(BATCH), X, Y, TEST, **{"y_test": TRUTH} | settings)
    assert not costs


def test_the_plot_draws_each_rule_of_each_curve():
    curve = saving_curve(StratifiedClassifier(BATCH), *DATA, [0.2, 1], ["last", "average"])
    ax = plot_saving_curve({"$x$": curve, "one": curve[curve.rule == "last"]}, Figure().subplots())
    labels = [line.get_label() for line in ax.lines]
    assert labels[:3] == [r"\$x\$, last", r"\$x\$, average", "one"]
    expected = curve[curve.rule == "average"][["saving", "score"]][::-1]
    assert_allclose(ax.lines[1].get_xydata(), expected)
    assert ax.lines[-1].get_ydata()[0] == curve.first_alone[0]
