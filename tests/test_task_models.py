"""Models of relations and pairs save, load and explain themselves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import stratlib
from stratlib import KernelSVC, StratifiedClassifier
from stratlib.kernels import LinearKernel, PairKernel, PartialTreeKernel
from stratlib.text import (
    AdditiveVectors,
    AnswerNearness,
    BagOfWords,
    DependencyTrees,
    Hypernyms,
    MentionText,
    MentionTrees,
    PairTrees,
    mention_features,
    pair_features,
)
from stratlib.text.word_space import as_space

NOUNS = ["fire", "smoke", "storm", "noise", "engine", "flood"]
SPACE = as_space(NOUNS, np.random.default_rng(0).normal(size=(len(NOUNS), 4)))
PHRASES = {"caused the": "Cause(e1,e2)", "came from the": "Cause(e2,e1)", "and the": "Other"}
NEIGHBOURS = list(zip(NOUNS, np.roll(NOUNS, 1), strict=True))
MARKED = [f"The <e1>{a}</e1> {phrase} <e2>{b}</e2>" for a, b in NEIGHBOURS for phrase in PHRASES]
RELATIONS = list(PHRASES.values()) * len(NOUNS)
PAIRS = [(f"What made the {a}?", f"Ann made the {x}.") for a, b in NEIGHBOURS for x in (a, b)]
ANSWERS = [1, 0] * len(NOUNS)


def relation_cascade(**settings):
    kernel = LinearKernel().on(mention_features(SPACE)) + PartialTreeKernel().on(MentionTrees())
    levels = [make_pipeline(mention_features(SPACE), LinearSVC()), KernelSVC(kernel)]
    return StratifiedClassifier(levels, cv=2, **settings).fit(MARKED, RELATIONS)


def pair_cascade(X, groups=None, **settings):
    trees = PairKernel(PartialTreeKernel(), "product", ordered=False).on(PairTrees())
    kernel = LinearKernel().on(pair_features()) + trees
    levels = [make_pipeline(pair_features(), LinearSVC()), KernelSVC(kernel)]
    return StratifiedClassifier(levels, cv=2, **settings).fit(X, ANSWERS, groups=groups)


def reloaded(model, folder):
    stratlib.save(model, folder / "model.stratlib")
    return stratlib.load(folder / "model.stratlib")


def assert_same_at_both_levels(model, loaded, X):
    for margin in (0, np.inf):
        model.margins_ = loaded.margins_ = np.array([margin])
        np.testing.assert_allclose(loaded.decision_function(X), model.decision_function(X), 1e-6)


def test_a_relation_cascade_reloads(tmp_path):
    model = relation_cascade(margins=1.0, train_on="all")
    unseen = ["A <e2>leak</e2> caused the <e1>flood</e1>."]
    assert_same_at_both_levels(model, reloaded(model, tmp_path), MARKED + unseen)


@pytest.mark.parametrize("form", [list, lambda x: pd.DataFrame(x, columns=["text_a", "text_b"])])
def test_a_pair_cascade_reloads(form, tmp_path):
    model = pair_cascade(form(PAIRS), margins=1.0, train_on="all")
    unseen = [("Who saw the leak?", "Bob saw a leak.")]
    assert_same_at_both_levels(model, reloaded(model, tmp_path), form(PAIRS + unseen))


def test_cascades_held_to_the_tasks_own_scores_reload(tmp_path):
    relations = relation_cascade(scoring="relation_f1")
    assert reloaded(relations, tmp_path).predict(MARKED).tolist() == RELATIONS
    answers = pair_cascade(PAIRS, np.repeat(NOUNS, 2), scoring="map")
    assert reloaded(answers, tmp_path).predict(PAIRS).tolist() == ANSWERS


def test_a_cascade_does_not_guess_which_candidates_are_right():
    labels, groups = np.where(ANSWERS, "correct", "wrong"), np.repeat(NOUNS, 2)
    cascade = StratifiedClassifier([make_pipeline(pair_features(), LinearSVC())], scoring="map")
    with pytest.raises(ValueError, match="labelled 1 and 0"):
        cascade.fit(PAIRS, labels, groups=groups)


def test_models_on_hypernyms_and_nearness_reload_and_name_their_features(tmp_path):
    kinds = make_pipeline(MentionText("e1"), Hypernyms(), BagOfWords(), LinearSVC())
    model = reloaded(kinds.fit(MARKED[:6], np.repeat(NOUNS[:2], 3)), tmp_path)
    np.testing.assert_allclose(model.decision_function(MARKED), kinds.decision_function(MARKED))
    assert "fire" in set(stratlib.explain(model, MARKED[0], top=50).evidence.feature)
    near = make_pipeline(AnswerNearness(), DictVectorizer(), LogisticRegression())
    near.fit(PAIRS, ANSWERS)
    evidence = stratlib.explain(reloaded(near, tmp_path), PAIRS[2]).evidence
    assert evidence.feature.tolist() == ["any word"]


def test_cheap_levels_explain_by_named_features():
    model = make_pipeline(mention_features(SPACE), LinearSVC()).fit(MARKED, RELATIONS)
    assert "between__caused" in set(stratlib.explain(model, MARKED[0], top=10).evidence.feature)
    model = make_pipeline(pair_features(), LinearSVC()).fit(PAIRS, ANSWERS)
    assert "overlap__words_a" in set(stratlib.explain(model, PAIRS[0], top=10).evidence.feature)


def test_a_path_trees_node_weights_add_up_to_the_score():
    model = KernelSVC(PartialTreeKernel().on(MentionTrees())).fit(MARKED, RELATIONS)
    explanation = stratlib.explain(model, MARKED[0])
    ((tree, weights),) = explanation.trees
    score = model.decision_function(MARKED[:1])[0, 0] - model.intercept_[0]
    assert "E1" in tree.labels and weights.sum() == pytest.approx(score, rel=1e-4)
    assert set(explanation.evidence.text) <= set(MARKED)


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(("combine", "times"), [("sum", 1), ("product", 2)])
def test_a_pairs_node_weights_add_up_to_the_score(combine, times, ordered):
    kernel = PairKernel(PartialTreeKernel(), combine, ordered, normalize=True).on(PairTrees())
    model = KernelSVC(kernel).fit(PAIRS, ANSWERS)
    explanation = stratlib.explain(model, PAIRS[0])
    score = model.decision_function(PAIRS[:1])[0] - model.intercept_[0]
    # In a product, the whole score passes through each of the two trees.
    total = sum(weights.sum() for _, weights in explanation.trees)
    assert total == pytest.approx(times * score, rel=1e-4)
    assert [tree for tree, _ in explanation.trees] == PairTrees().transform(PAIRS[:1])[0].tolist()
    for text, row in zip(explanation.evidence.text, explanation.evidence.row, strict=True):
        assert all(member in text for member in PAIRS[row])


@pytest.mark.parametrize("plain", [BagOfWords(), AdditiveVectors(SPACE), DependencyTrees()])
@pytest.mark.parametrize(
    ("X", "way_out"),
    [
        (MARKED, "MentionTrees"),
        (pd.DataFrame({"text": ["a b"], "e1_start": 0, "e1_end": 1}), "MentionTrees"),
        (pd.DataFrame(PAIRS, columns=["text_a", "text_b"]), "PairTrees"),
        (pd.DataFrame(PAIRS, columns=["text", "text2"]), "PairTrees"),
        (np.array(PAIRS), "PairTrees"),
        (PAIRS, "PairTrees"),
    ],
)
def test_transformers_of_plain_text_refuse_mentions_and_pairs(plain, X, way_out):
    with pytest.raises((ValueError, TypeError), match=way_out):
        plain.fit_transform(X)
