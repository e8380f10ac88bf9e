"""The paper's experiments on stored kernels, against the same cascades run on raw text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone

from stratlib import KernelPA, LinearPA, StratifiedClassifier
from stratlib._support.parallel import run_jobs
from stratlib.datasets import load_questions
from stratlib.experiments import comparison, paper, paper_choices
from stratlib.experiments.paper_choices import Choice, Choices
from stratlib.experiments.paper_levels import Bags
from stratlib.experiments.paper_task import Setting, Task, pick
from stratlib.experiments.tuning import Tuner, climb
from stratlib.experiments.verdicts import Verdicts, lead, verdict
from stratlib.kernels import LinearKernel, PolynomialKernel, StoredKernel
from stratlib.report import MeanF1
from stratlib.scores.intervals import Interval
from stratlib.text import BagOfWords

TRAIN, TEST = (table[:300] for table in load_questions())
TRAIN_ROWS, TEST_ROWS = np.arange(300), np.arange(300, 600)
KERNEL = PolynomialKernel().on(BagOfWords())
COSTS = dict.fromkeys(["*LIN", "LIN+POLY", "*LIN > LIN+POLY"], 0.5)
PA, SVM = (Setting(learner, "*LIN > LIN+POLY", 1.0) for learner in ("pa", "svm"))


@pytest.fixture(scope="module")
def task():
    return Task.of(TRAIN, TEST, BagOfWords(), {"POLY": KERNEL}, C={"pa": COSTS, "svm": COSTS})


@pytest.fixture(scope="module")
def results(task):
    return task.run([PA, SVM, Setting("svm", "*LIN")], shuffles=1)


def test_stored_kernels_give_what_raw_text_gives_and_the_savings_are_counted(results):
    options = {"class_weight": "balanced", "average": False}
    first = LinearPA(0.5, BagOfWords(), **options)
    last = KernelPA(LinearKernel().on(BagOfWords()) + KERNEL, 0.5, **options)
    cascade = StratifiedClassifier([first, last], 1.0, "average", "per_class", "online")
    stream = TRAIN.iloc[np.random.default_rng(0).permutation(300)]
    trace = cascade.partial_fit(stream.text, stream.label).trace(TEST.text)
    row = pick(results, PA, "Aver")
    assert_array_equal(row.predictions[0], trace.prediction)

    alone = clone(last).partial_fit(stream.text, stream.label)
    by_class = np.count_nonzero(alone.dual_coef_) * len(TEST)
    assert_allclose(row.saving, 100 * (1 - trace.kernel_evaluations.sum() / by_class))
    assert_allclose(row.text_saving, 100 * np.mean(trace.level == 1))


def test_distinct_pairs_are_those_that_the_kernel_looks_up(task, results, monkeypatch):
    cascade, pairs, look_up = task.fit(SVM, TRAIN_ROWS), set(), StoredKernel._values

    def watch(kernel, rows, columns):
        pairs.update((row, column) for row in rows.tolist() for column in columns.tolist())
        return look_up(kernel, rows, columns)

    monkeypatch.setattr(StoredKernel, "_values", watch)
    cascade.predict(TEST_ROWS[:, None])
    assert pick(results, SVM).pairs == len(pairs)


def test_training_is_counted_class_by_class(task, results):
    assert pick(results, SVM.monolithic()).training_evaluations == 6 * (300 * 299 // 2)
    model, met = task.level("pa", "LIN+POLY", 0.5), []
    for row in np.random.default_rng(0).permutation(300):
        model.partial_fit([[row]], [task.labels[row]], np.unique(task.labels))
        met.append(np.count_nonzero(model.dual_coef_))  # by the next example
    assert pick(results, PA.monolithic()).training_evaluations == sum(met[:-1])


def test_rounding_in_a_kernel_does_not_change_a_three_level_svm(task):
    """At a margin of 1 the middle level's free support vectors are all ties."""
    setting = Setting("svm", "*LIN > LIN > POLY")
    costs = {"svm": dict.fromkeys([*setting.cost_names(), "POLY"], 3.0)}

    def trial(seed):
        noise = np.random.default_rng(seed).normal(0, 1e-7, (600, 600))
        matrix = task.kernels["LIN"].matrix * (1 + noise + noise.T)
        kernels = task.kernels | {"LIN": StoredKernel(matrix)}
        return replace(task, kernels=kernels, C=costs).trial(setting)

    first, second = trial(0), trial(1)
    assert first.training_evaluations == second.training_evaluations
    assert_array_equal(first.predictions["MCompl"], second.predictions["MCompl"])


def test_a_task_may_have_two_classes(task):
    labels = np.where(task.labels == "HUM", "person", "other")
    results = replace(task, labels=labels).run([SVM])
    assert (results.score > 100 * np.mean(labels[300:] == "other")).all()


def test_threads_do_not_change_a_linear_svm(task, monkeypatch):
    def scores(task, seed):
        unsolved = replace(task, bags=Bags(task.bags.matrix))
        model = unsolved.fit(Setting("svm", "*LIN"), TRAIN_ROWS, seed)
        return model.decision_function(TEST_ROWS[:, None])

    monkeypatch.setenv("STRATLIB_THREADS", "4")
    assert_array_equal(list(run_jobs(scores, task, range(8), "")), [scores(task, 0)] * 8)


def test_tuning_reads_no_test_label(task):
    scrambled = replace(task, labels=np.concatenate([task.labels[:300], ["?"] * 300]))
    ours, theirs, other_cost = (
        Tuner(each, splits=2).validate(SVM, C)
        for each, C in [(task, 3), (scrambled, 3), (task, 0.01)]
    )
    assert_array_equal(ours, theirs)
    assert (ours != other_cost).any()


@given(st.integers(1, 8), st.integers(0, 9))
def test_a_climb_ends_at_the_peak_with_both_neighbours_tried(peak, start):
    chosen, tried = climb(lambda value: np.array([0, 1]) - abs(value - peak), range(10), start)
    assert chosen == peak and {peak - 1, peak + 1} <= set(tried)


def test_a_climb_takes_no_step_that_is_within_the_noise():
    scores = {0: [0, 0], 1: [5, 5], 2: [9, 2]}
    assert climb(lambda value: np.array(scores[value]), range(3), 1)[0] == 1


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [(1, 3, "holds", "fails"), (-3, -1, "fails", "holds"), (0, 3, "not shown", "not shown")],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(low, high, above, below):
    measured = Interval((low + high) / 2, low, high)
    assert [verdict(measured, side, 0) for side in ("above", "below")] == [above, below]


def test_a_claims_interval_is_the_normal_one_for_a_single_run(task, results):
    verdicts = Verdicts(task, results)
    verdicts.beats_the_bag(SVM.monolithic())
    kernel, bag = (
        100.0 * (pick(results, setting).predictions[0] == task.truth)
        for setting in (SVM.monolithic(), Setting("svm", "*LIN"))
    )
    row, gains = verdicts.table.iloc[0], kernel - bag
    assert row.measured == pytest.approx(gains.mean())
    expected = stats.norm.interval(0.95, gains.mean(), stats.sem(gains))
    assert (row.low, row.high) == pytest.approx(expected, abs=0.5)


def test_a_lead_that_rests_on_one_lucky_shuffle_is_not_shown(task):
    right, wrong = task.truth, np.full(300, "?")
    measured = lead(task, np.array([right, wrong, wrong]), np.array([wrong] * 3))
    assert measured.score == pytest.approx(100 / 3)
    assert verdict(measured, "above", 0) == "not shown"


def test_no_loss_is_not_shown_at_a_saving_that_no_margin_gave(task, results):
    verdicts = Verdicts(task, results)
    verdicts.no_loss_at(pick(results, SVM).saving + 20, SVM)
    assert verdicts.table.verdict.item() == "not shown"


def test_one_example_is_the_most_that_one_mistake_costs(task):
    assert task.one_example() == pytest.approx(100 / 300)
    small = replace(task, labels=np.array(list("aabbb")), train_size=0, f1=MeanF1(["a", "b"]))
    assert small.one_example() == pytest.approx(1 - (2 / 3 + 6 / 7) / 2)


def test_the_tables_name_every_cascade_of_the_paper():
    assert [len(paper.table_settings(table)) for table in (1, 2, 3)] == [24, 6, 12]


def test_a_table_has_the_papers_rows_with_its_figures_in_brackets():
    cells = paper.published(2).rename(columns={"score": "published"})
    cells = cells.assign(learner=cells.learner.str.upper(), published_saving=cells.saving_percent)
    table = paper.in_paper_layout(cells.assign(score=50.0, saving=10.0), "accuracy", 1)
    assert table.iloc[2].tolist() == [
        *("*LIN", "RBF", "SPTK"),
        *("50.0 (87.9)", "50.0 (88.2)", "50.0 (88.6)", "10 (89)"),
        *("50.0 (88.0)", "50.0 (90.0)", "50.0 (91.6)", "10 (92)"),
    ]


@pytest.mark.parametrize(
    ("score", "saving", "passes"), [(90.4, 70, True), (90.6, 70, False), (90.2, 72, False)]
)
def test_a_run_may_differ_from_the_committed_one_by_one_example(tmp_path, score, saving, passes):
    cell = {"learner": ["SVM"], "levels": "SPTK", "rule": "", "one_example": 0.2}
    for name, figures in {"old": (90.2, 70), "new": (score, saving)}.items():
        (tmp_path / name / "figures").mkdir(parents=True)
        table = pd.DataFrame(cell).assign(score=figures[0], saving=figures[1])
        table.to_csv(tmp_path / name / "figures/table1.csv", index=False)
    arguments = [str(tmp_path / "new"), "--against", str(tmp_path / "old")]
    assert (CliRunner().invoke(comparison.main, [*arguments, "1"]).exit_code == 0) == passes
    missing = CliRunner().invoke(comparison.main, [*arguments, "2"])
    assert missing.exit_code == 1 and "table2.csv" in missing.stderr


def test_our_own_reading_of_the_paper_gives_the_tables_figures(task):
    costs = {"svm": dict.fromkeys(["*LIN", "SPTK", "*LIN > SPTK"], 1.0)}
    train, test = (part.assign(bow=[{"x": 1}] * 300) for part in (TRAIN, TEST))
    choices = Choices.of(train, test, {"spaCy's": KERNEL}, costs)
    row = choices.run([Choice("svm", "spaCy's", "words", "unit length", 1.0, "seen")]).iloc[0]

    direct = replace(task, kernels={"SPTK": task.kernels["POLY"]}, C=costs)
    at_one, narrow = (Setting("svm", "*LIN > SPTK", margin) for margin in (1.0, row.margin))
    results = direct.run([at_one, narrow])
    assert row.cascade == pytest.approx(pick(results, at_one).score, abs=1)
    assert row.margin_saving == pytest.approx(pick(results, narrow).saving, abs=2)
    assert row.near and row.margin_saving == pytest.approx(90, abs=3)
    assert row.lost == pytest.approx(row.kernel - pick(results, narrow).score, abs=1)


def test_a_choice_that_alone_sets_the_loss_explains_all_of_it():
    readings = pd.DataFrame(paper_choices.every_choice(paper_choices.OPTIONS))
    readings = readings.assign(near=True, lost=np.where(readings.scaling == "binary", 2.0, 6.0))
    effects = paper_choices.effects(readings, "svm")
    assert effects.index[0] == "scaling"
    assert_allclose(effects["Explains (%)"], [100, 0, 0, 0, 0, 0], atol=1e-9)
