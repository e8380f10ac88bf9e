"""What holds for every kernel, and the vector kernels against scikit-learn's."""

import operator
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.metrics import pairwise

from stratlib import KernelPA, KernelSVC, Pretrained, Tree, count_costs, load, save
from stratlib import kernels as k
from stratlib._support import compiled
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


@pytest.mark.parametrize("combine", [operator.add, operator.mul])
@pytest.mark.parametrize("fitted_by", ["itself", "its kernel"])
def test_a_fitted_part_is_not_fitted_again_beside_one_that_is_not(combine, fitted_by):
    X, Y, corpus = ["cat sat", "dog food"], ["a cat sat", "dog"], ["cat", "cat dog", "sat food cat"]
    a, b = k.LinearKernel().on(TfidfVectorizer()), k.RBFKernel().on(BagOfWords())
    (a.features if fitted_by == "itself" else a).fit(corpus)
    assert_allclose(combine(a, b)(X, Y), combine(a(X, Y), b(X, Y)))
    assert_allclose(combine(b, a).diag(X), combine(a.diag(X), b.diag(X)))
    assert not hasattr(b, "features_")


def test_a_fitted_transformer_is_not_fitted_again_before_one_that_is_not():
    X, words = ["a cat sat", "dog"], CountVectorizer().fit(["cat dog"])
    kernel = k.LinearKernel().on(TfidfTransformer()).on(words)
    weighted = TfidfTransformer().fit_transform(words.transform(X))
    assert_allclose(kernel(["cat"], X), pairwise.linear_kernel(weighted)[:1])


class SharedWords(k.Kernel):
    def _rows(self, X):
        return [text.split() for text in X]

    def _values(self, a, b):
        return [[len({*x} & {*y}) for y in b] for x in a]

    def _self_values(self, a):
        return [len({*x}) for x in a]


class SharedWordsInASeries(SharedWords):
    def __init__(self, unused=None):
        self.unused = unused

    def _rows(self, X):
        return pd.Series(super()._rows(X), range(5, 5 + len(X)))


TEXTS = [" ".join(RANDOM.choice(WORDS, 3)) for _ in range(520)]
LABELS = ["w1" in text.split() for text in TEXTS]


@pytest.mark.parametrize("kernel", [SharedWords(), SharedWordsInASeries()])
def test_a_kernel_of_ones_own_may_return_lists(kernel):
    bags = CountVectorizer(binary=True).fit_transform(TEXTS)
    assert_array_equal(kernel(TEXTS), (bags @ bags.T).toarray())
    assert_array_equal((2 * kernel).diag(TEXTS), 2 * bags.sum(axis=1).A1)
    for learner in (KernelSVC(kernel), KernelPA(kernel + kernel)):
        assert learner.fit(TEXTS[:100], LABELS[:100]).score(TEXTS[:100], LABELS[:100]) > 0.9


def test_features_are_refused_where_a_clone_would_lose_them():
    assert clone(SharedWords().on("text")).features == "text"
    with pytest.raises(TypeError, match="parameter `features`"):
        SharedWordsInASeries().on("text")


def test_a_kernel_of_ones_own_is_priced_above_a_bag_of_words_and_a_subclass_as_its_parent():
    def work(job):
        with count_costs() as costs:
            job(TEXTS[:50])
        return costs["work"]

    class Grams(k.NGramKernel):
        pass

    assert work(SharedWords()) > 20 * work(BagOfWords().fit_transform)
    assert work(Grams()) == work(k.NGramKernel())


def test_a_model_on_a_kernel_of_ones_own_is_kept_as_its_contract_says(tmp_path):
    model, path = KernelSVC(SharedWords()).fit(TEXTS[:50], LABELS[:50]), tmp_path / "model"
    with pytest.raises(TypeError, match="cannot save SharedWords"):
        save(model, path)
    save(Pretrained(model), path)
    loaded = load(path, pretrained=pickle.loads(pickle.dumps(model)))
    assert_array_equal(loaded.predict(TEXTS[50:90]), model.predict(TEXTS[50:90]))


def test_a_change_to_a_compiled_helper_in_another_file_is_compiled(tmp_path):
    package, source = tmp_path / "stratlib", Path(compiled.__file__)
    (package / "_support").mkdir(parents=True)
    shutil.copy(source, package / "_support")
    module = "from stratlib._support.compiled import compiled\n{}\n@compiled()\ndef {}(): return {}"
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(module.format("from .helper import one", "two", "one() + 1"))
    program = "from stratlib.caller import two; print(two(), len(two.stats.cache_hits))"
    for value, printed in [(1, "2 0"), (1, "2 1"), (10, "11 0")]:
        if printed != "2 1":
            (package / "helper.py").write_text(module.format("", "one", value))
        output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
        assert output.strip() == printed


def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt_and_not_a_crash():
    program = """
import signal, threading
import numpy as np, pandas as pd
from stratlib import Tree
from stratlib.kernels import *
from stratlib.text.word_space import as_space
trees = [Tree("S", [Tree(f"N{i % 9}", [f"w{i * j % 50}"]) for j in range(9)]) for i in range(200)]
table = pd.DataFrame({"tree": trees, "text": [str(tree)[:30] for tree in trees]})[:60]
smoothed = SmoothedPartialTreeKernel(as_space([f"w{i}" for i in range(40)], np.eye(40)))
strings = NGramKernel() + SubsequenceKernel()
kernel = (smoothed + SubsetTreeKernel()).on("tree") + strings.on("text")
kernel(table)
signal.signal(signal.SIGINT, signal.default_int_handler)
for trial in range(150):
    try:
        threading.Timer(0.005 + trial / 2e4, signal.raise_signal, [signal.SIGINT]).start()
        while True:
            kernel(table)
    except KeyboardInterrupt:
        pass
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=600)
