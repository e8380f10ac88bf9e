"""Tree kernels against KeLP's values, and against fragments listed from the definitions."""

import warnings
from collections import Counter
from itertools import combinations, product
from math import comb, prod

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import cosine_similarity

from stratlib import KernelPA, KernelSVC, Tree
from stratlib.datasets import load_kelp_questions
from stratlib.kernels import (
    PartialTreeKernel,
    SmoothedPartialTreeKernel,
    SubsetTreeKernel,
    SubtreeKernel,
    smoothed_tree,
    tree_kernel,
)
from stratlib.text.word_space import as_space

SPACE = KeyedVectors(3)
SPACE.add_vectors(
    ["cat::n", "dog", "run::v", "void::n"], [[1, 2, 0], [2, 1, 1], [-1, 0, 1], [0, 0, 0]]
)
WORDS = ["cat::n", "dog::n", "dog::v", "run::v", "void::n", "rare::n", "A"]


def forests(labels):
    label = st.sampled_from(labels)
    trees = st.recursive(
        label.map(Tree),
        lambda below: st.builds(Tree, label, st.lists(below, min_size=1, max_size=4)),
        max_leaves=6,
    )
    return st.lists(trees, min_size=1, max_size=4)


decays = st.floats(0.1, 1)


def subtrees(tree):
    return [tree, *(below for child in tree.children for below in subtrees(child))]


def fragments(node, complete):
    """Each fragment rooted at the node, with its number of productions."""
    choices = [
        fragments(child, complete) + ([] if complete else [(child.label, 0)])
        if child.children
        else [(child.label, 0)]
        for child in node.children
    ]
    return [
        ((node.label, *(part for part, _ in parts)), 1 + sum(size for _, size in parts))
        for parts in product(*choices)
    ]


def fragment_features(tree, lam, complete, leaves):
    features = Counter()
    for node in subtrees(tree):
        for fragment, size in fragments(node, complete) if node.children else []:
            features[fragment] += lam ** (size / 2)
        if leaves and not node.children:
            features[node.label] += lam**0.5
    return features


def subsequences(node):
    children = node.children
    for length in range(1, len(children) + 1):
        for places in combinations(range(len(children)), length):
            yield [children[i] for i in places], places[-1] - places[0] + 1 - length


def partial_fragments(node, lam, mu):
    found = [((node.label,), mu**0.5 * lam)]
    for children, skipped in subsequences(node):
        for parts in product(*(partial_fragments(child, lam, mu) for child in children)):
            weight = mu**0.5 * lam**skipped * prod(weight for _, weight in parts)
            found.append(((node.label, *(part for part, _ in parts)), weight))
    return found


def feature_gram(features):
    return [[sum(a[key] * b[key] for key in a) for b in features] for a in features]


@given(forests("AB"), decays, st.booleans(), st.booleans())
def test_subtree_and_subset_tree_count_fragments(trees, lam, complete, leaves):
    kernel = (SubtreeKernel if complete else SubsetTreeKernel)(lam, leaves, normalize=False)
    expected = feature_gram([fragment_features(t, lam, complete, leaves) for t in trees])
    assert_allclose(kernel(trees), expected)
    assert_allclose(kernel.diag(trees), np.diag(expected))


@given(forests("AB"), decays, decays)
def test_partial_tree_counts_fragments(trees, lam, mu):
    features = [Counter() for _ in trees]
    for counts, whole in zip(features, trees, strict=True):
        for node in subtrees(whole):
            for fragment, weight in partial_fragments(node, lam, mu):
                counts[fragment] += weight
    assert_allclose(PartialTreeKernel(lam, mu, normalize=False)(trees), feature_gram(features))


def similarity(a, b, threshold):
    vectors = [
        SPACE[next((key for key in (label, label[:-3]) if key in SPACE), "void::n")].astype(float)
        for label in (a, b)
    ]
    if a == b or a[-3:] != b[-3:] or not all(map(np.any, vectors)):
        return float(a == b)
    cosine = vectors[0] @ vectors[1] / prod(map(np.linalg.norm, vectors))
    return cosine if threshold is None or cosine >= threshold else 0


@given(forests(WORDS), decays, decays, st.floats(0, 3), st.sampled_from([None, 0.01, 0.8, 1]))
def test_smoothed_partial_tree_follows_its_definition(trees, lam, mu, terminal, threshold):
    def delta(a, b):
        s = similarity(a.label, b.label, threshold)
        if not s or not a.children or not b.children:
            return s * mu * lam**2 * terminal
        total = sum(
            lam ** (gaps + others) * prod(map(delta, left, right, strict=True))
            for (left, gaps), (right, others) in product(subsequences(a), subsequences(b))
            if len(left) == len(right)
        )
        return s * mu * (lam**2 + total)

    kernel = SmoothedPartialTreeKernel(SPACE, lam, mu, terminal, threshold, normalize=False)
    expected = np.array(
        [
            [sum(delta(*pair) for pair in product(subtrees(s), subtrees(t))) for t in trees]
            for s in trees
        ]
    )
    single = {"rtol": 1e-5, "atol": 1e-6}  # the precision of the cosines
    assert_allclose(kernel(trees), expected, **single)
    assert_allclose(kernel(trees[:1], trees), expected[:1], **single)
    assert_allclose(kernel.diag(trees), np.diag(expected), **single)


@pytest.mark.parametrize("most_cosines", [1 << 23, 500])
def test_cosines_of_many_words_are_within_a_millionth(most_cosines, monkeypatch):
    monkeypatch.setattr(smoothed_tree, "_MOST_COSINES", most_cosines)
    vectors, space = np.random.default_rng(0).normal(size=(90, 250)), KeyedVectors(250)
    space.add_vectors([f"w{i}" for i in range(90)], vectors)
    words, expected = [f"(w{i}::n)" for i in range(90)], cosine_similarity(vectors)
    kernel = SmoothedPartialTreeKernel(space)
    assert_allclose(kernel(words), expected, atol=1e-6)
    assert_allclose(kernel(words[:3], words), expected[:3], atol=1e-6)
    assert_allclose(kernel.set_params(threshold=1)(words), np.eye(90), atol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "between", "itself"),
    [(SubsetTreeKernel, 0.96, 1.584), (PartialTreeKernel, 0.345334, 0.446091)],
)
def test_worked_example(kernel, between, itself):
    gram = kernel(normalize=False)(["(NP (D a) (N dog))", "(NP (D a) (N cat))"])
    assert_allclose(gram, [[itself, between], [between, itself]], atol=1e-6)


def test_fragments_of_brought_a_cat():
    trees = ["(VP (V brought) (NP (D a) (N cat)))"]
    assert SubsetTreeKernel(1, normalize=False)(trees) == 17
    assert SubtreeKernel(1, normalize=False)(trees) == 5


def test_leaves_are_the_words_of_a_penn_tree():
    kernel = SmoothedPartialTreeKernel(KeyedVectors(2), normalize=False)
    kernel.space.add_vectors(["cat", "dog"], [[1, 0], [3, 4]])
    leaf = 0.6 * 0.4**3
    assert_allclose(kernel(["(N Cat)"], ["(N dog)"]), leaf + 0.4 * (0.16 + leaf))


@pytest.mark.parametrize("odd", ["std::map", "(T std::map)", "(std::vector int)", "a::n"])
def test_a_leaf_with_two_colons_leaves_the_other_words_alone(odd):
    kernel = SmoothedPartialTreeKernel(as_space(["cat", "dog"], np.array([[1.0, 0], [3, 4]])))
    kernel.set_params(normalize=False)
    others = ["(N cat)", "(N dog)"]
    leaves = np.array([1, 0.6]) * 0.4**3
    assert_allclose(kernel([f"(S (N cat) {odd})"], others)[0], leaves + 0.4 * (0.16 + leaves), 1e-6)


def test_the_tag_and_relation_under_a_lexeme_are_no_words():
    space = as_space(["in", "to", "case", "mark"], np.ones((4, 2)))
    assert SmoothedPartialTreeKernel(space)(["(of::i IN case)"], ["(go::v TO mark)"]) == 0


@pytest.mark.parametrize("learner", [KernelSVC, KernelPA])
@pytest.mark.parametrize("tag", ["", "::n"])
def test_a_space_that_knows_almost_no_word_says_so_at_fit(learner, tag):
    trees, y = [f"(S (N w{i}{tag}) (V v{i}{tag}))" for i in range(30)], [0, 1] * 15
    foreign, fitting = (as_space([f"w{i}" for i in range(n)], np.eye(n)) for n in (2, 9))
    with pytest.warns(UserWarning, match="word space knows fewer than 5%"):
        model = learner(2 * SmoothedPartialTreeKernel(foreign)).fit(trees, y)
    with warnings.catch_warnings(action="error"):
        model.predict(trees)
        learner(SmoothedPartialTreeKernel(fitting)).fit(trees, y).predict(["(S unknown)"])


@pytest.fixture(scope="module")
def kelp_questions(shared_data):
    return load_kelp_questions()[1]


@pytest.mark.parametrize(
    ("name", "kernel", "settings"),
    [
        ("sstk_grct", SubsetTreeKernel, {"leaves": True}),
        ("ptk_grct", PartialTreeKernel, {}),
        ("ptk_loct", PartialTreeKernel, {"lam": 0.7, "mu": 0.3}),
        ("sptk_grct", SmoothedPartialTreeKernel, {"threshold": 0.01}),
        ("sptk_lct", SmoothedPartialTreeKernel, {"threshold": 0.01, "terminal_factor": 0.2}),
    ],
)
def test_kelp_grams(shared_data, kelp_questions, name, kernel, settings):
    folder = shared_data / "reference-grams"
    if kernel is SmoothedPartialTreeKernel:
        settings = settings | {"space": KeyedVectors.load_word2vec_format(folder / "space16.txt")}
    gram = kernel(normalize=False, **settings).on(name.split("_")[1])(kelp_questions[:40])
    assert_allclose(gram, np.loadtxt(folder / f"{name}.tsv"), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("sstk", SubsetTreeKernel(leaves=True)), ("ptk", PartialTreeKernel(terminal_factor=5))],
)
def test_kelp_published_scores(shared_data, kelp_questions, name, kernel):
    scores = np.loadtxt(shared_data / "kelp" / f"{name}_scores.txt")
    assert_allclose(np.diag(kernel(kelp_questions.grct), 1), scores, rtol=1e-5)


def test_blocks_and_threads_do_not_change_values(kelp_questions, monkeypatch):
    kernel = PartialTreeKernel()
    whole = kernel(kelp_questions.lct)
    monkeypatch.setattr(tree_kernel, "_BLOCK_NODES", 900)
    assert_allclose(kernel(kelp_questions.lct), whole, rtol=1e-12)
    assert_allclose(kernel(kelp_questions.lct, kelp_questions.lct[:3]), whole[:, :3], rtol=1e-12)


@pytest.mark.parametrize("kernel", [SubsetTreeKernel, PartialTreeKernel, SmoothedPartialTreeKernel])
def test_the_diagonal_of_a_large_block_is_that_of_its_gram_matrix(kernel):
    random = np.random.default_rng(0)
    trees = [Tree(a, [Tree(b, [c, d]), e]) for a, b, c, d, e in random.choice(WORDS, (400, 5))]
    kernel = kernel(*[SPACE] * (kernel is SmoothedPartialTreeKernel), normalize=False)
    assert_allclose(kernel.diag(trees), kernel(trees).diagonal(), rtol=1e-6)


@given(st.lists(st.text("a\0é😀", max_size=18), min_size=1, max_size=8))
def test_labels_match_only_if_they_are_equal(labels):
    gram = PartialTreeKernel()([Tree(label) for label in labels])
    assert_allclose(gram, [[a == b for a in labels] for b in labels])


def test_a_node_with_400_children():
    wide = [Tree("S", ["a"] * 400)]
    assert_allclose(PartialTreeKernel(1, 1, normalize=False)(wide), float(comb(800, 400) + 400**2))
    assert_allclose(PartialTreeKernel(1, 1)(wide), 1)


def test_a_chain_2000_deep():
    chain = ["".join(f"(n{depth} " for depth in range(2000)) + "x" + ")" * 2000]
    assert SubsetTreeKernel(1, normalize=False)(chain) == 2000 * 2001 / 2
    assert PartialTreeKernel(1, 1, normalize=False)(chain) == 2001 * 2002 / 2


def test_300_words_without_decay():
    sentence = [Tree("S", [Tree("N", [f"w{i}"]) for i in range(300)])]
    assert_allclose(SubsetTreeKernel(1, normalize=False)(sentence), 2.0**300 + 300)
    assert_allclose(PartialTreeKernel(1, 1)(sentence), 1)


def test_a_value_past_floating_point_is_an_error():
    with pytest.raises(OverflowError, match="lam"):
        PartialTreeKernel(1, 1)([Tree("S", ["a"] * 600)])


def test_a_tree_without_fragments_keeps_its_row():
    assert_allclose(SubsetTreeKernel()(["(a)", "(S a)"]), [[0, 0], [0, 1]])


@pytest.mark.parametrize(
    ("kernel", "trees", "message"),
    [
        (SubtreeKernel(0), ["(a)"], "lam"),
        (PartialTreeKernel(mu=-1), ["(a)"], "mu"),
        (PartialTreeKernel(terminal_factor=-1), ["(a)"], "terminal_factor"),
        (SmoothedPartialTreeKernel(SPACE, threshold=2), ["(a)"], "threshold"),
        (SubtreeKernel(), ["(a)", "(S (NP x)"], "row 1.*position 10"),
        (SubtreeKernel(), ["Who is he?"], "DependencyTrees"),
        (SubtreeKernel(), ["(a)", None], "row 1"),
        (SubtreeKernel(), [Tree("S", ["a"] * tree_kernel.MAX_NODES)], "limit"),
        (SubtreeKernel(), [Tree.from_preorder("ab", [3, 0])], "arities"),
        (SubtreeKernel(), [Tree.from_preorder("ab", [0, 0])], "arities"),
        (SubtreeKernel(), [Tree.from_preorder("ab", [2, -1])], "arities"),
        (SubtreeKernel(), [Tree.from_preorder("ab", [0])], "arities"),
        (SubtreeKernel(), [Tree.from_preorder("", [])], "arities"),
    ],
)
def test_bad_input_is_named(kernel, trees, message):
    with pytest.raises(ValueError, match=message):
        kernel(trees)
