"""A level that is never fitted, and whose answers are paid for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from stratlib import Pretrained, StratifiedClassifier, count_costs, load, save
from stratlib.text import BagOfWords

CHEAP = make_pipeline(BagOfWords(), RidgeClassifier())


def reviews(count, seed=0):
    """A bag of words sees `good` and `bad`. Where both occur, it cannot see which is first."""
    random = np.random.default_rng(seed)
    words = random.choice(["good", "bad", "good bad", "bad good"], count, p=[0.4, 0.4, 0.1, 0.1])
    return [f"{word} film {seed}x{number}" for number, word in enumerate(words)]


def truth(texts):
    return ["pos" if text.startswith("good") else "neg" for text in texts]


class Expert:
    def __init__(self, fails_after=np.inf):
        self.asked, self.fails_after = [], fails_after

    def __call__(self, texts):
        for text in texts:
            if len(self.asked) >= self.fails_after:
                raise ConnectionError("out of credit")
            self.asked.append(text)
            yield truth([text])[0]


@pytest.mark.parametrize("confidence", [None, 0.8])
def test_without_labels_it_learns_when_to_call_and_asks_once(confidence):
    expert, train, test = Expert(), reviews(600), reviews(500, seed=1)
    cascade = StratifiedClassifier(
        [make_pipeline(BagOfWords(), RidgeClassifier()), Pretrained(expert)],
        tolerance=0.05,
        confidence=confidence,
    )
    with count_costs() as costs:
        cascade.fit(train + train[:50])
    assert costs["pretrained_calls"] == len(expert.asked) == 600
    with count_costs() as costs:
        trace = cascade.trace(test)
    assert (trace.prediction != truth(test)).mean() <= 0.05
    assert costs["pretrained_calls"] == (trace.level == 2).sum() < 150
    assert len(set(expert.asked)) == len(expert.asked) == cascade.levels[1].calls_


def test_answers_survive_a_failure():
    expert, train = Expert(fails_after=70), reviews(100)
    cascade = StratifiedClassifier([CHEAP, Pretrained(expert)])
    with pytest.raises(ConnectionError):
        cascade.fit(train)
    expert.fails_after = np.inf
    cascade.fit(train)
    assert sorted(expert.asked) == sorted(train)


def test_a_store_carries_answers_to_another_process_even_after_a_cut(tmp_path):
    store, train = tmp_path / "answers.jsonl", reviews(100)
    with pytest.raises(ConnectionError):
        Pretrained(Expert(fails_after=70), store=store).predict(train)
    store.write_text(store.read_text()[:-5])
    for expected in (train[69:], []):
        expert = Expert()
        assert Pretrained(expert, store=store).predict(train).tolist() == truth(train)
        assert expert.asked == expected


def test_a_saved_cascade_takes_the_function_again(tmp_path):
    path, test = tmp_path / "model.stratlib", reviews(50, seed=1)
    level = Pretrained(Expert(), store=tmp_path / "answers.jsonl")
    cascade = StratifiedClassifier([("words", CHEAP), ("expert", level)]).fit(reviews(200))
    save(cascade, path)
    assert b"answers.jsonl" not in path.read_bytes()
    for given in (Expert(), {"expert": Expert()}):
        assert_array_equal(load(path, given).predict(test), cascade.predict(test))
    for given in (None, {"other": Expert()}):
        with pytest.raises(ValueError, match=r"Pretrained levels \['expert'\].*pretrained="):
            load(path, given)


def test_a_classifier_that_cannot_be_saved_is_given_again(tmp_path):
    path, train = tmp_path / "model.stratlib", reviews(100)
    forest = make_pipeline(BagOfWords(), RandomForestClassifier(5)).fit(train, truth(train))
    cascade = StratifiedClassifier([CHEAP, Pretrained(forest)], 0.5).fit(train, truth(train))
    save(cascade, path)
    assert_array_equal(
        load(path, forest).decision_function(train), cascade.decision_function(train)
    )


def test_a_function_receives_rows_of_a_dataframe():
    frame = pd.DataFrame({"text": reviews(5), "id": range(5)}, index=range(10, 15))
    predicted = Pretrained(lambda rows: truth(rows.text)).predict(frame)
    assert predicted.tolist() == truth(frame.text)


@pytest.mark.parametrize(
    ("function", "classes", "message"),
    [
        (truth, None, "must be the last level"),
        (lambda texts: [[0.2, 0.8]] * len(texts), None, "needs classes="),
        (lambda texts: [0.3] * len(texts), ["neg", "pos"], r"give \[1 - p, p\]"),
        (lambda texts: [None] * len(texts), None, "answered None"),
        (lambda texts: [[0.2, 0.8]], ["neg", "pos"], "1 answers for"),
        (lambda texts: [[0.2, 0.8]] * len(texts), ["NEG", "POS"], "has the class 'NEG'"),
    ],
)
def test_wrong_answers_are_named(function, classes, message):
    train = reviews(40)
    with pytest.raises(ValueError, match=message):
        StratifiedClassifier([Pretrained(function, classes), CHEAP]).fit(train, truth(train))
