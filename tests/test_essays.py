"""The foundations and the extras: their helpers, and the functions that their cells define."""

import ast
from copy import copy
from itertools import product
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import sparse, stats
from scipy.optimize import approx_fprime
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from stratlib import KernelSVC, StratifiedClassifier, Tree
from stratlib.cascade.plan import Plan
from stratlib.datasets import load_questions
from stratlib.experiments import essay_plots, essay_statistics
from stratlib.kernels import LinearKernel, NGramKernel, PartialTreeKernel, SubsetTreeKernel
from stratlib.report.run import HOME
from stratlib.scores.intervals import Interval
from stratlib.text import BagOfWords

X, y = make_blobs(40, centers=[(-1, -1), (1, 1)], random_state=0)
y = 2 * y - 1
TREES = st.recursive(
    st.sampled_from("xy").map(Tree),
    lambda children: st.builds(Tree, st.sampled_from("AB"), st.lists(children, max_size=3)),
    max_leaves=6,
)


def statements(notebook):
    cells = nbformat.read(HOME / "notebooks" / f"{notebook}.ipynb", 4).cells
    return [line for c in cells if c.cell_type == "code" for line in ast.parse(c.source).body]


def defined_in(notebook, **variables):
    """A notebook's imports and definitions, with `variables` in place of all else that it runs."""
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    body = [line for line in statements(notebook) if isinstance(line, kinds)]
    variables["__name__"] = __name__
    exec(compile(ast.Module(body, []), notebook, "exec"), variables)
    return SimpleNamespace(**variables)


TOUR, CORPORA = defined_in("01-tour"), defined_in("02-corpora")
KERNELS = defined_in("04-kernels", lam=0.5, mu=0.7)
SVMS = defined_in("extras/svms-and-losses")
STRINGS = defined_in("extras/string-kernels", draws=None, known=None)
ROLES = defined_in("extras/semantic-roles")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_tours_question_goes_on_to_the_trees():
    settings = {
        line.targets[0].id: line.value.value
        for line in statements("01-tour")
        if isinstance(line, ast.Assign) and isinstance(line.value, ast.Constant)
    }
    train = load_questions()[0]
    for own in train, train.sample(600, random_state=0):
        words = make_pipeline(BagOfWords(ngrams=2), LinearSVC(random_state=0))
        scores = words.fit(own.text, own.label).decision_function([settings["question"]])
        assert TOUR.confidence(scores).item() < settings["margin"]


def test_a_shared_piece_skips_children_and_keeps_their_order():
    first, second = Tree.parse("(S (A x y) b (C z))"), Tree.parse("(S b (A x w y) (C v))")
    assert essay_plots.shared_piece((first,), (second,)) == (Tree.parse("(S (A x y) C)"),)
    assert essay_plots.draw_shared_piece({"<b>": first, "b": second}).data.count("<svg") == 3
    assert "<b>" not in essay_plots.draw_shared_piece({"<b>": first, "b": Tree("T")}).data


def partial_trees(node):
    ways = product(*([None, *partial_trees(child)] for child in node.children))
    return {Tree(node.label, [child for child in way if child is not None]) for way in ways}


@given(TREES, TREES)
def test_the_shared_piece_is_the_largest_of_all_that_are_shared(first, second):
    shared = partial_trees(first) & partial_trees(second)
    found = essay_plots.shared_piece((first,), (second,))
    assert set(found) <= shared
    assert sum(piece.size for piece in found) == max((tree.size for tree in shared), default=0)


@given(TREES, TREES)
def test_the_kernels_by_hand_are_the_librarys(first, second):
    pairs = product(KERNELS.fragments(first), KERNELS.fragments(second))
    by_listing = sum(0.5 ** KERNELS.productions(own) for own, other in pairs if own == other)
    subset = SubsetTreeKernel(0.5, normalize=False)([first], [second]).item()
    assert subset == pytest.approx(by_listing, abs=1e-9)
    partial = PartialTreeKernel(0.5, 0.7, normalize=False)([first], [second]).item()
    assert partial == pytest.approx(KERNELS.partial_kernel(first, second))


def test_a_nearest_neighbour_is_never_the_example_itself():
    labels, folds = np.tile(["a", "b"], 30), list(KFold(3).split(range(60)))
    for gram, accuracy in (np.eye(60), 0.5), (labels[:, None] == labels, 1):
        assert np.mean(KERNELS.nearest_neighbours(gram, labels, folds) == labels) == accuracy


def test_a_corpus_is_described_without_regard_to_case():
    train = pd.DataFrame({"text": ["a b", "A c", "d"], "label": ["x", "x", "y"]})
    test = pd.DataFrame({"text": ["a C", "e b"], "label": ["x", "y"]})
    assert list(CORPORA.describe(train, test).values()) == [3, 2, 4, 25, 1, 50]
    shares = CORPORA.plot_shapes({"tiny": (train, test)})[1]
    assert shares.loc["tiny", "class", "x"].tolist() == pytest.approx([200 / 3, 50])
    assert shares["test set"]["tiny", "length"].to_dict() == {1: 0, 2: 100}


def test_the_pictures_of_the_margin_hold_what_they_say():
    cascade = StratifiedClassifier([LinearSVC(), SVC()], 0.5, train_on="all").fit(X, y)
    points = TOUR.plot_band(cascade, X, y)[1]
    scores = LinearSVC().fit(X, y).decision_function(X)
    assert points.sent_on.tolist() == (np.abs(scores) < 0.5).tolist()

    confidence, right = np.array([0.05, 0.07, 0.25]), np.array([False, True, True])
    counts = TOUR.plot_confidence(confidence, right, 1)[1]
    assert counts["answered wrongly"].tolist() == [1, 0, 0]
    assert counts["answered rightly"].tolist() == [1, 0, 1]


def test_the_sliders_agree_with_a_cascade_fitted_at_their_plan():
    train, test = load_questions()
    train, own = train.head(600), test.copy()
    levels = [make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(NGramKernel(4), C=3)]
    cascade = StratifiedClassifier(levels, cv=3).fit(train.text, train.label)
    explorer = defined_in("11-automatic-cascade").MarginExplorer(cascade, own)
    own["label"] = "NUM"  # as a later cell might
    for share in explorer.shares:
        refitted = copy(cascade).set_params(margins=Plan(share, (0.7,)))
        trace = refitted.fit(train.text, train.label).trace(test.text)
        expected = np.mean(trace.level == 2), np.mean(trace.prediction == test.label)
        assert explorer.outcome(0.7, share) == pytest.approx(100 * np.array(expected))
    margin, share = explorer.sliders().children[:2]
    assert explorer.outcome(margin.value, share.value)[1] == pytest.approx(
        100 * cascade.score(test.text, test.label)
    )


def test_the_primal_finds_libsvms_weights():
    expected = SVC(kernel="linear", C=0.5, tol=1e-9).fit(X, y)
    slack = np.maximum(1 - y * expected.decision_function(X), 0)
    value, w = SVMS.solve_primal(X, y, 0.5)
    assert w == pytest.approx(expected.coef_[0], abs=1e-4)
    assert value == pytest.approx(w @ w / 2 + 0.5 * slack.sum(), rel=1e-4)


def test_slack_is_drawn_to_the_edge_of_the_margin():
    svm = KernelSVC(LinearKernel(), 0.5).fit(X, y)
    lines = SVMS.plot_svms({"one": svm, "two": svm}, X, y)[0].axes[0].lines[-len(X) :]
    ends = np.array([line.get_xydata()[1] for line in lines])
    before, after = (y * svm.decision_function(points) for points in (X, ends))
    assert (before < 1).any()
    assert after == pytest.approx(np.maximum(before, 1))


@pytest.mark.parametrize("loss", ["logistic", "exponential", "zero-one"])
def test_each_slope_is_its_curves(loss):
    z = np.linspace(-2, 2, 9)
    expected = np.diag(approx_fprime(z, lambda z: SVMS.smooth(loss, z)[0]))
    assert SVMS.smooth(loss, z)[1] == pytest.approx(expected, abs=1e-5)


def test_the_logistic_loss_gives_logistic_regression():
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(X, y)
    found = SVMS.learn("logistic", sparse.csr_matrix(X), y, C=np.log(2))  # its loss is in bits
    assert found == pytest.approx(expected.coef_[0], abs=1e-3)


def test_stories_are_cleaned_and_a_draw_keeps_its_sizes_and_the_split():
    stories = STRINGS.load_stories(["earn", "corn"])
    assert not stories.text.str.contains(r"[A-Z,.]|\bthe\b").any()
    cocoa = stories[stories.text.str.startswith("bahia cocoa review showers continued")]
    assert cocoa.body.iloc[0].startswith("showers continued")

    wanted = pd.DataFrame({"train": [15, 4], "test": [5, 2]}, ["earn", "corn"])
    drawn = STRINGS.draw(stories, wanted, np.random.default_rng(0))
    assert drawn.index.is_unique and drawn.split.tolist() == ["train"] * 19 + ["test"] * 7
    assert (drawn.groupby("split")[["earn", "corn"]].sum().T[[*wanted]] >= wanted).all(axis=None)


def test_a_category_is_scored_as_scikit_learn_would():
    truth, train, test = y > 0, np.arange(10), np.arange(10, 40)
    answers = SVC(kernel="linear").fit(X[train], truth[train]).predict(X[test])
    expected = precision_recall_fscore_support(truth[test], answers, average="binary")[:3]
    assert min(expected) < 1
    assert [*STRINGS.measure(X @ X.T, truth, train, test, 1).values()] == pytest.approx(expected)


def test_a_sentence_hides_what_a_parser_would_not_give():
    tree = "(S (NP-SBJ (DT The) (NN cat)) (VP (VBD left) (NP (-NONE- *T*)) (NP-TMP (NN today))))"
    sentence = ROLES.Sentence(Tree.parse(tree))
    subject, when = sentence.pointed_at("0:1*3:1,4:1")  # 3:1 holds only an empty element
    assert (sentence.text(subject), sentence.text(when)) == ("the cat", "today")
    assert (sentence.tag[subject], sentence.headword(subject)) == ("NP", "cat")

    verb = sentence.terminals[2]
    left = ROLES.Proposition("d", sentence, verb, "leave", "01", {subject: "ARG0"}, {"0"})
    candidates = ROLES.candidates([left])
    assert candidates.role.tolist() == ["ARG0", "", "", "", ""]
    assert str(candidates.tree[0]) == "(S (ARG (NP cat)) (VP-v (VERB (VBD leave)) NP))"
    assert candidates.features[0].startswith("path=NP^S!VP ")


def test_the_treebanks_first_proposition_is_read():
    join = next(ROLES.propositions(["wsj_0001.mrg"]))
    roles = {role: join.sentence.text(node) for node, role in join.roles.items()}
    assert (join.lemma, join.sense, roles["ARG1"]) == ("join", "01", "the board")


def test_a_frequent_sense_gives_way_where_its_roles_are_impossible():
    allowed = ROLES.allowed_roles("go")
    narrow, wide = min(allowed, key=lambda sense: len(allowed[sense])), "01"
    for sense in narrow, wide:
        use = SimpleNamespace(lemma="go", numbered=allowed[sense])
        assert ROLES.first_possible(use, [narrow, wide]) == sense


def test_agreement_is_spearmans_correlation_over_the_known_pairs():
    random = np.random.default_rng(0)
    pairs = pd.DataFrame({"rating": random.integers(10, size=60), "cosine": random.random(60)})
    pairs.loc[:9, "cosine"] = np.nan
    found = essay_statistics.agreement(pairs)
    expected = stats.spearmanr(pairs.rating[10:], pairs.cosine[10:]).statistic
    assert found["In the space"] == 50 and found["Correlation"] == pytest.approx(expected)
    assert found["From"] < expected < found["To"]


def test_only_draws_count_as_independent():
    means = [0.3, 1.2, -0.4, 0.9, 0.5]
    scores = pd.Series(means * 4, pd.Index([*range(5)] * 4, name="draw"))
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert essay_statistics.over_draws(scores) == pytest.approx((0.5, *expected))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.005, 0.015, "holds"),
        (-0.01, 0.01, "holds"),
        (0.01, 0.03, "not shown"),
        (0.03, 0.05, "fails"),
    ],
)
def test_about_equal_needs_the_whole_interval(sign, low, high, verdict):
    difference = Interval(sign * (low + high) / 2, *sorted([sign * low, sign * high]))
    assert essay_statistics.about_equal(difference) == verdict


def test_answers_are_compared_with_the_reference_in_points():
    truth = np.arange(200) % 2
    answers = {"all 0": np.zeros(200, int), "perfect": truth}
    row = essay_statistics.compare_answers(truth, answers, "perfect").loc["all 0"]
    assert row.low < row.score == 50 < row.high
    assert row.lead_low < row.lead == -50 < row.lead_high < 0


def test_means_are_compared_unit_by_unit():
    values = pd.DataFrame({"as listed": [0.5, 0.75], "perfect": 1.0, "the same": 1.0})
    scores = essay_statistics.compare_means(values, "perfect")
    assert scores.loc["as listed"].tolist() == [0.625, 0.5, 0.75, -0.375, -0.5, -0.25]
    table = essay_statistics.readable(scores.assign(More=7), "MAP", "perfect", digits=3)
    assert table.to_numpy().tolist() == [
        [0.625, "0.500 to 0.750", "-0.375 (-0.500 to -0.250)", 7],
        [1, "1.000 to 1.000", "", 7],
        [1, "1.000 to 1.000", "+0.000 (alike on this sample)", 7],
    ]


def test_roles_are_scored_as_micro_f1_over_whole_documents():
    truth, first, second = np.random.default_rng(0).choice(["", "ARG0", "ARG1"], (3, 200))
    answers, document = {"first": first, "second": second}, np.arange(200) // 10
    table = essay_statistics.compare_f1(document, truth, answers, "first")
    expected = [
        f1_score(truth, a, labels=["ARG0", "ARG1"], average="micro") for a in (first, second)
    ]
    assert table.score.tolist() == pytest.approx(100 * np.array(expected))
    assert (
        table.lead_low["second"] < table.lead["second"] == pytest.approx(table.score.diff().sum())
    )

    twice = {name: np.tile(own, 2) for name, own in answers.items()}  # copies tell nothing new
    again = essay_statistics.compare_f1(np.tile(document, 2), np.tile(truth, 2), twice, "first")
    pd.testing.assert_frame_equal(again, table)
