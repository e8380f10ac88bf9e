"""Tokens, bags, summed vectors, tweets and encoders."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from stratlib._support.costs import count_costs
from stratlib._support.memory import one_call
from stratlib.text import (
    AdditiveVectors,
    BagOfWords,
    LexiconScores,
    OpeningWords,
    SentenceEmbeddings,
    TfidfBag,
    TweetNormalizer,
    tokenize,
)
from stratlib.text.vectors import word_row
from stratlib.text.word_space import as_space

TEXTS = ["A cat , a dog", "", "?!", "Cats don't run", "zzz qqq"]
UNITS = ("words", "characters")
WORDS = ["cat", "dog", "run::v", "run::n", "city", "write", "Paris", "stop", "?"]
SPACE = as_space(WORDS, np.eye(len(WORDS), dtype=np.float32))
TRANSFORMERS = [BagOfWords(2), AdditiveVectors(SPACE), TweetNormalizer(), OpeningWords()]
TRANSFORMERS += [LexiconScores({"cat": 1}), TfidfBag(), TfidfBag(4, "characters")]
texts = st.lists(st.text("ab .!", max_size=12) | st.text(max_size=8), min_size=1, max_size=6)


def dense(rows):
    return rows.toarray() if hasattr(rows, "toarray") else rows


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I DON’T, it's a 'dog'", "i do n't , it 's a ' dog '"),
        ("What 's this ?", "what 's this ?"),
        ("Cafe\u0301\u00a0Ελλάδα", "café ελλάδα"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我爱猫 ok👍🏽👍", "我 爱 猫 ok 👍🏽 👍"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@given(texts, st.integers(1, 3))
def test_bags_match_scikit_learn(texts, ngrams):
    texts = [*texts, "a"]
    bags = BagOfWords(ngrams)
    ours = bags.fit_transform(texts)
    peer = CountVectorizer(
        tokenizer=tokenize, token_pattern=None, lowercase=False, binary=True,
        ngram_range=(1, ngrams), vocabulary=bags.vocabulary_,
    )  # fmt: skip
    np.testing.assert_allclose(ours.toarray(), normalize(peer.transform(texts)).toarray())
    assert set(peer.set_params(vocabulary=None).fit(texts).vocabulary_) == set(bags.vocabulary_)
    assert ours.indices.dtype == ours.indptr.dtype == np.int32
    assert ours.has_canonical_format


@given(texts, st.sampled_from(["words", "characters"]))
def test_a_growing_vocabulary_changes_no_column_or_value(texts, analyzer):
    whole, stream = BagOfWords(2, analyzer), BagOfWords(2, analyzer)
    expected = whole.fit_transform(texts).toarray()
    for text in texts:
        so_far = stream.partial_fit([text]).transform(texts).toarray()
        np.testing.assert_array_equal(so_far, expected[:, : so_far.shape[1]])
    assert list(stream.vocabulary_.items()) == list(whole.vocabulary_.items())


@given(texts)
def test_growing_and_transforming_at_once_equals_one_after_the_other(texts):
    at_once, in_turn = BagOfWords(2), BagOfWords(2)
    for text in texts:
        expected = in_turn.partial_fit([text]).transform([text]).toarray()
        np.testing.assert_array_equal(at_once.partial_fit_transform([text]).toarray(), expected)


@given(texts)
def test_what_a_call_keeps_of_each_text_changes_no_row(texts):
    others = as_space(WORDS[::-1], SPACE.vectors)
    transformers = [
        *(BagOfWords(n, unit, case) for n in (1, 2) for unit in UNITS for case in (True, False)),
        *(TfidfBag(n, unit) for n in (2, 3) for unit in UNITS),
        *map(AdditiveVectors, [SPACE, others]),
    ]

    def rows():
        return [dense(t.fit(texts[n:]).transform(texts)) for n in (0, -1) for t in transformers]

    for kept, alone in zip(one_call()(rows)(), rows(), strict=True):
        np.testing.assert_array_equal(kept, alone)


def test_folds_of_one_call_tokenise_a_text_at_most_twice(monkeypatch):
    seen = []
    monkeypatch.setattr("stratlib.text.bags.tokenize", lambda text, _: seen.append(text) or [text])
    with one_call():
        for fold in range(3):
            BagOfWords().fit(TEXTS[fold:]).transform(TEXTS)
    assert seen == 2 * TEXTS


def test_lexicon_scores_keep_negated_words_apart():
    scores = LexiconScores({"good": 4, "fine": 1, "bad": -2})
    row = scores.transform(["Good, bad and fine. It isn't bad"])[0]
    np.testing.assert_allclose(row[:5], [1.25**0.5, 0.5**0.5, 1, 0.5, 0.25])
    np.testing.assert_allclose(row[5:], [0, 0.5**0.5, 0, 0.5, -0.5])


def test_character_ngrams_see_the_edges_of_words():
    names = BagOfWords(2, "characters").fit(["Ab"]).get_feature_names_out()
    assert names.tolist() == [" ", "a", "b", " a", "ab", "b "]


def test_bags_refit_from_scratch_and_refuse_bad_use():
    assert BagOfWords().fit(["a"]).fit(["b"]).vocabulary_ == {"b": 0}
    with pytest.raises(NotFittedError):
        BagOfWords().transform(TEXTS)
    for name, value in [("ngrams", 0), ("ngrams", (1, 2)), ("analyzer", "char")]:
        with pytest.raises(ValueError, match=name):
            BagOfWords(**{name: value}).fit(TEXTS)


@pytest.mark.parametrize("transformer", TRANSFORMERS)
def test_every_container_gives_the_same_rows(transformer):
    with count_costs() as costs:
        expected = dense(clone(transformer).fit_transform(TEXTS))
    assert len(expected) == len(TEXTS)
    assert costs["work"] > 0
    series = pd.Series(TEXTS, index=[9, 3, 3, 1, 0])
    frame = pd.DataFrame({"label": 1, "text": series})
    for X in (np.array(TEXTS), series, series.astype("category"), series.to_frame(), frame):
        fitted = pickle.loads(pickle.dumps(clone(transformer).fit(X)))
        np.testing.assert_array_equal(dense(fitted.transform(X)), expected)
    assert fitted.transform([]).shape == (0, *expected.shape[1:])


@pytest.mark.parametrize("transformer", [*TRANSFORMERS, SentenceEmbeddings()])
@pytest.mark.parametrize("bad", [None, np.nan, 7])
def test_a_row_that_is_no_text_is_named(transformer, bad):
    with pytest.raises((ValueError, TypeError), match="row 1"):
        clone(transformer).fit_transform(["fine", bad])


def test_vectors_are_summed_to_unit_length_or_zero():
    rows = make_pipeline(AdditiveVectors(SPACE)).transform(["cat cat dog zzz", "", "!", "zzz"])
    np.testing.assert_allclose(rows[0, :2], np.array([2, 1]) / 5**0.5)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 0, 0, 0])


def test_inflected_cased_and_tagged_words_find_their_vectors():
    rows = AdditiveVectors(SPACE).transform(["Cats", "cities", "wrote", "stopped", "Paris", "ran"])
    assert rows.max(axis=1).all()
    found = [WORDS[column] for column in rows.argmax(axis=1)]
    assert found == ["cat", "city", "write", "stop", "Paris", "run::v"]


def test_a_lexeme_is_sought_with_its_tag_and_then_without():
    keys = ["run::n", "cat::n", "cat", "run::j", "::"]
    assert [word_row(SPACE, key) for key in keys] == [3, 0, 0, -1, -1]


def test_clones_share_the_space():
    original = make_pipeline(AdditiveVectors(SPACE))
    twin = clone(original)[0]
    assert twin is not original[0]
    assert twin.space is original[0].space is SPACE


@pytest.mark.parametrize(
    ("options", "tweet", "expected"),
    [
        ({}, "@Ann_1 SO good, Bob!! #Win", "_user_ so good , Bob ! ! _hashtag_"),
        ({}, "see http://example.org/a:D#b now", "see _link_ now"),
        ({}, "yay:) :-D &lt;3", "yay _smile_ _smile_ _smile_"),
        ({}, "oh :( :/ :O", "oh _frown_ _frown_ _emoticon_"),
        ({}, "at 3:30 note:Do a@b", "at 3 : 30 note : Do a @ b"),
        ({}, "DON'T GO", "do n't go"),
        ({"hashtag_words": True}, "#FAIL", "_hashtag_ fail"),
        ({"negation": True}, "I don't care :( but ok", "i do n't care_neg _frown_ but ok"),
        ({"negation": True}, "Never again. Fine", "Never again_neg . Fine"),
    ],
)  # fmt: skip
def test_tweets(options, tweet, expected):
    normalized = TweetNormalizer(**options).transform([tweet])[0]
    assert normalized == expected
    assert tokenize(normalized, lowercase=False) == expected.split()


@given(texts)
def test_any_text_gives_finite_rows(texts):
    normalized = TweetNormalizer(negation=True).transform(texts)
    for transformer in TRANSFORMERS[:2]:
        rows = dense(clone(transformer).fit_transform(normalized))
        assert len(rows) == len(texts)
        assert np.isfinite(rows).all()


@given(texts, texts, st.integers(2, 4), st.sampled_from(["words", "characters"]), st.integers(1, 2))
def test_tfidf_matches_scikit_learn(train, test, ngrams, analyzer, least):
    train = [*train, "a b", "a"]
    ours = TfidfBag(ngrams, analyzer, least)
    rows = ours.fit_transform(train)
    peer = TfidfVectorizer(sublinear_tf=True, min_df=least, lowercase=False, token_pattern=None)
    if analyzer == "words":
        peer.set_params(tokenizer=tokenize, ngram_range=(1, ngrams))
    else:
        padded = CountVectorizer(analyzer="char", ngram_range=(2, ngrams), lowercase=False)
        runs = padded.build_analyzer()
        peer.set_params(analyzer=lambda text: [r for w in tokenize(text) for r in runs(f" {w} ")])
    assert set(peer.fit(train).vocabulary_) == set(ours.vocabulary_)
    order = [peer.vocabulary_[term] for term in ours.vocabulary_]
    np.testing.assert_allclose(rows.toarray(), peer.transform(train).toarray()[:, order])
    np.testing.assert_allclose(dense(ours.transform(test)), dense(peer.transform(test))[:, order])


def test_tfidf_keeps_the_terms_of_the_most_texts():
    assert list(TfidfBag(1, max_features=2).fit(["z z z b", "a b", "a b"]).vocabulary_) == [
        "b",
        "a",
    ]
