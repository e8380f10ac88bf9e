"""What holds for every kernel, and the vector kernels against scikit-learn's."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise

from stratlib import Tree, count_costs
from stratlib import kernels as k
from stratlib.text import AdditiveVectors, BagOfWords

RANDOM = np.random.default_rng(0)
WORDS = [f"w{i}" for i in range(12)]
SPACE = KeyedVectors(4)
SPACE.add_vectors(WORDS[:9], RANDOM.normal(size=(9, 4)))
VECTORS = RANDOM.normal(size=(1100, 5))


def random_tree(depth):
    children = [random_tree(depth - 1) for _ in range(RANDOM.integers(4) if depth else 0)]
    return Tree(RANDOM.choice(["A", "B", f"{RANDOM.choice(WORDS)}::n"]), children)


TABLE = pd.DataFrame(
    {
        "text": ["", "?!", "unknown", *(" ".join(RANDOM.choice(WORDS, 4)) for _ in range(37))],
        "tree": [random_tree(3) for _ in range(40)],
    }
)
BAG, SUMS = BagOfWords(), AdditiveVectors(SPACE)
SPTK = k.SmoothedPartialTreeKernel(SPACE).on("tree")
KERNELS = [
    k.LinearKernel().on(BAG),
    k.PolynomialKernel(normalize=True).on(SUMS),
    k.RBFKernel().on(SUMS).on("text"),
    k.SubtreeKernel().on("tree"),
    k.SubsetTreeKernel().on("tree"),
    k.PartialTreeKernel().on("tree"),
    SPTK,
    k.LinearKernel().on(BAG) + 0.5 * SPTK * k.RBFKernel().on(SUMS),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_invariants(kernel):
    gram = kernel(TABLE)
    assert_array_equal(gram, gram.T)
    assert np.linalg.eigvalsh(gram).min() > -1e-10
    assert_allclose(kernel.diag(TABLE), gram.diagonal(), atol=1e-12)
    assert_allclose(kernel(TABLE[:7], TABLE[5:]), gram[:7, 5:], atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(clone(kernel)))(TABLE), gram)
    assert kernel(TABLE[:0], TABLE).shape == (0, 40)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (k.LinearKernel(), pairwise.linear_kernel),
        (k.LinearKernel(normalize=True), pairwise.cosine_similarity),
        (k.PolynomialKernel(3, 0.2), pairwise.polynomial_kernel),
        (k.RBFKernel(0.2), pairwise.rbf_kernel),
    ],
)
def test_vector_kernels_equal_scikit_learns(ours, theirs, form):
    assert np.abs(ours(form(VECTORS)) - theirs(VECTORS)).max() < 1e-10


def test_algebra():
    a, b, X = k.RBFKernel(), k.PolynomialKernel(), VECTORS[:9]
    assert_allclose((np.float64(2) * a + a * b)(X), 2 * a(X) + a(X) * b(X))
    assert_allclose(sum([a, b, a])(X), 2 * a(X) + b(X))
    with pytest.raises(ValueError, match="factor"):
        -1 * a


def test_parameters_nest_and_clones_share_the_space():
    kernel = clone(KERNELS[0] + SPTK).set_params(k2__lam=0.9)
    assert kernel.k2.space is SPACE
    assert (kernel.k2.lam, SPTK.lam) == (0.9, 0.4)


def test_a_fitted_transformer_is_used_as_it_is():
    weights = TfidfVectorizer().fit(TABLE.text[:10])
    expected = pairwise.linear_kernel(weights.transform(TABLE.text))
    assert_allclose(k.LinearKernel().on(weights)(TABLE.text), expected)


def test_stored_kernel():
    matrix = SPTK(TABLE)
    kernel = clone(k.StoredKernel(matrix))
    assert kernel.matrix is matrix
    assert_array_equal(kernel([3, 1], [0, 39, 3]), matrix[np.ix_([3, 1], [0, 39, 3])])
    with pytest.raises(ValueError, match="row numbers"):
        kernel([40])


def test_evaluations_are_counted():
    with count_costs() as costs:
        SPTK(TABLE[:4])
        SPTK(TABLE[:3], TABLE)
    assert costs["kernel_evaluations"] == 10 + 120


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.RBFKernel()(["raw text"]), "BagOfWords"),
        (lambda: k.RBFKernel()([{"word": 1}]), "DictVectorizer"),
        (lambda: k.RBFKernel(0)(VECTORS[:2]), "gamma"),
        (lambda: k.RBFKernel()(VECTORS[:2], VECTORS[:2, :3]), "differ in length"),
        (lambda: k.RBFKernel()(sparse.eye(2), sparse.eye(3)), "differ in length"),
        (lambda: SPTK(TABLE[["text"]]), "no column 'tree'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("wrap", [lambda kernel: kernel, lambda kernel: 2 * kernel + kernel])
def test_prepared_examples_follow_a_change_of_parameters(wrap):
    trees, inner = ["(S (A a) (B b))", "(S (A a) (B c))"], k.SubsetTreeKernel(0.4)
    kernel = wrap(inner)
    prepared = kernel.prepare(trees)
    kernel.gram(prepared)
    inner.set_params(lam=0.9)
    assert_allclose(kernel.gram(prepared), wrap(k.SubsetTreeKernel(0.9))(trees))


def test_a_texts_values_do_not_depend_on_its_batch():
    kernel, train = k.LinearKernel().on(TfidfVectorizer()), ["a cat sat", "the dog sat", "cat food"]
    alone, among = kernel(["cat sat"], train), kernel(["cat sat", "cat", "my cat"], train)
    assert_allclose(alone[0], among[0])
    fitted = TfidfVectorizer().fit(train)
    assert_allclose(alone, (fitted.transform(["cat sat"]) @ fitted.transform(train).T).toarray())


def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt_and_not_a_crash():
    program = """
from stratlib import Tree
from stratlib.experiments.speed_scale import seconds_to_stop
from stratlib.kernels import PartialTreeKernel
trees = [Tree("S", [Tree(f"N{i % 9}", [f"w{i * j % 50}"]) for j in range(9)]) for i in range(200)]
kernel = PartialTreeKernel()
kernel(trees)
for trial in range(100):
    seconds_to_stop(lambda: kernel(trees), after=0.005 + trial / 1e4)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=600)
