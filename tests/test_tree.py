import ast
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


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        (r"(S (UH :\) (SYM \) (NN 1\/2))", [":\\", "\\", r"1\/2"]),
        (r"(S(UH(:\))(SYM(\)))", [":\\", "\\"]),
        ("(NP (CD 1\xa0000) (NN a\u3000b))", ["1\xa0000", "a\u3000b"]),
    ],
)
def test_other_programs_tokens_stay_whole(text, leaves):
    assert Tree.parse(text).leaves() == leaves


def test_nltk_trees_are_taken():
    nltk = pytest.importorskip("nltk")
    text = "( (S (NP (D a) (N cat)) (VP runs) (X)))"
    for kind in (nltk.Tree, nltk.ParentedTree, nltk.ImmutableTree):
        assert Tree.convert(kind.fromstring(text)) == Tree.parse(text)
    chunks = nltk.Tree("S", [nltk.Tree("NP", [("cats", "NNS")]), ("run", "VBP")])
    assert str(Tree("TOP", [chunks])) == "(TOP (S (NP (NNS cats)) (VBP run)))"
    deep = "x"
    for _ in range(2000):
        deep = nltk.Tree("a", [deep])
    assert Tree.convert(deep).size == 2001


def test_python_syntax_keeps_its_names_and_constants():
    expected = "(Module (Assign (Name y) (Call (Attribute (Name x) get) (Constant None))))"
    assert str(Tree.convert(ast.parse("y = x.get(None)"))) == expected


@pytest.mark.parametrize("value", [7, ["S", "x"], ("a", "b"), {"label": "S"}])
def test_what_is_no_tree_is_named(value):
    with pytest.raises(TypeError, match=f"got {type(value).__name__}$"):
        Tree.convert(value)
