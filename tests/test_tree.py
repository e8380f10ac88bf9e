import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stratlib import Tree

labels = st.text("ab()\\ \n\xa0#:", max_size=4) | st.text(max_size=3)
trees = st.recursive(
    st.builds(Tree, labels),
    lambda children: st.builds(Tree, labels, st.lists(children, max_size=4)),
)


@pytest.mark.parametrize(
    "text",
    ["(NP   (NNP   Rome))", "\n(NP\r\n\t(NNP Rome)\n)\n", "(NP(NNP(Rome)))", "( NP (NNP Rome))"],
)
def test_layout_does_not_matter(text):
    assert Tree.parse(text) == Tree("NP", [Tree("NNP", ["Rome"])])


def test_an_unlabelled_root_keeps_every_node():
    assert Tree.parse("( (S (NP x)) )").labels == ("", "S", "NP", "x")
    assert Tree.parse("( (S a) (S b) )") == Tree("", [Tree("S", ["a"]), Tree("S", ["b"])])


@pytest.mark.parametrize("label", [":)", "Acme(r)", "New York", "LEX##go::v", "\\", "a\\", ""])
def test_awkward_labels_survive(label):
    tree = Tree(label, [label, Tree(label, [label])])
    assert Tree.parse(str(tree)).labels == (label,) * 4


@pytest.mark.parametrize(
    ("text", "position"), [("(S (NP x)", 10), ("(S x))", 6), ("S x", 1), ("", 1), ("(a) (b)", 5)]
)
def test_a_malformed_tree_gives_the_position(text, position):
    with pytest.raises(ValueError, match=f"at position {position}$"):
        Tree.parse(text)


@pytest.mark.parametrize(
    ("text", "size", "leaves"),
    [("(S" + " x" * 400 + ")", 401, 400), ("(a" * 2000 + ")" * 2000, 2000, 1)],
    ids=["wide", "deep"],
)
def test_wide_and_deep_trees_never_recurse(text, size, leaves):
    tree = Tree.parse(text)
    assert (tree.size, len(tree.leaves())) == (size, leaves)
    assert Tree.parse(str(tree)) == pickle.loads(pickle.dumps(tree)) == tree
    assert Tree(tree.label, tree.children) == tree


@given(trees)
def test_any_tree_reads_back_equal(tree):
    assert Tree.parse(str(tree)) == tree == Tree(tree.label, tree.children)
    assert hash(Tree.parse(str(tree))) == hash(tree)


@settings(max_examples=300)
@given(st.text("(()) a\\\n", max_size=12).map("({})".format) | st.text())
def test_any_text_gives_a_tree_or_a_position(text):
    try:
        tree = Tree.parse(text)
    except ValueError as error:
        assert 1 <= int(re.search(r"at position (\d+)$", str(error))[1]) <= len(text) + 1
    else:
        assert sum(tree.arities) == tree.size - 1
        assert Tree.parse(str(tree)) == tree
