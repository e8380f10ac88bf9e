"""The logic behind notebooks 09 to 12."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.optimize import approx_fprime
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import SVC

from stratlib import KernelPA, KernelSVC, Tree
from stratlib.datasets import load_corpus
from stratlib.experiments import kernel_savings, lodhi, losses, propbank, svm_views
from stratlib.kernels import LinearKernel, StoredKernel
from stratlib.scores.intervals import Interval

X, y = make_blobs(40, centers=[(-1, -1), (1, 1)], random_state=0)
y = 2 * y - 1


def test_the_primal_finds_libsvms_weights():
    expected = SVC(kernel="linear", C=0.5, tol=1e-9).fit(X, y)
    slack = np.maximum(1 - y * expected.decision_function(X), 0)
    value, w = svm_views.solve_primal(X, y, 0.5)
    assert w == pytest.approx(expected.coef_[0], abs=1e-4)
    assert value == pytest.approx(w @ w / 2 + 0.5 * slack.sum(), rel=1e-4)


def test_slack_is_drawn_to_the_edge_of_the_margin():
    svm = KernelSVC(LinearKernel(), 0.5).fit(X, y)
    before, after = (y * svm.decision_function(P) for P in (X, svm_views.onto_margin(svm, X, y)))
    assert (before < 1).any()
    assert after == pytest.approx(np.maximum(before, 1))


@pytest.mark.parametrize("loss", losses.SMOOTH)
def test_each_slope_is_its_curves(loss):
    curve, slope = losses.SMOOTH[loss]
    z = np.linspace(-2, 2, 9)
    assert slope(z) == pytest.approx(np.diag(approx_fprime(z, curve)), abs=1e-5)


def test_the_logistic_loss_gives_logistic_regression():
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(X, y)
    found = losses.learn("logistic", sparse.csr_matrix(X), y, C=np.log(2))  # its loss is in bits
    assert found == pytest.approx(expected.coef_[0], abs=1e-3)


def test_losses_are_scored_on_the_test_labels():
    vectors = sparse.csr_matrix(X)
    right, inverted = (losses.compare_losses(vectors, y, vectors, s * y) for s in (1, -1))
    assert right.C.equals(inverted.C)
    assert right["Accuracy (%)"].min() > 85
    assert (right + inverted)["Accuracy (%)"].tolist() == pytest.approx([100] * 4)


def test_only_draws_count_as_independent():
    means = [0.3, 1.2, -0.4, 0.9, 0.5]
    scores = pd.Series(means * 4, pd.Index([*range(5)] * 4, name="draw"))
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert lodhi.over_draws(scores) == pytest.approx((0.5, *expected))


def test_a_draw_has_lodhis_sizes_and_keeps_the_split():
    stories = lodhi.draw_stories(load_corpus("reuters"), np.random.default_rng(0))
    assert stories.index.is_unique
    assert stories.split.tolist() == ["train"] * 380 + ["test"] * 90
    for category, (train, test) in lodhi.SIZES.items():
        assert stories[category][:380].sum() >= train and stories[category][380:].sum() >= test


def test_stories_are_cleaned_and_lose_only_their_headline():
    stories = pd.Series(["OIL UP 3 PCT The price of OPEC oil rose.", "ONLY A HEADLINE"])
    assert lodhi.without_headlines(stories).tolist() == ["The price of OPEC oil rose.", ""]
    assert lodhi.clean("The price of OPEC oil rose.") == "price opec oil rose"


def test_a_category_is_scored_as_scikit_learn_would():
    truth, train, test = y > 0, np.arange(10), np.arange(10, 40)
    answers = SVC(kernel="linear").fit(X[train], truth[train]).predict(X[test])
    expected = precision_recall_fscore_support(truth[test], answers, average="binary")[:3]
    assert min(expected) < 1
    assert lodhi.measure(X @ X.T, truth, train, test, 1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("low", "high", "gain", "small"),
    [
        (0.005, 0.015, "holds", "holds"),
        (-0.01, 0.01, "not shown", "holds"),
        (-0.03, -0.01, "fails", "not shown"),
        (0.03, 0.05, "holds", "fails"),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, gain, small):
    difference = Interval((low + high) / 2, low, high)
    assert (lodhi.is_gain(difference), lodhi.is_small(difference)) == (gain, small)


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "fails")])
def test_each_claim_is_judged_in_its_own_direction(sign, verdict):
    def result(f1=0.0, precision=0.0, recall=0.0):
        index = pd.MultiIndex.from_product([range(3), ["corn"]], names=["draw", "category"])
        return sign * pd.DataFrame({"precision": precision, "recall": recall, "F1": f1}, index)

    by_length = {3: result(0.2), 4: result(0.2), 5: result(0.1)}
    by_decay = {0.1: result(), 0.9: result(precision=0.1, recall=-0.1)}
    by_size = {
        "SSK": {63: result(0.1), 380: result()},
        "words": {63: result(), 380: result()},
        "NGK": {380: result(0 if sign > 0 else 0.1)},
    }
    verdicts = lodhi.judge_claims(by_length, result(0.3), by_decay, by_size)
    assert set(verdicts.Verdict) == {verdict}


def test_predictions_are_charged_and_picked_by_their_support_vectors():
    examples = pd.DataFrame({"row": range(40), "label": y})
    kernel = StoredKernel(X @ X.T).on("row")
    svm = KernelSVC(kernel)
    assert kernel_savings.measure_fit(svm, examples)["Support vectors"] == len(svm.support_)
    budgets = {str(size): KernelPA(kernel, budget=size).fit(examples, y) for size in (1, 2, 4)}
    points = kernel_savings.measure_predictions({"SVM": {"": svm}, "PA": budgets}, examples)
    assert points.Evaluations.tolist() == [len(svm.support_), 1, 2, 4]
    accuracy = [100 * model.score(examples, y) for model in (svm, *budgets.values())]
    assert points.Loss.tolist() == pytest.approx(accuracy[0] - np.array(accuracy))
    assert kernel_savings.best_within(points, 3).index.tolist() == [("PA", "2")]


def test_a_sentence_hides_what_a_parser_would_not_give():
    tree = "(S (NP-SBJ (DT The) (NN cat)) (VP (VBD left) (NP (-NONE- *T*)) (NP-TMP (NN today))))"
    sentence = propbank.Sentence(Tree.parse(tree))
    subject, when = sentence.pointed_at("0:1*3:1,4:1")  # 3:1 holds only an empty element
    assert (sentence.text(subject), sentence.text(when)) == ("the cat", "today")
    assert (sentence.tag[subject], sentence.word[sentence.head[subject]]) == ("NP", "cat")

    verb = sentence.terminals[2]
    left = propbank.Proposition("d", sentence, verb, "leave", "01", {subject: "ARG0"}, {"0"})
    candidates = propbank.candidate_table([left])
    assert candidates.role.tolist() == ["ARG0", "", "", "", ""]
    assert str(candidates.tree[0]) == "(S (ARG (NP cat)) (VP-v (VERB (VBD leave)) NP))"


def test_the_treebanks_first_proposition_is_read():
    join = next(propbank.propositions(["wsj_0001.mrg"]))
    roles = {role: join.sentence.text(node) for node, role in join.roles.items()}
    assert (join.lemma, join.sense, roles["ARG1"]) == ("join", "01", "the board")


def test_a_frequent_sense_gives_way_where_its_roles_are_impossible():
    known = pd.DataFrame({"lemma": "leave", "sense": ["02", "02", "01"]})
    unknown = pd.DataFrame({"lemma": ["leave", "unheard"], "numbered": [frozenset("01")] * 2})
    assert propbank.sense_baselines(known, unknown)["most frequent sense"].tolist() == ["02", "01"]

    allowed = propbank.allowed_roles("go")
    narrow, wide = min(allowed, key=lambda s: len(allowed[s])), "01"
    known = pd.DataFrame({"lemma": "go", "sense": [narrow, narrow, wide]})
    unknown = pd.DataFrame({"lemma": ["go"], "numbered": [frozenset(allowed[wide])]})
    assert propbank.sense_baselines(known, unknown)["most frequent possible sense"] == [wide]


def test_roles_are_scored_as_micro_f1_without_the_empty_label():
    random = np.random.default_rng(0)
    truth, first, second = random.choice(["", "ARG0", "ARG1"], (3, 200))
    table = propbank.scores(np.arange(200) // 10, truth, {"first": first, "second": second})
    for name, answers in {"first": first, "second": second}.items():
        expected = precision_recall_fscore_support(
            truth, answers, labels=["ARG0", "ARG1"], average="micro"
        )
        assert table.loc[name][:3].tolist() == pytest.approx(100 * np.array(expected[:3]))
    lead = table.loc["second"]
    assert lead["from"] < lead.Lead == pytest.approx(lead.F1 - table.F1["first"])
