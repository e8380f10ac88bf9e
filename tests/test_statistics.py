import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from stratlib import mean_average_precision, relation_f1
from stratlib.report import MeanF1, bootstrap_interval, paired_test, proportion_interval


def noisy(truth, accuracy, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(truth)) < accuracy, truth, random.permutation(truth))


TRUTH = np.random.default_rng(0).choice(["pos", "neg", "neutral"], 400)
FIRST, SECOND = noisy(TRUTH, 0.8, 1), noisy(TRUTH, 0.72, 2)


def test_wilson_interval_at_zero_has_its_closed_form():
    z = stats.norm.ppf(0.975)
    assert proportion_interval(0, 20) == pytest.approx((0, 0, z**2 / (20 + z**2)))


def test_bootstrap_of_accuracy_agrees_with_wilson():
    expected = proportion_interval((FIRST == TRUTH).sum(), len(TRUTH))
    assert bootstrap_interval(TRUTH, FIRST) == pytest.approx(expected, abs=0.007)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20),
    st.sampled_from([None, [0, 2]]),
)
def test_mean_f1_is_scikit_learns(pairs, classes):
    truth, predicted = zip(*pairs, strict=True)
    expected = f1_score(truth, predicted, labels=classes, average="macro", zero_division=0)
    assert MeanF1(classes)(truth, predicted) == pytest.approx(expected)


def test_any_function_gives_what_the_matrix_product_gives():
    def metric(truth, predicted):
        return f1_score(truth, predicted, labels=["pos", "neg"], average="macro")

    arguments = TRUTH, [FIRST, noisy(TRUTH, 0.8, 3)], SECOND
    fast = paired_test(*arguments, MeanF1(["pos", "neg"]), resamples=15)
    assert fast == pytest.approx(paired_test(*arguments, metric, resamples=15))


def test_p_value_of_accuracy_is_mcnemars():
    first, second = FIRST == TRUTH, SECOND == TRUTH
    exact = stats.binomtest((first & ~second).sum(), (first != second).sum()).pvalue
    result = paired_test(TRUTH, FIRST, SECOND, resamples=10_000)
    assert result.p_value == pytest.approx(exact, abs=4 * (2 * exact / 10_000) ** 0.5)
    assert result.low < result.difference < result.high
    assert result.difference == pytest.approx(first.mean() - second.mean())


@given(st.integers(0, 12), st.integers(0, 12), st.integers(1, 40), st.sampled_from([0.9, 0.95]))
def test_the_interval_leaves_out_zero_exactly_when_p_is_significant(wins, losses, ties, confidence):
    first = np.repeat([1, 0, 1], [wins, losses, ties])
    second = np.repeat([0, 1, 1], [wins, losses, ties])
    result = paired_test(np.ones_like(first), first, second, confidence=confidence)
    assert (result.low > 0 or result.high < 0) == (result.p_value < 1 - confidence)


def test_the_interval_of_a_difference_is_as_wide_as_the_normal_one():
    gains = (FIRST == TRUTH).astype(float) - (SECOND == TRUTH)
    expected = stats.norm.interval(0.95, gains.mean(), stats.sem(gains))
    assert paired_test(TRUTH, FIRST, SECOND)[1:3] == pytest.approx(expected, abs=0.005)


def test_a_system_does_not_differ_from_itself():
    unseen = proportion_interval(0, len(TRUTH)).high
    expected = pytest.approx((0, -unseen, unseen, 1), abs=1e-4)
    assert paired_test(TRUTH, FIRST, [FIRST, FIRST]) == expected


def percent(truth, predicted):
    return 100 * np.mean(truth == predicted)


def test_a_perfect_score_has_an_interval_on_the_scale_of_its_metric():
    wilson = np.array(proportion_interval(400, 400))
    assert bootstrap_interval(TRUTH, TRUTH) == pytest.approx(wilson, abs=1e-4)
    assert bootstrap_interval(TRUTH, TRUTH, MeanF1()) == pytest.approx(wilson, abs=1e-4)
    in_percent = bootstrap_interval(TRUTH, TRUTH, percent, resamples=20)
    assert in_percent == pytest.approx(100 * wilson, abs=0.01)


@pytest.mark.parametrize("metric", [None, MeanF1()])
@pytest.mark.parametrize(("wins", "losses"), [(0.5, 0), (2, 0), (4.5, 0), (8, 0), (1, 3), (9, 6)])
def test_the_interval_covers_where_few_answers_differ(wins, losses, metric):
    """Of 100 examples, only the first system gets `wins` right, on average."""
    random, covered = np.random.default_rng(0), []
    for seed in range(150):
        truth, luck = random.integers(2, size=100), random.uniform(0, 100, 100)
        first, second = truth ^ (luck > 100 - losses), truth ^ (luck < wins)
        result = paired_test(truth, first, second, metric, resamples=400, seed=seed)
        covered.append(result.low <= (wins - losses) / 100 <= result.high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(
    "score",
    [
        lambda numbers, texts: paired_test(numbers, numbers, texts),
        lambda numbers, texts: bootstrap_interval(pd.Series(texts), [numbers, numbers]),
        lambda numbers, texts: bootstrap_interval(numbers, texts, percent),
        lambda numbers, texts: MeanF1()(np.array(numbers, float), texts),
        lambda numbers, texts: MeanF1(["1"])(numbers, numbers),
        lambda numbers, texts: relation_f1(texts, numbers),
        lambda numbers, texts: mean_average_precision(pd.Series([1, "1"]), numbers, numbers),
        lambda numbers, texts: mean_average_precision(numbers, numbers, [7, "7"]),
    ],
)
def test_numbers_are_never_scored_against_texts(score):
    with pytest.raises(ValueError, match="texts such as '[17]' are mixed with numbers"):
        score([1, 0], ["1", "0"])


def test_predictions_of_another_length_are_refused():
    with pytest.raises(ValueError, match="400 true labels"):
        bootstrap_interval(TRUTH, FIRST[1:])
