"""A level that is never fitted, and whose answers are paid for."""

import ast
from dataclasses import dataclass
from enum import Enum, StrEnum
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from stratlib import Pretrained, StratifiedClassifier, Tree, count_costs, load, save
from stratlib._support.identity import fingerprints
from stratlib.cli import main
from stratlib.text import BagOfWords

CHEAP = make_pipeline(BagOfWords(), RidgeClassifier())
SIDES = ["neg", "pos"]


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
    assert expert.asked == train[:70] + train[64:]  # only the broken batch is asked again


def test_a_store_carries_answers_to_another_process_even_after_a_cut(tmp_path):
    store, train = tmp_path / "answers.jsonl", reviews(100)
    with pytest.raises(ConnectionError):
        Pretrained(Expert(fails_after=70), store=store).predict(train)
    store.write_text(store.read_text()[:-5])
    for expected in (train[63:], []):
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
        (lambda texts: [b"pos"] * len(texts), None, "answered b'pos'"),
        (lambda texts: dict(zip(texts, truth(texts), strict=True)), None, "a list of replies"),
        (lambda texts: "x" * len(texts), None, "a list of replies"),
        (lambda texts: [{"a": 1, "b": 2}] * len(texts), None, "none of those is among"),
        (lambda texts: [[0.2, 0.8]], ["neg", "pos"], "1 answers for"),
        (lambda texts: [[0.2, 0.8]] * len(texts), ["NEG", "POS"], "has the class 'NEG'"),
    ],
)
def test_wrong_answers_are_named(function, classes, message):
    train = reviews(40)
    with pytest.raises(ValueError, match=message):
        StratifiedClassifier([Pretrained(function, classes), CHEAP]).fit(train, truth(train))


def scores_of(level, X):
    return level.scores(np.array(X, object), None, is_last=False)[0]


def never(examples):
    raise AssertionError(f"asked about {examples}")


@pytest.mark.parametrize("ending", [None, ConnectionError])
def test_nothing_of_a_shifted_batch_is_kept(tmp_path, ending):
    def skipping(texts):
        yield from truth(texts[1:])
        if ending:
            raise ending

    store, texts = tmp_path / "answers.jsonl", ["good", "bad", "good one", "bad one"]
    with pytest.raises(ending or ValueError):
        Pretrained(skipping, store=store).predict(texts)
    assert Pretrained(truth, store=store).predict(texts).tolist() == truth(texts)


def test_case_spaces_and_a_final_stop_do_not_matter():
    level = Pretrained(list, ["Positive", "not sure", "3"])
    said = ["positive.", " POSITIVE\n", "Not  sure .", "3."]
    assert level.answers(said).tolist() == ["Positive", "Positive", "not sure", "3"]
    assert Pretrained(list, ["a", "A"]).predict(["A", "a"]).tolist() == ["A", "a"]
    assert Pretrained(list, [0, 1]).predict(["1.", " 0"]).tolist() == [1, 0]


@pytest.mark.parametrize("refusal", ["Sorry", "", None, np.nan, pd.NA, [np.nan, 0.2]])
def test_no_answer_is_counted_quoted_and_not_kept(tmp_path, refusal):
    def shy(texts):
        return [refusal if "?" in text else truth([text])[0] for text in texts]

    store, texts = tmp_path / "answers.jsonl", ["good", "bad?", "bad", "good?", "bad?"]
    with pytest.warns(UserWarning, match=r"3 of 5 examples. To 'bad\?' it replied") as warned:
        answers = Pretrained(shy, SIDES, batch_size=1, store=store).predict(texts)
    assert answers.tolist() == ["pos", None, "neg", None, None] and len(warned) == 1
    mended = Expert()
    assert Pretrained(mended, SIDES, store=store).predict(texts).tolist() == truth(texts)
    assert mended.asked == ["bad?", "good?"]


@pytest.mark.parametrize("labelled", [True, False])
def test_the_level_before_answers_where_the_model_does_not(labelled):
    def shy(texts):
        return ["Sorry" if text.endswith("7") else truth([text])[0].upper() for text in texts]

    train, test = reviews(200), reviews(50, seed=1)
    level = Pretrained(shy, None if labelled else SIDES)
    cascade = StratifiedClassifier([CHEAP, level], 1e9, train_on="all")
    with pytest.warns(UserWarning, match="Sorry"):
        trace = cascade.fit(train, truth(train) if labelled else None).trace(test)
    refused = np.array([text.endswith("7") for text in test])
    assert cascade.classes_.tolist() == SIDES
    assert trace.level.tolist() == np.where(refused, 1, 2).tolist()
    assert trace.unanswered.tolist() == refused.tolist()
    own = np.where(refused, cascade.levels_[0][0].predict(test), truth(test))
    assert trace.prediction.tolist() == own.tolist()


@pytest.mark.parametrize("gate", ["gap", "per_class", "contenders"])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_call_asks_about_a_refused_example_once_and_warns_once(gate, labelled):
    def shy(texts):
        asked.extend(texts)
        return ["Sorry" if text.endswith("7") else text.split()[0] for text in texts]

    asked, classes = [], ["a", "b", "c"]
    texts = [f"{classes[number % 3]} {number}" for number in range(100)]
    cascade = StratifiedClassifier([CHEAP, Pretrained(shy, classes)], gate=gate)
    with pytest.warns(UserWarning, match="10 of 100") as warned:
        cascade.fit(texts, [text[0] for text in texts] if labelled else None)
    assert len(asked) == 100 and len(warned) == 1
    with pytest.warns(UserWarning, match="10 of 100") as warned:
        cascade.move_to(int(cascade.frontier_.yardstick.idxmax())).predict(texts)
    assert len(asked) == 110 and len(warned) == 1


def test_two_spellings_of_an_unknown_class_are_refused():
    level = Pretrained(list)
    level.predict(["DESC", "LOC"])
    with pytest.raises(ValueError, match="both 'DESC' and 'desc': give classes="):
        level.predict(["desc"])
    assert level.predict(["DESC"]).tolist() == ["DESC"]


@pytest.mark.parametrize("classes", [SIDES, SIDES[::-1], None])
@pytest.mark.parametrize(
    "reply",
    [
        pd.DataFrame({"pos": [0.8], "neg": [0.2]}),
        [{"pos": 0.8, "neg": 0.2}],
        [pd.Series({"pos": 0.8, "neg": 0.2})],
        [[{"label": "pos", "score": 0.8}, {"label": "neg", "score": 0.2}]],
    ],
)
def test_named_scores_are_read_by_name(reply, classes):
    scores, labels = Pretrained(lambda _: reply, classes).scores(np.array(["a"]), None, False)
    assert dict(zip(labels, scores[0], strict=True)) == pytest.approx(
        {"neg": logit(0.2), "pos": logit(0.8)}
    )


def test_numbered_columns_are_names_only_if_they_are_the_classes():
    def frame(texts):
        return pd.DataFrame([[0.2, 0.8]])

    assert Pretrained(frame, [1, 0]).predict(["a"]).tolist() == [1]
    assert Pretrained(frame, ["y", "x"]).predict(["a"]).tolist() == ["x"]


def test_a_store_is_read_by_name(tmp_path):
    store = tmp_path / "answers.jsonl"
    first = scores_of(Pretrained(lambda _: [[0.2, 0.8]], SIDES, store=store), ["a"])
    assert_array_equal(
        scores_of(Pretrained(never, SIDES[::-1], store=store), ["a"]), first[:, ::-1]
    )


@pytest.mark.parametrize("base", [StrEnum, Enum, (str, Enum)])
def test_members_of_an_enumeration_are_their_values(base):
    members = {"NEGATIVE": "neg", "POSITIVE": "pos"}
    side = Enum("Side", members, type=str) if isinstance(base, tuple) else base("Side", members)
    for classes in (None, list(side)):
        level = Pretrained(lambda texts: [side(label) for label in truth(texts)], classes)
        assert level.predict(["good", "bad"]).tolist() == ["pos", "neg"]


def test_a_model_has_one_scale():
    rows = {"a": [0.33, 0.33, 0.33], "b": [0.7, 0.2, 0.1], "c": [0.5, 0.3, 0.21], "%": [80, 15, 5]}
    rows |= {"x": [-1, 2, 0.5], "y": [3, 0, -2]}
    rounded = Pretrained(lambda texts: [rows[text] for text in texts], [0, 1, 2])
    for text in "abc":
        assert_allclose(scores_of(rounded, [text])[0], logit(rows[text]))
    with pytest.raises(ValueError, match="gives probabilities, but also"):
        rounded.predict(["%"])
    margins = Pretrained(lambda texts: [rows[text] for text in texts], [0, 1, 2])
    assert_allclose(scores_of(margins, list("bxy")), [rows[text] for text in "bxy"])
    assert_allclose(scores_of(margins, ["b"]), [rows["b"]])


def test_a_client_is_given_lists_of_the_batch_size():
    batches = []
    client = SimpleNamespace(predict=lambda texts: batches.append(texts) or truth(texts))
    Pretrained(client, batch_size=4).predict(texts := reviews(10))
    assert batches == [texts[:4], texts[4:8], texts[8:]]


@pytest.mark.parametrize("cost", [None, 1.0])
def test_a_classifier_that_is_fitted_again_gives_its_new_answers(cost):
    model, texts = make_pipeline(BagOfWords(), RidgeClassifier()), ["good", "bad"]
    level = Pretrained(model, cost=cost)
    for labels in (SIDES, SIDES[::-1]):
        model.fit(texts, labels)
        assert level.predict(texts).tolist() == labels
    level.predict(texts)
    assert level.calls_ == (2 if cost else 4)


def test_a_store_is_not_served_for_a_classifier_that_is_fitted_again(tmp_path):
    model, X = RidgeClassifier().fit(np.eye(2), SIDES), np.eye(2)
    level = Pretrained(model, store=tmp_path / "answers.jsonl")
    level.predict(X)
    model.fit(X, SIDES[::-1])
    with pytest.raises(ValueError, match="fitted again: give another store"):
        level.predict(X)


def test_examples_are_identical_only_if_their_whole_content_is():
    import nltk
    import spacy

    @dataclass
    class Record:
        text: object
        aspect: str

    class Row(NamedTuple):
        text: str
        label: str

    class Tagged(str):
        def tag(self, value):
            self.value = value
            return self

    def examples():
        nlp = spacy.blank("en")
        plain, marked, noted = (nlp("a a") for _ in range(3))
        marked.ents, noted.user_data["aspect"] = [marked.char_span(0, 1, "X")], "food"
        return [
            *(Record(text, aspect) for text in ("a", plain) for aspect in "xy"),
            *(Row("a", label) for label in "xy"),
            *("a", Tagged("a").tag(1), Tagged("a").tag(2), "(a b)"),
            *(Tree("a", ["b"]), Tree("c", ["b"]), nltk.Tree("a", ["b"]), nltk.Tree("c", ["b"])),
            *(np.zeros((2, 3)), np.zeros((3, 2)), {"a": 1}, {"a": 2}),
            *(plain, marked, noted, plain[:1], plain[1:], plain[0], plain[1]),
        ]

    keys = fingerprints(examples())
    assert len(set(keys)) == len(keys) and keys == fingerprints(examples())
    by_aspect = Pretrained(lambda records: [record.aspect for record in records])
    assert by_aspect.predict([Record("a", "x"), Record("a", "y")]).tolist() == ["x", "y"]
    by_label = Pretrained(lambda rows: [row.label for row in rows])
    assert by_label.predict([Row("a", "x"), Row("a", "y")]).tolist() == ["x", "y"]


@pytest.fixture
def old_store(tmp_path):
    """Version 0.2.0 wrote it, with the answers that the tests below expect."""
    store = tmp_path / "answers.jsonl"
    store.write_bytes(Path(__file__).with_name("answers-0.2.0.jsonl").read_bytes())
    return store


def test_a_store_of_the_last_version_serves_with_no_call(old_store):
    before = old_store.read_bytes()
    level = Pretrained(never, SIDES, store=old_store)
    assert level.predict(["a fine caf\xe9", "a dull plot"]).tolist() == ["pos", "neg"]
    assert level.predict([("one text", "another")]).tolist() == ["neg"]
    assert level.predict(pd.DataFrame({"text": ["a row"], "stars": [4.5]})).tolist() == ["pos"]
    assert level.predict(np.array([[0.5, 2.0]])).tolist() == ["pos"]
    assert level.predict([SimpleNamespace(text="a document")]).tolist() == ["neg"]
    scores = scores_of(level, ["margins", "probabilities", "small margins"])
    assert_allclose(scores, [[-1.5, 1.5], logit([0.9, 0.1]), [0.45, 0.5]])
    assert old_store.read_bytes() == before


def test_keys_written_under_python_3_12_still_match(tmp_path):
    keys = ["f46b5aa6a5275a265943a2f5d05be402", "4cb01ca384e259f28f33b98809d4651d"]
    store = tmp_path / "answers.jsonl"
    store.write_text("".join(f'{{"example": "{key}", "answer": "pos"}}\n' for key in keys))
    level = Pretrained(never, SIDES, store=store)
    assert level.predict([ast.parse("f(a)"), Path("a/b.png")]).tolist() == ["pos", "pos"]


def test_what_the_last_version_stored_wrongly_is_asked_again(old_store):
    level = Pretrained(lambda examples: ["pos"] * len(examples), SIDES, store=old_store)
    assert level.predict(["a refusal"]).tolist() == ["pos"]
    twins = [SimpleNamespace(text="a document", aspect=aspect) for aspect in "xy"]
    assert level.predict(twins).tolist() == ["pos", "pos"]


DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PLAIN = {"A wonderful film.": "positive", "A dreadful bore.": "negative"}


def downloaded(load, *arguments, **settings):
    try:
        return load(*arguments, **settings)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")


@pytest.mark.parametrize("settings", [{}, {"top_k": 1}, {"top_k": None}])
def test_a_transformers_pipeline_is_a_level(settings):
    transformers = pytest.importorskip("transformers")
    pipeline = downloaded(transformers.pipeline, "text-classification", DISTILBERT, **settings)
    assert Pretrained(pipeline).predict([*PLAIN, "wonderful " * 600]).tolist() == [
        *("POSITIVE", "NEGATIVE", "POSITIVE")
    ]
    inputs = pipeline.tokenizer([*PLAIN], padding=True, return_tensors="pt")
    lead = np.diff(pipeline.model(**inputs).logits.detach().numpy()).ravel()
    for model in (pipeline, lambda texts: pipeline(texts)):
        cascade = StratifiedClassifier([Pretrained(model), CHEAP], 0.0, train_on="all")
        cascade.fit([*PLAIN], [*PLAIN.values()])
        assert_allclose(cascade.decision_function([*PLAIN]), lead, atol=0.01)


def test_the_command_predicts_with_a_pipeline_by_its_name(tmp_path):
    transformers = pytest.importorskip("transformers")
    pipeline = downloaded(transformers.pipeline, "text-classification", DISTILBERT)
    cascade = StratifiedClassifier([CHEAP, Pretrained(pipeline)], np.inf)
    save(cascade.fit(["a", "b"], [*PLAIN.values()]), tmp_path / "model.stratlib")
    (tmp_path / "new.txt").write_text("\n".join(PLAIN))
    files = [str(tmp_path / name) for name in ("model.stratlib", "new.txt")]
    result = CliRunner().invoke(main, ["predict", *files, "--pretrained", DISTILBERT])
    assert pd.read_csv(StringIO(result.stdout)).prediction.tolist() == [*PLAIN.values()]


def test_a_model_that_answers_in_free_text():
    transformers = pytest.importorskip("transformers")
    tokenizer = downloaded(transformers.AutoTokenizer.from_pretrained, "google/flan-t5-small")
    model = downloaded(transformers.AutoModelForSeq2SeqLM.from_pretrained, "google/flan-t5-small")

    def ask(prompts):
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        written = model.generate(**inputs, max_new_tokens=4)
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    prompts = [f"Is this review positive or negative? {text}" for text in PLAIN]
    with pytest.warns(UserWarning, match="1 of 3 examples. To 'Translate"):
        answers = Pretrained(ask, ["Negative", "Positive"]).predict([*prompts, "Translate: a cat"])
    assert answers.tolist() == ["Positive", "Negative", None]
