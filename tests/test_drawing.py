from base64 import b64decode
from itertools import pairwise
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from stratlib import Tree
from stratlib._support.drawing import as_images, tree_svg

labels = st.text("ab<>&\"' ", max_size=12)
trees = st.recursive(
    st.builds(Tree, labels), lambda below: st.builds(Tree, labels, st.lists(below, max_size=4))
)


def drawn(tree, tag, weights=None):
    return ElementTree.fromstring(tree_svg(tree.labels, tree.parents(), weights)).findall(
        "{*}" + tag
    )


@given(trees)
def test_labels_stay_text_and_never_overlap(tree):
    texts = drawn(tree, "text")
    assert tuple(text.text or "" for text in texts) == tree.labels
    for y in {text.get("y") for text in texts}:
        row = [(int(t.get("x")), 3.6 * len(t.text or "")) for t in texts if t.get("y") == y]
        assert all(x + half < x2 - half2 for (x, half), (x2, half2) in pairwise(row))


def test_a_deep_chain_and_control_characters_are_drawn():
    assert len(drawn(Tree.parse("(a\0 " * 3000 + ")" * 3000), "text")) == 3000


def test_shading_follows_the_sign_and_size_of_weights():
    strong, weak, against = drawn(Tree.parse("(a b c d)"), "rect", [2, 1, 0, -2])
    assert strong.get("fill") == weak.get("fill") != against.get("fill")
    assert weak.get("fill-opacity") < strong.get("fill-opacity") == against.get("fill-opacity")


def test_a_stored_tree_is_an_image_of_the_same_labels():
    svg = tree_svg(["</svg>", "猫"], [-1, 0])
    first, between, _ = ElementTree.fromstring(as_images(f"<div>{svg}<p/>{svg}</div>"))
    image = ElementTree.fromstring(b64decode(first.get("src").partition(",")[2]))
    assert between.tag == "p" and "".join(image.itertext()) == "</svg>猫"
