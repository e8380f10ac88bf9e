"""The logic behind the tour, the README's figures, and notebooks 08, 15 and 20 to 22."""

import re
from copy import copy

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import stratlib.datasets
from stratlib import KernelSVC, StratifiedClassifier, Tree
from stratlib.cascade import Plan
from stratlib.datasets import load_questions
from stratlib.experiments import gates, headline, margins, promise
from stratlib.experiments.choosing import Folds, chosen, only, with_choice
from stratlib.experiments.richer_kernels import with_heads, with_hypernyms
from stratlib.kernels import StoredKernel
from stratlib.report.run import HOME
from stratlib.text import BagOfWords, OpeningWords

POINTS, LABELS = make_moons(900, noise=0.2, random_state=0)
GRAM = StoredKernel(rbf_kernel(POINTS, gamma=2))
ROWS = pd.DataFrame({"text": range(900), "label": LABELS})
TRAIN, TEST = ROWS[:600], ROWS[600:]


def line(rows=np.ravel):
    return make_pipeline(FunctionTransformer(lambda X: POINTS[rows(X)]), LinearSVC())


def space_of(**vectors):
    space = KeyedVectors(2)
    space.add_vectors(list(vectors), np.array(list(vectors.values()), np.float32))
    return space


@pytest.fixture(scope="module")
def cascade():
    cascade = StratifiedClassifier([line(), KernelSVC(GRAM)], tolerance=0.03)
    return cascade.fit(TRAIN.text, TRAIN.label)


@pytest.fixture(scope="module")
def right():
    """Whether each level, fitted by itself, is right on each test example."""
    models = (model.fit(TRAIN.text, TRAIN.label) for model in (line(), KernelSVC(GRAM)))
    return [(model.predict(TEST.text) == TEST.label).to_numpy() for model in models]


def test_the_measured_cascade_is_the_readmes(monkeypatch):
    example = re.search(r"```python\n(.*?)\ncascade\.fit", (HOME / "README.md").read_text(), re.S)
    space, names = space_of(cat=[1, 0]), {}
    monkeypatch.setattr(stratlib.datasets, "load_word_space", lambda: space)
    exec(example[1], names)

    def settings(cascade):
        plain = (str, int, float, dict, type(None))
        found = cascade.get_params().items()
        return {key: value if isinstance(value, plain) else type(value) for key, value in found}

    uncached = {"trees__kernel__k1__features__cache": False}
    assert settings(headline.readme_cascade(space)) == settings(names["cascade"]) | uncached


def test_each_question_is_tested_once_and_never_also_trained_on():
    questions = pd.concat(load_questions())
    splits = headline.random_splits(questions, 10, seed=0)
    assert questions.text.duplicated().any()
    assert sorted(pd.concat(test.text for _, test in splits)) == sorted(set(questions.text))
    assert all(set(train.text).isdisjoint(test.text) for train, test in splits)


def test_the_summary_agrees_with_levels_fitted_by_themselves(cascade, right):
    summary = gates.summarize(gates.outcomes(cascade, TEST))
    first, last = (100 * own.mean() for own in right)
    own = 100 * cascade.score(TEST.text, TEST.label)
    assert summary[:4].tolist() == pytest.approx([first, last, own, last - own])

    scores = line().fit(TRAIN.text, TRAIN.label).decision_function(TEST.text)
    sent = np.mean(np.abs(scores) < cascade.margins_[0])
    kept = len(cascade.levels_[1][0].support_)
    alone = len(KernelSVC(GRAM).fit(TRAIN.text, TRAIN.label).support_)
    assert 0 < sent < 1
    assert summary["Sent on (%)"] == pytest.approx(100 * sent)
    assert summary["Avoided (%)"] == pytest.approx(100 * (1 - sent * kept / alone), abs=0.5)


def test_the_gate_lies_between_chance_and_the_oracle(cascade, right):
    table = gates.compare_gates(cascade, {}, TEST) / 100
    (first, last), sent = right, table["Sent on (%)"]
    assert table.Score["oracle"] == pytest.approx(np.mean(first | last))
    assert sent["random gate"] == pytest.approx(sent["automatic cascade"])
    expected = np.average([first.mean(), last.mean()], weights=[1 - sent.iloc[2], sent.iloc[2]])
    assert table.Score["random gate"] == pytest.approx(expected, abs=0.01)
    assert table.Score["random gate"] < table.Score["automatic cascade"] < table.Score["oracle"]


def test_a_speed_up_is_the_last_levels_time_over_the_cascades(cascade, monkeypatch):
    ticks = iter(np.cumsum([0, 1, 0, 8, 0, 2, 0, 9, 0, 50, 0, 10]))  # three rounds of both
    monkeypatch.setattr(headline, "perf_counter", lambda: next(ticks))
    assert headline.speed_up(cascade, TEST.text, rounds=3) == pytest.approx(9 / 2)


def test_the_sliders_agree_with_a_cascade_fitted_at_their_plan(cascade):
    test = TEST.copy()
    explorer = margins.MarginExplorer(cascade, test)
    test["label"] = 0  # as a later cell might
    for share in explorer.shares:
        refitted = copy(cascade).set_params(margins=Plan(share, (0.7,)))
        trace = refitted.fit(TRAIN.text, TRAIN.label).trace(TEST.text)
        expected = np.mean(trace.level == 2), np.mean(trace.prediction == TEST.label)
        assert explorer.outcome(0.7, share) == pytest.approx(100 * np.array(expected))


def test_the_pictures_of_the_margin_hold_what_they_say():
    _, points = margins.plot_band(POINTS, LABELS, 0.5)
    scores = LinearSVC().fit(POINTS, LABELS).decision_function(POINTS)
    assert points.sent_on.tolist() == (np.abs(scores) < 0.5).tolist()

    _, counts = margins.plot_confidence(np.array([0.05, 0.07, 0.25]), np.array([0, 1, 1], bool), 1)
    assert (counts.wrong.tolist()[:3], counts.right.tolist()[:3]) == ([1, 0, 0], [1, 0, 1])


def test_a_fit_fails_by_its_loss_on_the_whole_population():
    levels = [line(lambda X: X.row.to_numpy()), KernelSVC(GRAM.on("row"))]
    cascade = StratifiedClassifier(levels, tolerance=0.05, confidence=0.9, cv=2)
    random = np.random.default_rng(0)
    fits = pd.concat(promise.true_losses(cascade, LABELS, 600, random) for _ in range(2))
    assert fits.failed.equals(fits.loss > 5)

    summary = promise.summarize_failures(fits)
    curve, straight = (model.fit(ROWS.text, LABELS) for model in (KernelSVC(GRAM), line()))
    gap = 100 * (curve.score(ROWS.text, LABELS) - straight.score(ROWS.text, LABELS))
    alone = summary.loc["first level alone"]
    assert alone["Mean loss"] == pytest.approx(gap, abs=2)
    assert (alone["Fits that fail (%)"], alone["Evaluations avoided (%)"]) == (100, 100)
    assert summary["Evaluations avoided (%)"][1:].is_monotonic_increasing


def test_copies_of_a_text_cannot_help_each_other_across_folds():
    labels = np.random.default_rng(0).choice(["a", "b"], 100)
    train = pd.DataFrame({"text": [f"word{n}" for n in range(100)] * 3, "label": [*labels] * 3})
    features = FeatureUnion([("words", BagOfWords())])
    scores = Folds(train, 3, 0).score_features(features, ["words"], {1: KNeighborsClassifier(1)})
    assert scores.Score.item() < 65


def test_a_candidate_has_only_its_own_weighted_parts():
    parts = [("all", BagOfWords()), ("first", make_pipeline(OpeningWords(1), BagOfWords()))]
    features = FeatureUnion(parts, transformer_weights={"first": 0.5})
    assert only(features, "first").fit_transform(["a b"]).toarray().tolist() == [[0.5]]
    assert only(features, "all + first").fit_transform(["a b"]).shape == (1, 3)

    train = pd.DataFrame({"text": ["a b", "a c", "a d", "b a"], "label": list("xxxy")})
    assert Folds(train, 2, 0).score(DummyClassifier(strategy="constant", constant="x")).Score == 75


def test_the_simplest_candidate_near_the_best_is_chosen():
    scores = pd.DataFrame({"Score": [80.0, 84.6, 85.0]}, ["poor", "simple", "best"])
    assert [chosen(with_choice(scores, spare)).name for spare in (0, 0.5)] == ["best", "simple"]


def test_hypernyms_bring_nouns_of_a_kind_together():
    space = space_of(poet=[1, 0], poem=[1, 0.1], sailor=[0, 1], river=[1, 1], quickly=[1, 1])
    kinds = with_hypernyms(space, dimensions=3)
    assert kinds.similarity("poet::n", "sailor::n") > space.similarity("poet", "sailor") + 0.3
    assert kinds.similarity("poet::n", "poem::n") < space.similarity("poet", "poem") - 0.3
    assert "quickly::n" not in kinds
    assert kinds.similarity("poet", "river") == pytest.approx(space.similarity("poet", "river"))


def test_a_word_is_joined_to_its_head():
    tree = Tree.parse("(run::v (cat::n (odd::j JJ amod) NN nsubj) VB root)")
    (joined,), space = with_heads([tree], space_of(run=[1, 0], cat=[0, 2]), head_weight=0.5)
    assert str(joined) == "(>run::v (run>cat::n (cat>odd::j JJ amod) NN nsubj) VB root)"
    assert space["run>cat::n"].tolist() == [0, 1, 0.5, 0]
    assert space["cat>odd::j"].tolist() == [0, 0, 0, 0.5]
