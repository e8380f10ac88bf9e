"""The paper's experiments on stored kernels, against the same cascades run on raw text."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest

from stratlib import KernelPA, LinearPA, StratifiedClassifier
from stratlib.datasets import load_questions
from stratlib.experiments import paper
from stratlib.experiments.paper_task import Setting, Task, pick
from stratlib.experiments.tuning import try_costs
from stratlib.experiments.verdicts import Verdicts
from stratlib.kernels import LinearKernel, PolynomialKernel
from stratlib.parallel import run_jobs
from stratlib.text import BagOfWords

TRAIN, TEST = (table[:300] for table in load_questions())
KERNEL = PolynomialKernel().on(BagOfWords())
COSTS = dict.fromkeys(["*LIN", "*LIN >", "LIN+POLY", "*LIN > LIN+POLY"], 0.5)
PA, SVM = (Setting(learner, "*LIN > LIN+POLY", 0.8) for learner in ("pa", "svm"))


@pytest.fixture(scope="module")
def task():
    return Task.of(TRAIN, TEST, BagOfWords(), {"POLY": KERNEL}, C={"pa": COSTS, "svm": COSTS})


@pytest.fixture(scope="module")
def results(task):
    return task.run([PA, SVM, Setting("svm", "*LIN")], shuffles=1)


def test_stored_kernels_give_what_raw_text_gives_and_the_savings_are_counted(results):
    first = LinearPA(0.5, BagOfWords(), class_weight="balanced")
    last = KernelPA(LinearKernel().on(BagOfWords()) + KERNEL, 0.5, class_weight="balanced")
    cascade = StratifiedClassifier([first, last], 0.8, "average", "per_class", "online")
    trace = cascade.fit(TRAIN.text, TRAIN.label).trace(TEST.text)
    row = pick(results, PA, "Aver")
    assert_array_equal(row.predictions[0], trace.prediction)

    alone = last.fit(TRAIN.text, TRAIN.label)
    by_class = np.count_nonzero(alone.dual_coef_) * len(TEST)
    assert_allclose(row.saving, 100 * (1 - trace.kernel_evaluations.sum() / by_class))
    assert_allclose(row.text_saving, 100 * np.mean(trace.level == 1))


def test_distinct_pairs_are_those_that_the_kernel_looks_up(task, results, monkeypatch):
    cascade = task.cascade(SVM).fit(np.arange(300)[:, None], TRAIN.label)
    stored, pairs = type(task.kernels["LIN"]), set()
    look_up = stored._values

    def watch(kernel, rows, columns):
        pairs.update((row, column) for row in rows.tolist() for column in columns.tolist())
        return look_up(kernel, rows, columns)

    monkeypatch.setattr(stored, "_values", watch)
    cascade.predict(np.arange(300, 600)[:, None])
    assert pick(results, SVM).pairs == len(pairs)


def test_a_task_may_have_two_classes(task):
    labels = np.where(task.labels == "HUM", "person", "other")
    results = Task(labels, 300, task.bags, task.kernels, task.C).run([SVM])
    assert (results.score > np.mean(labels[300:] == "other")).all()


def test_threads_do_not_change_a_linear_svm(task, monkeypatch):
    def weights(task, seed):
        cascade = task.cascade(Setting("svm", "*LIN"), seed)
        cascade.fit(np.arange(600)[:, None], task.labels)
        return [model[-1].coef_ for model in cascade.levels_[0]]

    monkeypatch.setenv("STRATLIB_THREADS", "4")
    assert_array_equal(
        list(run_jobs(weights, task, range(12), "")), [weights(task, seed) for seed in range(12)]
    )


def test_tuning_reads_no_test_label(task):
    scrambled = np.concatenate([task.labels[:300], ["?"] * 300])
    other = Task(scrambled, 300, task.bags, task.kernels, task.C)
    ours, theirs = (try_costs(t, SVM, "*LIN >", [0.01, 3], splits=2) for t in (task, other))
    assert ours.equals(theirs)
    assert ours.score.nunique() == 2


def test_a_verdict_agrees_with_mcnemars_test(task, results):
    verdicts = Verdicts(task, results)
    verdicts.beats_the_bag(SVM.monolithic())
    kernel, bag = (
        pick(results, setting).predictions[0] == task.truth
        for setting in (SVM.monolithic(), Setting("svm", "*LIN"))
    )
    exact = binomtest(int((kernel & ~bag).sum()), int((kernel != bag).sum())).pvalue
    row = verdicts.table.iloc[0]
    assert row.p_value == pytest.approx(exact, abs=0.04)
    assert (row.verdict == "held") == (exact < 0.05 and kernel.sum() > bag.sum())


def test_the_tables_name_every_cascade_of_the_paper():
    assert [len(paper.table_settings(table)) for table in (1, 2, 3)] == [24, 6, 12]
