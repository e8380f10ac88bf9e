"""Pair kernels against their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from stratlib import KernelPA, KernelSVC, Tree
from stratlib.kernels import (
    LinearKernel,
    PairKernel,
    PartialTreeKernel,
    RBFKernel,
    SubsequenceKernel,
)
from stratlib.text import BagOfWords

VARIANTS = [(combine, ordered) for combine in ("sum", "product") for ordered in (True, False)]
letters = st.sampled_from("abc")
trees = st.recursive(
    st.builds(Tree, letters),
    lambda children: st.builds(Tree, letters, st.lists(children, min_size=1, max_size=3)),
    max_leaves=6,
)
texts = st.lists(letters, max_size=5).map(" ".join)
vectors = st.lists(st.integers(-2, 2), min_size=2, max_size=2)
MEMBERS = [
    (PartialTreeKernel(), trees),
    (PartialTreeKernel(normalize=False), trees),
    (SubsequenceKernel(2), texts),
    (LinearKernel().on(BagOfWords()), texts),
    (RBFKernel() + 2 * LinearKernel(), vectors),
]


def by_definition(kernel, combine, ordered, X, Y):
    def value(first, second):
        (ac, ad), (bc, bd) = kernel(list(first), list(second))
        straight, crossed = (ac + bd, ad + bc) if combine == "sum" else (ac * bd, ad * bc)
        return straight if ordered else straight + crossed

    return np.array([[value(x, y) for y in Y] for x in X])


@pytest.mark.parametrize(("combine", "ordered"), VARIANTS)
@given(data=st.data())
def test_equals_the_definition_and_is_positive_semidefinite(combine, ordered, data):
    member, examples = data.draw(st.sampled_from(MEMBERS))
    X = data.draw(st.lists(st.tuples(examples, examples), min_size=2, max_size=4))
    kernel = PairKernel(member, combine, ordered)
    expected = by_definition(member, combine, ordered, X, X)
    close = {"rtol": 1e-5, "atol": 1e-6}
    np.testing.assert_allclose(kernel(X), expected, **close)
    np.testing.assert_allclose(kernel(X[:1], X[1:]), expected[:1, 1:], **close)
    np.testing.assert_allclose(kernel.diag(X), expected.diagonal(), **close)
    norms = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    normalized = np.divide(expected, norms, out=np.zeros_like(norms), where=norms > 0)
    np.testing.assert_allclose(clone(kernel).set_params(normalize=True)(X), normalized, **close)
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-5 * max(expected.max(), 1)


@pytest.mark.parametrize(("combine", "ordered"), VARIANTS)
def test_many_blocks_give_the_same_matrix(combine, ordered):
    a, b = np.random.default_rng(0).normal(size=(2, 1200, 3))
    operation = np.add if combine == "sum" else np.multiply
    expected = operation(a @ a.T, b @ b.T) + (not ordered) * operation(a @ b.T, b @ a.T)
    gram = PairKernel(LinearKernel(), combine, ordered)(np.stack([a, b], axis=1))
    np.testing.assert_allclose(gram, expected, atol=1e-9)


PAIRS = [("a cat", "the cat"), ("a dog", "my hat"), ("my hat", "a hat"), ("the cat", "a dog")]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        lambda pairs: [list(pair) for pair in pairs],
        lambda pairs: pd.Series(pairs, index=[9, 3, 3, 1]),
        lambda pairs: pd.DataFrame(pairs),
        lambda pairs: pd.DataFrame(pairs, columns=["question", "answer"]),
        lambda pairs: pd.DataFrame(pairs, columns=["text_a", "text_b"]).assign(label=1),
        lambda pairs: pd.DataFrame(pairs, columns=["text_a", "text_b"]).iloc[:, ::-1],
    ],
)
def test_every_form_of_pairs_gives_the_same_model(form):
    svm, y = KernelSVC(PairKernel(LinearKernel().on(BagOfWords()), "product")), [1, 0, 1, 0]
    expected = clone(svm).fit(PAIRS, y).decision_function(PAIRS)
    np.testing.assert_allclose(svm.fit(form(PAIRS), y).decision_function(PAIRS), expected)
    np.testing.assert_allclose(svm.decision_function(form(PAIRS)), expected)


def test_each_side_may_have_several_columns():
    frame = pd.DataFrame(PAIRS, columns=["text_a", "text_b"])
    frame = frame.assign(tree_a=["(S a)", "(S b)"] * 2, tree_b=["(S b)", "(T a)"] * 2)
    words, shapes = LinearKernel().on(BagOfWords()), PartialTreeKernel()
    expected = PairKernel(words)(PAIRS) + PairKernel(shapes)(frame[["tree_a", "tree_b"]])
    np.testing.assert_allclose(PairKernel(words + shapes.on("tree"))(frame), expected)


def test_a_stream_may_bring_new_words_on_either_side():
    kernel, y = PairKernel(LinearKernel().on(BagOfWords()), ordered=False), [1, 0, 1, 0]
    whole = KernelPA(kernel).partial_fit(PAIRS, y)
    stream = KernelPA(kernel)
    for pair, label in zip(PAIRS, y, strict=True):
        stream.partial_fit([pair], [label], classes=[0, 1])
    np.testing.assert_allclose(stream.decision_function(PAIRS), whole.decision_function(PAIRS))


def test_the_members_kernel_can_be_tuned():
    svm = KernelSVC(PairKernel(SubsequenceKernel(2)))
    search = GridSearchCV(svm, {"kernel__kernel__lam": [0.3, 0.9]}, cv=2, error_score="raise")
    search.fit(PAIRS, [1, 0, 1, 0])
    assert search.best_estimator_.kernel_.kernel.lam == search.best_params_["kernel__kernel__lam"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (["ab", "cd"], "row 0 is not a pair"),
        ([("a", "b"), ("a", "b", "c")], "row 1 is not a pair"),
        ([("a", "b"), ("a", None)], "row 1 of the pairs lacks a member"),
        (pd.DataFrame({"text_a": ["a", "b"], "text_b": ["a", None]}), "row 1 of the pairs lacks"),
        (pd.DataFrame({"text": ["a"], "Label": ["yes"]}), "are not a pair"),
        (pd.DataFrame({"p": ["a"], "q": ["b"], "r": ["c"]}), "are not a pair"),
    ],
)
def test_what_is_not_a_pair_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        PairKernel(SubsequenceKernel(2))(X)


def test_an_unknown_way_to_combine_is_named():
    with pytest.raises(ValueError, match="combine must be one of"):
        PairKernel(SubsequenceKernel(2), "mean")(PAIRS)
