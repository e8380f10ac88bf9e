"""Pairs of texts: their shared words, their marked trees, and their corpora."""

from math import log

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import count_costs
from stratlib.datasets import load_answers, load_entailment
from stratlib.text import AnswerNearness, BagOfWords, DependencyTrees
from stratlib.text.text_pairs import PARTS, PairOverlap, PairText, PairTrees, pair_features

QUESTION, ANSWER = "Who has written the novel?", "Austen has written the novels in 1815."


def test_the_parts_of_a_pair():
    found = [PairText(part).transform([(QUESTION, ANSWER)])[0] for part in PARTS]
    assert found == [QUESTION, ANSWER, "has written the", "who novel ?", "austen novels in 1815 ."]


def test_overlap_by_hand():
    overlap = PairOverlap().fit([("the cat", "the dog"), ("the cat", "a hat")])
    row = overlap.set_output(transform="pandas").transform([("The cat", "the cat saw Ann 12")])
    the, cat, unknown = log(5 / 3), log(5 / 2), log(5 / 1)  # three distinct texts
    of_a = [1, 1, 1, log(3) / 3, 0]
    of_b = [(the + cat) / (the + cat + 3 * unknown), 2 / 5, 1 / 4, log(6) / 3, log(3) / 2]
    assert row.iloc[0].tolist() == pytest.approx(of_a + of_b)


def test_inflections_match_and_different_numbers_do_not():
    pairs = [("founded", "Founders"), ("10000", "100000")]
    assert PairOverlap().set_output(transform="pandas").fit_transform(pairs).words_a.tolist() == [
        1,
        0,
    ]


def test_empty_texts_keep_their_rows():
    pairs = [("", "a cat"), ("?", ""), ("", "")]
    rows = pair_features().fit_transform(pairs).toarray()
    assert len(rows) == 3 and np.isfinite(rows).all()
    assert PairTrees().transform(pairs).shape == (3, 2)


@pytest.mark.parametrize("layout", ["grct", "lct"])
def test_only_shared_content_words_are_marked(layout):
    (trees,) = PairTrees(layout).transform([(QUESTION, ANSWER)])
    plain = DependencyTrees(layout).transform([QUESTION, ANSWER])
    assert [str(tree).replace("REL-", "") for tree in trees] == list(map(str, plain))
    marks = [{label for label in tree.labels if label.startswith("REL-")} for tree in trees]
    both = {"REL-root", "REL-VBN", "REL-dobj"}
    assert marks == [both | {"REL-NN"}, both | {"REL-NNS"}]


def test_each_distinct_text_is_parsed_once():
    with count_costs() as costs:
        trees = PairTrees().transform([(QUESTION, ANSWER), (QUESTION, "No."), (ANSWER, QUESTION)])
    assert costs["texts_parsed"] == 3
    assert trees[0, 0] == trees[2, 1] != trees[1, 0]


@pytest.mark.parametrize("transformer", [PairText(), PairOverlap(), PairTrees()])
def test_members_must_be_texts(transformer):
    with pytest.raises(TypeError, match="row 1 of the pairs holds 3"):
        transformer.fit_transform([("a", "b"), ("a", 3)])
    with pytest.raises(ValueError, match="row 0 is not a pair"):
        transformer.fit_transform(["a text"])


def test_on_entailment_the_cheap_level_beats_joining_the_texts():
    train, _ = load_entailment()

    def accuracy(features, X):
        folds = StratifiedKFold(2, shuffle=True, random_state=0)
        model = make_pipeline(features, LinearSVC(C=0.1))
        return cross_val_score(model, X, train.label, cv=folds).mean()

    joined = accuracy(BagOfWords(), train.text_a + " " + train.text_b)
    assert accuracy(pair_features(), train) > joined + 0.05


def test_trecqa_loads_whole_and_no_question_is_in_two_parts(shared_data):
    parts = load_answers()
    assert list(map(len, parts)) == [4718, 1148, 1517]
    pairs = pd.concat(parts)
    assert pairs.group.nunique() == sum(part.group.nunique() for part in parts)
    assert (parts[2].groupby("group").label.nunique() == 2).sum() == 68
    assert not pairs.text_b.str.contains("<num>|-LRB-").any()


def test_nearness_by_hand():
    pairs = [("Who painted Guernica?", "In 1937 , Picasso painted it . He paints ."), ("", "")]
    features, empty = AnswerNearness().transform(pairs)
    # "Guernica" is absent, and counts 0 in a mean of two. "He" lies next to "paints".
    kinds = {"number": 0.9**2 / 2, "name": 0.9 / 2}
    expected = {f"{o}: {kind}": kinds[kind] for o in ("who", "who painted") for kind in kinds}
    assert features == pytest.approx({"any word": 0.5} | expected)
    assert not any(empty.values())
