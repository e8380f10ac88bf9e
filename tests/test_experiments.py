"""The paper's experiments: their tables and verdicts, and the results that are committed."""

import numpy as np
import pandas as pd
import papermill
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import KernelPA, KernelSVC, LinearPA, StratifiedClassifier, saving_curve
from stratlib.datasets import load_questions
from stratlib.experiments import comparison, paper
from stratlib.experiments.paper import Setting, point
from stratlib.experiments.verdicts import Verdicts, effects, lead, verdict
from stratlib.kernels import LinearKernel, PolynomialKernel, StoredKernel
from stratlib.report import MeanF1
from stratlib.report.run import HOME
from stratlib.scores.intervals import Interval
from stratlib.text import BagOfWords

TRAIN, TEST = (table[:300] for table in load_questions())
DATA = X, Y, X_TEST, TRUTH = paper.numbered(TRAIN, TEST)
MATRIX = BagOfWords().fit_transform([*TRAIN.text, *TEST.text])
BAGS = paper.rows_of(MATRIX)
LIN, POLY = (StoredKernel.of(kernel, MATRIX) for kernel in (LinearKernel(), PolynomialKernel()))
PA, SVM = (Setting(learner, "*LIN > POLY") for learner in ("pa", "svm"))
ONLINE = {"class_weight": "balanced", "average": False}


def linear_svm(C):
    svm = LinearSVC(loss="hinge", C=C, class_weight=paper.class_costs(Y), tol=1e-5, max_iter=10**6)
    return make_pipeline(BAGS, svm)


def kernel_svm(kernel, C=0.5):
    return KernelSVC(kernel, C, class_weight="balanced", tol=1e-5)


def curve(levels, train_on="in_sample", margins=(0, 0.5, 1, np.inf)):
    cascade = StratifiedClassifier(levels, gate="per_class", train_on=train_on)
    return saving_curve(cascade, *DATA, margins, paper.RULES.values(), return_predictions=True)


@pytest.fixture(scope="module")
def curves():
    return {
        PA: curve([LinearPA(0.5, BAGS, **ONLINE), KernelPA(POLY, 0.5, **ONLINE)], "online"),
        SVM: curve([linear_svm(0.5), kernel_svm(POLY)]),
        Setting("svm", "*LIN > *LIN"): curve([linear_svm(0.5), linear_svm(3)]),
    }


def test_stored_kernels_give_what_raw_text_gives_and_the_savings_are_counted(curves):
    first = LinearPA(0.5, BagOfWords(), **ONLINE)
    last = KernelPA(PolynomialKernel().on(BagOfWords()), 0.5, **ONLINE)
    cascade = StratifiedClassifier([first, last], 1.0, "average", "per_class", "online")
    trace = cascade.fit(TRAIN.text, TRAIN.label).trace(TEST.text)
    assert_array_equal(point(curves[PA], 1, "Aver").predictions[0], trace.prediction)

    by_class = np.count_nonzero(clone(last).fit(TRAIN.text, TRAIN.label).dual_coef_) * len(TEST)
    saved = paper.savings(curves, [PA], 1).iloc[0]
    assert_allclose(saved["Evaluations (%)"], 100 * (1 - trace.kernel_evaluations.sum() / by_class))
    assert_allclose(saved["Texts (%)"], 100 * np.mean(trace.level == 1))


def test_distinct_pairs_are_those_that_the_kernel_looks_up(curves, monkeypatch):
    levels, pairs, look_up = [linear_svm(0.5), kernel_svm(POLY)], set(), StoredKernel._values
    cascade = StratifiedClassifier(levels, 1, gate="per_class", train_on="in_sample").fit(X, Y)
    alone = len(kernel_svm(POLY).fit(X, Y).support_) * len(TEST)

    def watch(kernel, rows, columns):
        pairs.update((row, column) for row in rows.tolist() for column in columns.tolist())
        return look_up(kernel, rows, columns)

    monkeypatch.setattr(StoredKernel, "_values", watch)
    cascade.predict(X_TEST)
    assert point(curves[SVM], 1).pair_saving == pytest.approx(1 - len(pairs) / alone)


def test_training_is_counted_class_by_class(curves):
    assert point(curves[SVM], np.inf).training_evaluations == 6 * (300 * 299 // 2)
    model, met = KernelPA(POLY, 0.5, **ONLINE), []
    for row in LinearPA().passes(300)[0]:
        model.partial_fit([[row]], [Y[row]], np.unique(Y))
        met.append(np.count_nonzero(model.dual_coef_))  # by the next example
    assert point(curves[PA], np.inf).training_evaluations == sum(met[:-1])


def test_rounding_in_a_kernel_does_not_change_a_three_level_svm():
    """At a margin of 1 the middle level's free support vectors are all ties."""

    def trial(seed):
        noise = np.random.default_rng(seed).normal(0, 1e-7, (600, 600))
        middle = kernel_svm(StoredKernel(LIN.matrix * (1 + noise + noise.T)), 3)
        return curve([linear_svm(3), middle, kernel_svm(POLY, 3)], margins=[1]).iloc[0]

    first, second = trial(0), trial(1)
    assert first.training_evaluations == second.training_evaluations
    assert_array_equal(first.predictions, second.predictions)


def test_class_costs_make_liblinear_the_papers_svm():
    """LIBLINEAR's intercept is a feature of ones, so it has no exact twin: a few answers differ."""
    ours, twin = linear_svm(1).fit(X, Y), kernel_svm(LIN, 1).fit(X, Y)
    assert np.abs(ours.decision_function(X_TEST) - twin.decision_function(X_TEST)).mean() < 0.03


def test_a_curve_is_judged_by_its_area_and_so_by_a_dip():
    flat = pd.DataFrame({"saving": [1, 0.75, 0.5, 0], "score": [0.8, 0.8, 0.8, 0.9]})
    assert paper.mean_over_savings(flat) == pytest.approx(0.8)
    dipped = flat.assign(score=[0.8, 0.6, 0.8, 0.9])
    assert paper.mean_over_savings(dipped) == pytest.approx(0.7, abs=1e-3)


def test_a_choice_is_the_best_mean_and_leads_the_next_best_split_by_split():
    scores = {0.1: [5, 7, 9], 1: [4, 5, 6], 3: [0, 0, 10]}
    trials = pd.DataFrame(
        {"learner": "svm", "level": "RBF", "value": np.nan, "C": C, "split": split, "score": score}
        for C, own in scores.items()
        for split, score in enumerate(own)
    )
    chosen = paper.choices(trials).loc["SVM", "RBF"]
    assert chosen.tolist() == ["", "0.1", "0.1 to 3", 7, 2, pytest.approx(stats.sem([1, 2, 3]))]
    unsteady = trials.assign(score=trials.score.replace(10, 30))
    assert paper.choices(unsteady).C.item() == "3"
    assert paper.choices(unsteady.assign(learner="pa")).C.item() == "0.1"


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [
        (1, 3, "holds", "fails"),
        (-3, -1, "fails", "holds"),
        (0, 3, "not shown", "not shown"),
        (3e-15, 4, "not shown", "not shown"),
        (-4, -3e-15, "not shown", "not shown"),
    ],
)
@pytest.mark.parametrize("bound", [0, -2])
def test_a_verdict_needs_the_whole_interval_on_one_side(low, high, above, below, bound):
    measured = Interval(*(bound + value for value in ((low + high) / 2, low, high)))
    assert [verdict(measured, side, bound) for side in ("above", "below")] == [above, below]


def test_a_claims_interval_is_the_normal_one_for_a_single_run(curves):
    verdicts = Verdicts(curves, TRUTH)
    verdicts.beats_the_bag("svm", "POLY")
    kernel, bag = (
        100.0 * (model.fit(X, Y).predict(X_TEST) == TRUTH)
        for model in (kernel_svm(POLY), linear_svm(3))
    )
    row, gains = verdicts.table.iloc[0], kernel - bag
    assert row.measured == pytest.approx(gains.mean())
    expected = stats.norm.interval(0.95, gains.mean(), stats.sem(gains))
    assert (row.low, row.high) == pytest.approx(expected, abs=0.5)


def test_a_lead_that_rests_on_one_lucky_shuffle_is_not_shown():
    right, wrong = TRUTH, np.full(300, "?")
    measured = lead(TRUTH, np.array([right, wrong, wrong]), np.array([wrong] * 3))
    assert measured.score == pytest.approx(100 / 3)
    assert verdict(measured, "above", 0) == "not shown"


def test_no_loss_is_not_shown_at_a_saving_that_no_margin_gave(curves):
    verdicts = Verdicts(curves, TRUTH)
    verdicts.no_loss_at(point(curves[SVM], 1).saving - 0.2, SVM)
    assert verdicts.table.verdict.item() == "not shown"


def test_one_example_is_the_most_that_one_mistake_costs():
    assert paper.one_example(TRUTH, None) == pytest.approx(1 / 300)
    worst = paper.one_example(np.array(list("aabbb")), MeanF1(["a", "b"]))
    assert worst == pytest.approx(1 - (2 / 3 + 6 / 7) / 2)


def test_the_tables_name_every_cascade_of_the_paper():
    assert [len(paper.table_settings(table)) for table in (1, 2, 3)] == [12, 4, 6]
    assert paper.published_figures(Setting("svm", "*LIN > SPTK"), 1).tolist() == [
        84.2,
        92,
        90.2,
        77,
    ]


def test_a_table_has_the_papers_rows_with_its_figures_in_brackets_that_cannot_wrap():
    cells = paper.published(2).rename(columns={"score": "published"})
    cells = cells.assign(learner=cells.learner.str.upper(), published_saving=cells.saving_percent)
    row = paper.in_paper_layout(cells.assign(score=50.0, saving=10.0), "accuracy", 1).iloc[2]
    assert not row.str.contains(" ").any()
    assert row.str.replace("\N{NO-BREAK SPACE}", " ").tolist() == [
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


def test_a_choice_that_alone_sets_the_loss_explains_all_of_it():
    options = {"C": [0.3, 1, 3], "scaling": ["unit length", "binary"]}
    readings = pd.MultiIndex.from_product(options.values(), names=options).to_frame(index=False)
    table = effects(readings.assign(lost=np.where(readings.scaling == "binary", 2, 6)), [*options])
    assert table.index[0] == "scaling"
    assert_allclose(table["Explains (%)"], [100, 0], atol=1e-9)


@pytest.mark.parametrize(("number", "table", "clearly"), [(1, 1, 1.0), (2, 3, 0.01)])
def test_a_committed_figure_shares_its_tables_point_and_has_no_cliff(number, table, clearly):
    points = pd.read_csv(HOME / f"figures/figure{number}.csv")
    cells = pd.read_csv(HOME / f"figures/table{table}.csv").query("rule == 'MCompl'")
    assert set(points.routing) == {"paper", "cross_validated", "contenders"}
    for (learner, routing), own in points.groupby(["learner", "routing"]):
        line, first = own.dropna(subset="saving"), own.score[own.levels == "*LIN"].item()
        assert line.score.min() > first - clearly
        if routing == "paper":
            cell = cells[(cells.learner == learner.upper()) & (cells.levels == line.levels.iloc[0])]
            assert cell.score.item() == line.score[line.margin == 1].item()


def test_the_committed_online_learner_is_steady_on_tweets():
    cells = pd.read_csv(HOME / "figures/table3.csv").query("learner == 'PA'").set_index("levels")
    alone = cells.loc[["RBF", "LIN+RBF"]]
    assert (alone.spread < 0.025).all()
    assert alone.score["RBF"] >= 0.565 and alone.score["LIN+RBF"] > cells.score["*LIN"]


def test_notebook_05_follows_its_parameters_and_answers_at_the_top(tmp_path):
    changed = {"m": 0.75, "margins": [0.5], "svm_levels": "*LIN > RBF+SPTK"}
    notebook = papermill.execute_notebook(
        HOME / "notebooks/05-questions.ipynb",
        tmp_path / "run.ipynb",
        changed | {"quick": True, "out": str(tmp_path)},
        progress_bar=False,
    )
    points = pd.read_csv(tmp_path / "figures/figure1.csv").dropna(subset="saving")
    assert set(points.margin) == {0.5, 0.75}
    assert set(points.levels[points.learner == "svm"]) == {"*LIN > RBF+SPTK"}
    top = notebook.cells[1].outputs[0].data["text/markdown"]
    assert "| 88.6, 73% saved |" in top and "| Verdict |" in top
