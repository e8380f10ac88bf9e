"""Marked mentions: their parts, their path trees, and the official score."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import f1_score

from stratlib import count_costs
from stratlib.datasets import load_relations
from stratlib.scores.metrics import relation_f1
from stratlib.text import Hypernyms
from stratlib.text.mentions import (
    OFFSETS,
    PARTS,
    MentionText,
    MentionTrees,
    has_mentions,
    mention_features,
    path_tree,
)

TAGGED = "The <e1>forest fire</e1> near us caused thick <e2>smoke</e2>."
PLAIN = "The forest fire near us caused thick smoke."


def with_offsets(*rows, text=PLAIN):
    return pd.DataFrame(rows, columns=OFFSETS).assign(text=text)


def parts(X):
    return [MentionText(part).transform(X)[0] for part in PARTS]


@pytest.mark.parametrize(
    "X",
    [
        [TAGGED],
        [TAGGED.replace("e1>", "E1>")],
        pd.DataFrame({"text": [TAGGED], "label": ["x"]}),
        with_offsets([4, 15, 37, 42]),
        with_offsets([4.0, 15.0, 37.0, 42.0]),
        with_offsets(["4", "15", "37", "42"]),
    ],
)
def test_tags_and_offsets_mean_the_same(X):
    assert has_mentions(X)
    between = "_e1_ near us caused thick _e2_"
    assert parts(X) == ["forest fire", "smoke", between, "The", ".", PLAIN]
    tree = MentionTrees().transform(X)[0]
    assert str(tree) == "(cause::v (fire::n E1 nsubj) (smoke::n E2 dobj) VBD root)"


def test_plain_texts_have_no_mentions():
    assert not has_mentions([PLAIN, "a <b>bold</b> e1"])


def test_swapping_the_mentions_changes_the_features_and_the_tree():
    X = with_offsets([4, 15, 37, 42], [37, 42, 4, 15])
    assert MentionText().transform(X)[1] == "_e2_ near us caused thick _e1_"
    tree = MentionTrees("grct").transform(X)[1]
    assert str(tree) == "(root (nsubj (E2 fire::n)) (VBD cause::v) (dobj (E1 smoke::n)))"
    rows = mention_features().fit_transform(X)
    assert (rows[0] != rows[1]).nnz


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("<e1>the <e2>Paris</e2> office</e1> closed", {"office::n": "E1", "paris::n": "E2"}),
        ("<e1><e2>Paris</e2></e1> is big", {"paris::n": "E1E2"}),
        ("<e1> Ann </e1> left. It rained. <e2> Bob </e2> came.", {"ann::n": "E1", "bob::n": "E2"}),
        ("A <e1>door</e1><e2>knob</e2> fell", {"door::n": "E1", "knob::n": "E2"}),
        ("Dr. <e1>Lee</e1> paid 3.5 m in the <e2>U.S.</e2>", {"lee::n": "E1", "u.s.::n": "E2"}),
    ],
)
def test_mentions_may_nest_touch_or_lie_in_different_sentences(text, marked):
    tree = MentionTrees("grct").transform([text])[0]
    found = zip(tree.labels[1:], tree.labels, strict=False)
    assert {word: tag for word, tag in found if tag.startswith("E")} == marked


def test_a_sentence_is_parsed_once_for_all_its_pairs_of_mentions():
    with count_costs() as costs:
        MentionTrees().transform(with_offsets([4, 15, 37, 42], [21, 23, 37, 42], [11, 15, 4, 10]))
    assert costs["texts_parsed"] == 1


@given(st.data())
def test_the_tree_holds_the_shortest_path_and_nothing_else(data):
    order = data.draw(st.integers(2, 9).flatmap(lambda n: st.permutations(range(1, n + 1))))
    heads = {word: data.draw(st.sampled_from(order[:i] or [0])) for i, word in enumerate(order)}
    e1, e2 = data.draw(st.permutations(order))[:2]
    words = [(f"{word}::n", "NN", heads[word], "dep") for word in sorted(heads)]
    tree = path_tree([words], range(e1, e1 + 1), range(e2, e2 + 1), "grct")

    edges = np.zeros((len(order) + 1,) * 2)
    edges[list(heads), list(heads.values())] = 1
    distance = shortest_path(edges, directed=False)
    on_path = np.flatnonzero(distance[e1] + distance[e2] == distance[e1, e2])
    assert sorted(tree.leaves()) == [f"{word}::n" for word in on_path]
    assert tree.labels[tree.labels.index("E1") + 1] == f"{e1}::n"
    assert tree.labels[tree.labels.index("E2") + 1] == f"{e2}::n"


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([TAGGED, PLAIN], "row 1 .* found no tags"),
        (["<e1>a</e1> and <e2>b"], "found <e1> </e1> <e2>"),
        (["<e1>a</e1> <e1>b</e1> <e2>c</e2>"], "expected one <e1>"),
        (["<e1> </e1> <e2>c</e2>"], "e1 is empty"),
        (["<e1>a</e1> </e2>c<e2>"], "e2 is empty, or ends before it starts"),
        (with_offsets([4, 15, 37, 99]), "whole numbers from 0 to 43"),
        (with_offsets([4, 15, -6, 42]), "whole numbers"),
        (with_offsets([4, 15, 37, 42], [4, 15, 37, None]), "row 1 .* whole numbers"),
        (with_offsets([4, 15, 37, 42]).drop(columns="e2_end"), "lack the columns .'e2_end'"),
        (with_offsets([4, 15, 37, 42], text=TAGGED), "both by tags and by offsets"),
    ],
)
def test_bad_marks_are_refused_with_their_row(X, message):
    for transformer in (MentionText(), MentionTrees()):
        with pytest.raises(ValueError, match=message):
            transformer.transform(X)


def test_a_layout_without_tags_is_refused():
    with pytest.raises(ValueError, match="layout must be one of"):
        MentionTrees("loct").transform([TAGGED])


LABELS = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "B(e2,e1)", "Other"]


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from(LABELS)), max_size=30))
def test_the_score_is_the_mean_over_relations_of_the_f1_pooled_over_directions(rows):
    truth, predicted = zip(*rows, ("A(e1,e2)", "Other"), ("B(e2,e1)", "B(e2,e1)"), strict=True)
    pooled = [f1_score(truth, predicted, labels=LABELS[i : i + 2], average="micro") for i in (0, 2)]
    assert relation_f1(truth, predicted) == pytest.approx(np.mean(pooled))


@pytest.mark.parametrize(("none", "other"), [("no_relation", None), ("OTHER", None), ("x", "x")])
def test_no_relation_is_left_out_under_its_usual_names(none, other):
    assert relation_f1(["a", *[none] * 3], ["a", "a", none, none], other) == pytest.approx(2 / 3)


def test_the_score_needs_a_relation():
    with pytest.raises(ValueError, match="no relation"):
        relation_f1(["Other"], ["A(e1,e2)"])


def test_semeval_loads_whole(shared_data):
    train, test = load_relations()
    assert (len(train), len(test), train.label.nunique()) == (8000, 2717, 19)
    assert (test.label == "Other").sum() == 454
    assert MentionText("e2").transform(pd.concat([train, test]))[1] == "cradle"


def test_without_semeval_the_command_to_fetch_it_is_named(monkeypatch, tmp_path):
    for variable in ("STRATLIB_DATA", "STRATLIB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(FileNotFoundError, match="stratlib fetch semeval2010"):
        load_relations()


def test_hypernyms_of_phrases_inflections_names_and_unknown_words():
    texts = ["Hot dogs", "tired dogs", "Paris", "zzyzx qq", ""]
    snack, animal, city, *unknown = (kinds.split() for kinds in Hypernyms(3).transform(texts))
    assert "food" in snack and "mammal" not in snack
    assert "mammal" in animal and "city" in city and unknown == [[], []]


def test_more_senses_add_kinds():
    first, three = (set(Hypernyms(n).transform(["bank"])[0].split()) for n in (1, 3))
    assert "financial_institution" in three - first and "slope" in first
