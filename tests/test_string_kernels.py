import pickle
from collections import Counter
from itertools import combinations
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

import stratlib
from stratlib import KernelPA, KernelSVC
from stratlib.kernels import NGramKernel, SubsequenceKernel, word_kernel
from stratlib.kernels.string import MAX_SYMBOLS

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
sequences = st.text(st.sampled_from("ab\0é😀\ud800"), max_size=9) | st.lists(
    st.sampled_from(["a", "ab", "", "a b", "猫"]), max_size=9
)
batches = st.lists(sequences, min_size=1, max_size=12)
lengths = st.dictionaries(st.integers(1, 4), st.floats(0.1, 5), min_size=1)
both = pytest.mark.parametrize("kind", [SubsequenceKernel, NGramKernel])


def subsequences(sequence, n, lam):
    features = Counter()
    for places in combinations(range(len(sequence)), n):
        features[tuple(sequence[i] for i in places)] += lam ** (places[-1] - places[0] + 1)
    return features


def ngrams(sequence, n):
    return Counter(tuple(sequence[i : i + n]) for i in range(len(sequence) - n + 1))


def enumerated(features, X, Y, weights):
    gram = np.zeros((len(X), len(Y)))
    for n, weight in weights.items():
        left, right = [features(x, n) for x in X], [features(y, n) for y in Y]
        gram += [[weight * sum(a[u] * b[u] for u in a) for b in right] for a in left]
    return gram


def assert_enumerates(kernel, features, X, Y, weights):
    within = enumerated(features, X, X, weights)
    assert_allclose(kernel(X, Y), enumerated(features, X, Y, weights), rtol=1e-12)
    assert_allclose(kernel(X), within, rtol=1e-12)
    assert_allclose(kernel.diag(X), within.diagonal(), rtol=1e-12)
    norms = np.sqrt(np.where(within.diagonal() > 0, within.diagonal(), 1))
    cosines = within / np.outer(norms, norms)
    assert_allclose(kernel.set_params(normalize=True)(X), cosines, rtol=1e-12)


def random_strings(count, longest):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("abcd "), n)) for n in random.integers(1, longest, count)]


@seeded
@given(batches, batches, lengths, st.floats(0.01, 1))
def test_subsequences_equal_enumeration(X, Y, weights, lam):
    kernel = SubsequenceKernel(list(weights), lam, list(weights.values()), normalize=False)
    assert_enumerates(kernel, lambda x, n: subsequences(x, n, lam), X, Y, weights)


@seeded
@given(batches, batches, lengths)
def test_ngrams_equal_enumeration(X, Y, weights):
    kernel = NGramKernel(list(weights), list(weights.values()), normalize=False)
    assert_enumerates(kernel, ngrams, X, Y, weights)


def test_the_lectures_example():
    assert_allclose(SubsequenceKernel(2, 0.3)(["car"], ["cat"]), 1 / (2 + 0.3**2))


def by_recurrence(s, t, n, lam):
    """Lodhi et al.'s K_1 to K_n, with their sums over earlier matches as matrix products."""
    equal = np.equal.outer(list(s), list(t))
    gaps = [np.subtract.outer(range(size), range(size)) for size in equal.shape]
    left, right = (np.tril(lam ** abs(gap), -1) for gap in gaps)
    ending_here = [lam**2 * equal]
    while len(ending_here) < n:
        ending_here.append(equal * (left @ ending_here[-1] @ right.T))
    return np.sum(ending_here, axis=(1, 2))


@pytest.mark.parametrize("lanes", [4, 8])
def test_strings_of_several_strips_follow_the_recurrence(lanes, monkeypatch):
    monkeypatch.setattr("stratlib.kernels.string.best_lanes", lambda _: lanes)
    texts = random_strings(10, 400)
    expected = [[by_recurrence(s, t, 4, 0.9)[[1, 3]].sum() for t in texts] for s in texts[:3]]
    gram = SubsequenceKernel((2, 4), 0.9, normalize=False)(texts)
    assert_allclose(gram[:3], expected, rtol=1e-10)


@pytest.mark.peers
def test_long_strings_agree_with_strkernels():
    from strkernels import SubsequenceStringKernel

    texts = np.array(random_strings(11, 400))
    expected = SubsequenceStringKernel(maxlen=4, ssk_lambda=0.9)(texts, texts)
    assert_allclose(SubsequenceKernel(range(1, 5), 0.9)(texts), expected, rtol=1e-10)


@both
def test_values_do_not_depend_on_the_blocks(kind):
    texts, some = np.array(random_strings(1500, 20)), np.arange(0, 1500, 70)
    assert_allclose(kind()(texts)[np.ix_(some, some)], kind()(texts[some]), rtol=1e-12)


def test_a_vanishing_decay_gives_the_ngram_kernel():
    texts = random_strings(20, 200)
    assert_allclose(SubsequenceKernel(4, 1e-200)(texts), NGramKernel(4)(texts), atol=1e-12)


def test_no_decay_counts_every_subsequence_of_the_longest_string():
    kernel = SubsequenceKernel(4, 1, normalize=False)
    expected = float(comb(MAX_SYMBOLS, 4) * comb(300, 4))
    assert_allclose(kernel(["a" * MAX_SYMBOLS], ["a" * 300]), expected, rtol=1e-10)


def test_a_longer_string_is_refused():
    with pytest.raises(ValueError, match="row 1 has 20,001 symbols; the limit is 20,000"):
        SubsequenceKernel()(["a", "a" * (MAX_SYMBOLS + 1)])


@both
def test_short_strings_keep_their_rows(kind):
    assert_allclose(kind(3)(["", "ab", "abc"]), np.diag([0, 0, 1]))
    assert kind(3)([], ["abc"]).shape == (0, 1)


@both
@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"n": 0}, ["a"], "n == 0"),
        ({"n": 2.5}, ["a"], "n must"),
        ({"n": 33}, ["a"], "<= 32"),
        ({"n": []}, ["a"], "n must"),
        ({"n": [2, 2]}, ["a"], "different"),
        ({"n": [1, 2], "weights": [1]}, ["a"], "one number for each"),
        ({"weights": [-1]}, ["a"], "weights == -1"),
        ({}, ["a", None], "row 1"),
        ({}, ["a", ["b", 2]], "row 1"),
        ({}, ["a", b"b"], "row 1"),
        ({}, "abc", "single str"),
    ],
)
def test_bad_input_is_named(kind, parameters, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind(**parameters)(X)


@pytest.mark.parametrize("lam", [0, -1, 1.5, np.nan])
def test_a_bad_decay_is_named(lam):
    with pytest.raises(ValueError, match="lam.* must"):
        SubsequenceKernel(lam=lam)(["a"])


def test_the_word_kernel_has_lodhis_weights():
    kernel = word_kernel().fit(["the oil oil price", "The oil", "the corn"])
    oil, price = log(3) * log(3 / 2), log(2) * log(3)
    values = kernel(pd.DataFrame({"text": ["the oil oil price"]}), ["oil unseen", "the", ""])
    assert_allclose(values, [[oil / np.hypot(oil, price), 0, 0]])


TEXTS = [f"{start} {end}" for start in ("who is the", "how many are") for end in "abcdef"]
LABELS = ["person"] * 6 + ["number"] * 6


@pytest.mark.parametrize("learner", [KernelSVC, KernelPA])
@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (SubsequenceKernel((2, 3)) + NGramKernel(2) + word_kernel(), TEXTS),
        (SubsequenceKernel(2) * NGramKernel(1), [text.split() for text in TEXTS]),
    ],
)
def test_models_learn_and_survive_saving(learner, kernel, X, tmp_path):
    model = learner(kernel).fit(X, LABELS)
    assert model.score(X, LABELS) == 1
    stratlib.save(model, tmp_path / "model.stratlib")
    for copy in stratlib.load(tmp_path / "model.stratlib"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.decision_function(X), model.decision_function(X))


def test_a_grid_search_rejects_a_length_that_no_example_has():
    search = GridSearchCV(KernelSVC(SubsequenceKernel()), {"kernel__n": [(4,), (2, 3)]}, cv=2)
    search.fit([text.split()[:3] for text in TEXTS], LABELS)
    assert search.best_params_ == {"kernel__n": (2, 3)}
