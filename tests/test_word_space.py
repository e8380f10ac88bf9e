"""Building word spaces, and the cached default ones."""

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from stratlib.datasets import corpus_folder, word_spaces
from stratlib.text import AdditiveVectors, TweetNormalizer, build_word_space, word_space
from stratlib.text.cooccurrence import count_contexts, reduce

RANDOM = np.random.default_rng(0)
TOPICS = [["cat", "dog", "fur", "paw", "tail"], ["car", "bus", "road", "wheel", "fuel"]]
SENTENCES = [RANDOM.choice(TOPICS[number % 2], 6).tolist() for number in range(200)]


def naive_counts(sentences, words, window):
    counts = np.zeros((len(words), len(words)))
    for sentence in sentences:
        for i, word in enumerate(sentence):
            for j, context in enumerate(sentence):
                if 0 < abs(i - j) <= window and word in words and context in words:
                    counts[words.index(word), words.index(context)] += 1 / abs(i - j)
    return counts


def assert_same(space, other):
    assert space.index_to_key == other.index_to_key
    np.testing.assert_array_equal(space.vectors, other.vectors)


@given(st.lists(st.lists(st.integers(0, 6), max_size=9), max_size=5), st.integers(1, 4))
def test_counts_match_enumeration(sentences, window):
    blocks = [np.array([-1, *sentence, -1], np.int32) for sentence in sentences]
    expected = naive_counts(sentences, list(range(5)), window)[:, :3]
    np.testing.assert_allclose(count_contexts(blocks, (5, 3), window).toarray(), expected, 1e-5)


@pytest.mark.parametrize("block", [50, 10**6])
def test_the_space_matches_a_dense_computation(monkeypatch, block):
    monkeypatch.setattr(word_space, "_BLOCK_TOKENS", block)
    space = build_word_space(iter([*SENTENCES, [], ["rare", "cat"]]), dimensions=6)
    words = space.index_to_key
    frequencies = np.array([sum(s.count(word) for s in [*SENTENCES, ["cat"]]) for word in words])
    assert sorted(words) == sorted(TOPICS[0] + TOPICS[1])
    assert list(frequencies) == sorted(frequencies, reverse=True)
    n = naive_counts(SENTENCES, words, 3)
    pmi = np.log(np.maximum(1, n * n.sum() / np.outer(n.sum(1), n.sum(0))))
    u, s, _ = np.linalg.svd(pmi * n / (n + 1) * frequencies[:, None] ** 0.125)
    expected = normalize(u[:, :6] * s[:6] ** 0.25)
    np.testing.assert_allclose(space.vectors @ space.vectors.T, expected @ expected.T, atol=1e-3)


def test_the_iteration_finds_the_leading_singular_values():
    random = np.random.default_rng(1)
    matrix = random.normal(size=(300, 200)) * 0.95 ** np.arange(200)
    vectors = reduce(sparse.csr_array(matrix, dtype=np.float32), 10)
    exact = np.linalg.svd(matrix, compute_uv=False)[:10]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0) ** 4, exact, rtol=1e-3)


def test_a_folder_gives_the_space_of_its_lines_every_time(tmp_path):
    lines = [" ".join(sentence).title() for sentence in SENTENCES]
    (tmp_path / "more").mkdir()
    (tmp_path / "a.txt").write_text("\r\n".join(lines[:90]), "utf-8-sig")
    (tmp_path / "more" / "b").write_text("\n".join(lines[90:]))
    (tmp_path / ".DS_Store").write_bytes(b"\xff")
    space = build_word_space(tmp_path)
    assert space.vectors.shape == (10, 250)
    assert_same(space, build_word_space(SENTENCES))
    (tmp_path / "latin.txt").write_bytes(b"caf\xe9")
    with pytest.raises(ValueError, match="latin.txt, line 1: .*not utf-8"):
        build_word_space(tmp_path)


def test_a_word_without_contexts_gets_no_vector():
    assert "alone" not in build_word_space(SENTENCES + [["alone"]] * 5)
    assert len(build_word_space(SENTENCES, max_words=8)) == 8


@pytest.mark.parametrize(
    ("sentences", "options", "problem"),
    [
        ([], {}, "no word"),
        ([["a"]] * 3, {}, "too small"),
        (["a b c"], {}, "list of tokens"),
        ("no such folder", {}, "no file or folder"),
        (SENTENCES, {"window": 0}, "window"),
    ],
)
def test_bad_input_is_named(sentences, options, problem):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=problem):
        build_word_space(sentences, **options)


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """An empty cache, and a list that grows with each space built."""
    try:
        corpus_folder("wordnet")
    except FileNotFoundError as error:
        pytest.skip(str(error))
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "cache"))
    calls = []

    def build(*arguments, **options):
        calls.append(options)
        return build_word_space(*arguments, **options)

    monkeypatch.setattr(word_spaces, "build_word_space", build)
    return calls


def test_two_runs_at_once_build_the_quick_space_once(builds):
    load = joblib.delayed(word_spaces.load_word_space)
    space, other = joblib.Parallel(2, "threading")([load(quick=True), load(quick=True)])
    assert len(builds) == 1
    assert_same(space, other)
    assert space.similarity("red", "blue") > space.similarity("red", "government") + 0.3
    assert {"building", "child", "his", "news"} <= set(space.key_to_index)
    assert not {"buildings", "children", "was", "."} & set(space.key_to_index)
    np.testing.assert_allclose(*AdditiveVectors(space).transform(["Cities grew", "city grow"]))


def test_the_tweet_space_follows_its_texts_and_corpus(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(word_spaces, "unlabelled_tweets", lambda: ["sample :) tweet"] * 9)
    tweets = [" ".join(sentence).upper() + " :(" for sentence in SENTENCES]
    space = word_spaces.load_tweet_space(tweets)
    assert "sample" not in space  # a repeated tweet counts once
    assert AdditiveVectors(space).transform(TweetNormalizer().transform([":-("])).any()
    assert_same(space, word_spaces.load_tweet_space(tweets))
    assert len(builds) == 1
    for word in ("first", "other"):
        (tmp_path / "more.txt").write_text(f"{word} cat\n" * 5)
        assert word in word_spaces.load_tweet_space(tweets, tmp_path / "more.txt")
    assert "other" not in word_spaces.load_tweet_space(tweets, tmp_path / "more.txt", 700)


@pytest.mark.parametrize("kept", [0, 100, -10])
def test_a_space_whose_file_was_cut_off_is_built_again(builds, tmp_path, monkeypatch, kept):
    monkeypatch.setattr(word_spaces, "unlabelled_tweets", list)
    tweets = list(map(" ".join, SENTENCES))
    whole = word_spaces.load_tweet_space(tweets)
    (path,) = tmp_path.rglob("spaces.sqlite")
    path.write_bytes(path.read_bytes()[:kept])
    for _ in range(2):
        assert_same(word_spaces.load_tweet_space(tweets), whole)
    assert len(builds) == 2
