"""The one definition of related examples, on which folds and test sets rest."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from stratlib import Tree, read_examples
from stratlib._support.inputs import as_examples
from stratlib._support.related import deal_folds, group_numbers, related

WORDS = [f"w{number}" for number in range(500)]
LONG = " ".join(WORDS[:40])
THRICE = np.tile(np.arange(400), 3)


def units(examples, groups=None, y=None):
    return related(as_examples(examples), groups, y).tolist()


def sentences(count, length=8):
    return [" ".join(row) for row in np.random.default_rng(0).choice(WORDS, (count, length))]


def held_as_objects(vectors):
    return pd.DataFrame({"text": "", "vector": list(vectors)})


def held_as_dicts(vectors):
    return [dict(enumerate(row)) for row in vectors.tolist()]


def test_case_marks_links_and_names_do_not_count():
    forms = ["{}", "RT @ann: {}", "{} !!", "{} https://example.org/1", " {} @bob"]
    texts = [form.format(text) for form in forms for text in sentences(50)]
    assert units([*texts, texts[0].upper()]) == [*range(50)] * 5 + [0]
    assert units(["café noir", "cafe\u0301 noir", "cafe noir"]) == [0, 0, 1]


def test_a_changed_word_is_a_near_duplicate_in_a_long_text_only():
    texts = [LONG, LONG.replace("w20", "other"), "a fine film", "a dull film", "", "?", "!"]
    assert units(texts) == [0, 0, 1, 2, 3, 4, 5]
    chinese = "".join(map(chr, range(0x4E00, 0x4E28)))
    assert units([chinese, chinese[:-1], chinese[::-1]]) == [0, 0, 1]
    assert units(["www.example.org/a", "www.example.org/b", "\ud83d"]) == [0, 1, 2]


def test_near_duplicates_are_those_that_trying_every_pair_finds():
    texts = sentences(60, 30)
    texts += [" ".join(text.split()[cut % 12 :]) for cut, text in enumerate(texts)]
    bags = [{*words, *zip(words, words[1:], strict=False)} for words in map(str.split, texts)]
    alike = [[len(a & b) >= 0.8 * len(a | b) for a in bags] for b in bags]
    assert_array_equal(np.equal.outer(units(texts), units(texts)), alike)


def test_a_template_does_not_chain_its_texts_and_their_copies_stay_together():
    form = "please book me a table for {} people at the {} place on the {} day of this month thanks"
    texts = [form.format(*slots) for slots in product(WORDS[:8], WORDS[8:16], WORDS[16:24])]
    assert units(texts + [f"RT @ann: {text}" for text in texts]) == [*range(512)] * 2
    assert units(texts[:20]) == [*range(20)]


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
def test_pairs_are_related_only_if_both_texts_are(form):
    pairs = [(LONG, "yes"), (LONG, "no"), (f"{LONG} too", "Yes!"), ("yes", LONG)]
    assert units(form(pairs)) == [0, 1, 0, 2]


def test_one_sentence_with_other_mentions_is_another_example():
    def marked(first, second):
        return LONG.replace(first, f"<e1>{first}</e1>").replace(second, f"<e2>{second}</e2>")

    texts = [marked("w10", "w20"), marked("w10", "w21"), marked("w20", "w10")]
    assert units([*texts, f"RT @ann: {texts[0]}"]) == [0, 1, 2, 0]
    assert units(pd.DataFrame({"text": LONG, "e1_start": [0, 3, 0]})) == [0, 1, 0]


@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, sparse.csr_array, held_as_objects, held_as_dicts]
)
@pytest.mark.parametrize("width", [2, 384])
def test_rounding_hides_no_copy_whatever_the_scales(form, width):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, width))[THRICE] / 20
    noisy = (vectors + 3e-8 * random.normal(size=vectors.shape)).astype("f4")
    assert_array_equal(units(form(noisy * 10.0 ** random.integers(-9, 9, width))), THRICE)


@pytest.mark.parametrize(
    "column",
    [
        np.where(np.arange(400) % 10, 0, 999999.0),
        np.where(np.arange(400) % 10, np.arange(400) / 400, 999999.0),
        np.where(np.arange(400) % 10, 1.0, np.nan),
        1.7e9 + np.arange(400.0),
        np.array(["New York City", "Rio de Janeiro"] * 200),
        np.array(["New York City", None] * 200),
    ],
)
def test_another_column_changes_nothing(column):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2))).assign(other=column)
    assert_array_equal(units(frame.iloc[THRICE]), THRICE)
    assert_array_equal(units(frame.iloc[THRICE].to_numpy()), THRICE)


def test_places_in_one_town_are_told_apart():
    places = [45.46, 9.19] + np.random.default_rng(0).normal(size=(400, 2)) / 100
    assert_array_equal(units(places[THRICE]), THRICE)


def test_the_rows_of_an_svm_light_file_are_told_apart(tmp_path):
    rows = np.random.default_rng(0).normal(size=(400, 2))[THRICE]
    (tmp_path / "a.svm").write_text("".join(f"+1 1:{a} 7:{b}\n" for a, b in rows))
    examples = read_examples(tmp_path / "a.svm", format="svmlight")
    assert_array_equal(units(examples.drop(columns="label")), THRICE)


def test_other_objects_are_related_if_identical():
    assert units([Tree.parse(tree) for tree in ["(A b c)", "(A (b c))", "(A b c)"]]) == [0, 1, 0]
    assert units([["a", "b"], ["a"], ["a", "b"]]) == [0, 1, 0]
    assert units(np.array([[10**9], [10**9 + 1], [10**9]])) == [0, 1, 0]
    assert units([{}, {}]) == units(np.zeros((2, 3))) == [0, 0]
    assert units(pd.DataFrame({"image": [np.eye(2), np.ones((2, 2)), np.eye(2)]})) == [0, 1, 0]
    assert units(pd.DataFrame({"id": [2**70, 2**70 + 1], "cut": "\ud83d"}, dtype=object)) == [0, 1]
    assert units([]) == []


def test_a_frequent_text_is_no_copy_and_ties_no_groups():
    texts = sentences(250) * 2 + ["See attached"] * 100
    assert units(texts) == [*range(250)] * 2 + [*range(250, 350)]
    authors = np.arange(600) % 50
    assert_array_equal(units(texts, authors), authors)


def test_an_oversampled_class_is_copies():
    texts = sentences(520)
    y = ["common"] * 500 + ["rare"] * 500
    assert units(texts[:500] + texts[500:] * 25, y=y) == [*range(500)] + [*range(500, 520)] * 25


def test_copies_join_groups():
    assert units(["a", "a", "b", "c"], ["x", "y", "y", "z"]) == [0, 0, 0, 1]


def test_a_group_is_the_same_in_any_type():
    groups = [7, "7", 7.0, "7.0", " 7", np.float32(7), "007", 7.5, "", "", None, np.nan]
    assert group_numbers(groups).tolist() == [0] * 6 + [1, 2, 3, 4, 5, 6]
    assert group_numbers([2**60, str(2**60), float(2**60), 2**60 + 1]).tolist() == [0, 0, 0, 1]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2), min_size=2, max_size=10), st.integers(2, 5))
def test_no_group_and_no_copy_lies_in_two_folds(examples, count):
    values, groups = np.array(examples).T
    folds = deal_folds(values % 3, units([f"text {value}" for value in values], groups), count, 0)
    for column in (values, groups):
        assert (pd.Series(folds).groupby(column).nunique() == 1).all()
