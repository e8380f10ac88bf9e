import re

import pytest

from stratlib import Tree, read_examples
from stratlib.datasets import (
    corpus_folder,
    load_corpus,
    load_kelp_questions,
    load_lexicon,
    load_questions,
    load_tweets,
    unlabelled_tweets,
)
from stratlib.datasets.corpora import _without_emoticons
from stratlib.text.tweets import EMOTICON


def test_nltk_data_comes_first(tmp_path, monkeypatch):
    (tmp_path / "corpora" / "qc").mkdir(parents=True)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    assert corpus_folder("qc") == tmp_path / "corpora" / "qc"


@pytest.mark.parametrize(("fine", "classes"), [(False, 6), (True, 50)])
def test_the_questions_have_their_published_sizes(fine, classes):
    train, test = load_questions(fine)
    assert (train.shape, test.shape, train.label.nunique()) == ((5452, 2), (500, 2), classes)


def test_kelp_holds_the_same_questions_with_trees(shared_data):
    parsed = load_kelp_questions(shared_data / "kelp")
    for theirs, ours in zip(parsed, load_questions(), strict=True):
        assert theirs.label.tolist() == ours.label.tolist()
        assert (theirs.text == ours.text).mean() > 0.99
        assert all(isinstance(tree, Tree) for tree in theirs[["grct", "lct", "loct"]].values.flat)
    whole = read_examples(shared_data / "kelp" / "TREC_10.coarse.klp.gz")
    assert whole[parsed[1].columns].equals(parsed[1])


@pytest.mark.parametrize(
    ("name", "each"), [("sentence_polarity", 5331), ("subjectivity", 5000), ("movie_reviews", 1000)]
)
def test_the_corpora_have_their_published_sizes(name, each):
    assert load_corpus(name).label.value_counts().tolist() == [each, each]


def test_reuters_is_the_modapte_split():
    stories = load_corpus("reuters")
    assert stories.split.value_counts().to_dict() == {"train": 7769, "test": 3019}
    assert stories.categories.explode().nunique() == 90
    assert stories.label.isna().equals(stories.categories.map(len) > 1)


@pytest.mark.parametrize("name", ["opinion_lexicon", "vader"])
def test_lexicons_score_words(name):
    scores = load_lexicon(name)
    assert scores["good"] > 0 > scores["awful"]
    assert len(scores) > 6000


def test_semeval_is_decoded_and_every_tweet_accounted_for(shared_data):
    train, test = load_tweets("semeval2013")
    assert len(train) + sum(train.attrs["dropped"].values()) == 9684 + 1654
    assert (len(test), train.attrs["dropped"]["test_id"]) == (3547, 14)
    assert not train.text.isin(test.text).any()
    assert not train.text.str.contains(r'\\u[0-9a-f]{4}|\\"|&quot;').any()


def test_the_stand_in_gives_no_label_away():
    train, test = load_tweets("twitter_samples")
    assert test.attrs["source"] == "twitter_samples"
    assert set(test.label) == {"positive", "negative"}
    assert not train.text.isin(test.text).any()
    assert not test.text.isin(map(_without_emoticons, unlabelled_tweets())).any()
    words = re.sub(r"https?://\S*", "", " ".join([*train.text, *test.text]))
    assert not EMOTICON.search(words)
    assert not set(words) & set(":;()")


@pytest.mark.parametrize(
    "face", [":)", ":-(((", ": (", ":'(", "&gt;:(", "&lt;3", ":D", ":-p", ":p", "xD", "=]", ":-))"]
)
def test_a_face_leaves_no_trace(face):
    assert _without_emoticons(f"so {face} http://t.co/x {face}") == "so http://t.co/x"
