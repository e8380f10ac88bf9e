"""The study as a Python call: its advice, its estimates, and the rows that it is given."""

import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.metrics import accuracy_score, f1_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import stratlib
from stratlib.datasets import load_corpus, load_entailment, load_questions
from stratlib.learners import LinearRareSVC
from stratlib.scores.intervals import Interval
from stratlib.study import kinds, levels, run_study
from stratlib.study.advice import Judge, advise, against_tolerance
from stratlib.study.data import split
from stratlib.study.result import SAVED
from stratlib.text import SentenceEmbeddings, tokenize

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
with patch.object(sys, "path", [str(BENCHMARKS), *sys.path]):
    benchmark = runpy.run_path(str(BENCHMARKS / "study.py"))
world, messages = benchmark["world"], benchmark["messages"]

BARE = {"encoder": None, "trees": "none", "language": "xx"}  # nothing to load
WORDS = [f"w{number}" for number in range(500)]


def noise(rows, seed=0):
    random = np.random.default_rng(seed)
    texts = [" ".join(words) for words in random.choice(WORDS, (rows, 8))]
    return pd.DataFrame({"text": texts, "label": random.choice(["a", "b"], rows)})


def keywords(rows, seed=0):
    examples = noise(rows, seed)
    return examples.assign(text=examples.text + " key" + examples.label)


def answers_right(truth, share, seed):
    right = np.random.default_rng(seed).permutation(len(truth)) < share * len(truth)
    return np.where(right, truth, 1 - truth)


@pytest.fixture(scope="module")
def encoder():
    try:
        SentenceEmbeddings().version()
    except (ImportError, FileNotFoundError) as error:
        pytest.skip(str(error))
    return SentenceEmbeddings().model


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("verdict", benchmark["WORLDS"])
def test_the_advice_is_right_where_it_is_known(verdict, seed):
    study = run_study(world(verdict, seed), encoder=None, language="xx", seed=seed)
    assert study.advice.verdict == verdict
    assert verdict != "cascade" or study.advice.best == "trees"
    if study.advice.verdict in ("cheap level", "no signal"):
        assert study.model.level_names_ == ["words"]
        assert study.answers[SAVED].equals(study.answers["words"])


def test_a_middle_level_that_is_best_is_the_one_that_the_model_is_held_to(encoder):
    study = run_study(world("cascade", 0), encoder=encoder, quick=True)
    assert list(study.scores.index[1:4]) == ["words", "trees", "encoder"]
    assert study.advice[:2] == ("cascade", "trees") and study.levels_used()[-1] == "trees"
    assert study.scores.score[SAVED] > 0.85 > 0.65 > study.scores.score["encoder baseline"]


@pytest.mark.parametrize(
    ("rows", "shares", "verdict", "best"),
    [
        (1000, (0.62, 0.747, 0.60), "cascade", "vectors"),
        (40, (0.8, 0.9, 0.8), "cannot tell", "vectors"),
        (40, (0.53, 0.68, 0.5), "cannot tell", "vectors"),
        (8000, (0.8, 0.804, 0.79), "cannot tell", "vectors"),  # the tolerance is not surely kept
        (20_000, (0.8, 0.8, 0.79), "cheap level", "words"),
        (20_000, (0.5, 0.49, 0.49), "no signal", "words"),
    ],
)
def test_the_best_level_counts_and_cannot_tell_is_an_answer(rows, shares, verdict, best):
    truth, names = np.arange(rows) % 2, ["words", "vectors", "trees"]
    held_out = {name: answers_right(truth, shares[n], n) for n, name in enumerate(names)}
    assert advise(held_out, Judge(truth, np.arange(rows), "accuracy"), 0.01)[:2] == (verdict, best)


@pytest.mark.parametrize(
    ("lead", "words"),
    [
        (Interval(-0.004, -0.009, 0.001), "keeps the tolerance of 1"),
        (Interval(-0.004, -0.017, 0.009), "consistent with the tolerance of 1"),
        (Interval(0.0, -0.038, 0.038), "ties with the trees level"),
        (Interval(-0.015, -0.03, 0.0), "no more than chance"),
        (Interval(-0.04, -0.06, -0.02), "breaks the tolerance of 1"),
    ],
)
def test_a_cascade_is_judged_against_its_tolerance(lead, words):
    assert words in against_tolerance(lead, "trees", 0.01)


def test_the_test_labels_choose_nothing():
    examples = world("cascade", 0)
    train, test = examples[:400], examples[400:]
    first, second = (
        run_study(train, given, encoder=None, language="xx")
        for given in (test, test.assign(label=test.label.to_numpy()[::-1]))
    )
    assert first.advice == second.advice and first.answers.equals(second.answers)
    assert first.scores.score[SAVED] > second.scores.score[SAVED] + 0.2


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 2), min_size=2, max_size=30))
def test_scores_equal_scikit_learns(pairs):
    truth, answers = np.transpose(pairs)
    for scoring, expected in [
        ("accuracy", accuracy_score(truth, answers)),
        ("f1_macro", f1_score(truth, answers, average="macro")),
    ]:
        score = Judge(truth, np.arange(len(truth)), scoring).score(answers)
        assert score.score == pytest.approx(expected) and score.low <= score.score <= score.high


def test_intervals_cover_the_truth_when_rows_come_in_groups():
    random, groups, truth = np.random.default_rng(0), np.arange(600) // 10, np.zeros(600, int)
    judge = Judge(truth, groups, "accuracy")
    scores = [judge.score((random.random(60) > 0.7)[groups].astype(int)) for _ in range(300)]
    assert 0.91 < np.mean([low <= 0.7 <= high for _, low, high in scores]) < 0.99


def test_small_classes_are_tested_as_often_as_others():
    questions = load_questions(fine=True)[0][:400]
    sizes = questions.label.map(questions.label.value_counts())
    tested = [split(questions, None, None, False, seed, [])[2].index for seed in range(10)]
    small = sizes < 5
    assert small.sum() > 20
    assert np.mean([small[rows].mean() for rows in tested]) == pytest.approx(small.mean(), abs=0.03)


def test_many_classes_do_not_make_a_large_file(monkeypatch, tmp_path):
    monkeypatch.setattr(kinds, "MOST_WEIGHTS", 100_000)
    study = run_study(load_questions(fine=True)[0][:500], **BARE)
    stratlib.save(study.model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 6 * kinds.MOST_WEIGHTS  # four bytes for a weight


def test_near_duplicates_with_random_labels_score_as_chance():
    examples = noise(300)
    endings = ["", " !", " ...", " https://example.org/x"]
    study = run_study(pd.concat([examples.assign(text=examples.text + e) for e in endings]), **BARE)
    assert 0.3 < study.scores.score[SAVED] < 0.7 and study.advice.verdict != "cascade"
    assert "kept with it: 900" in study.summary()


def test_a_group_is_never_on_both_sides():
    authors = np.arange(600) % 60
    examples = noise(600).assign(author=authors)
    examples["label"] = noise(60, 1).label.to_numpy()[authors]
    examples["text"] += [f" sign{author}x" * 3 for author in authors]
    assert run_study(examples, **BARE).scores.score[SAVED] > 0.9
    study = run_study(examples, group="author", **BARE)
    assert study.scores.folds[SAVED] < 0.7
    assert (examples.author[study.test.index].value_counts() == 10).all()


def test_one_large_group_does_not_become_the_test_set():
    examples = keywords(200).assign(author=[0] * 120 + list(range(1, 81)))
    for seed in range(5):
        assert len(split(examples, None, "author", False, seed, [])[2]) < 40


@pytest.mark.parametrize(("share", "rows", "least_recall"), [(0.01, 3000, 0.2), (0.05, 1000, 0.4)])
def test_a_rare_class_is_found(share, rows, least_recall, tmp_path):
    subjective, objective = (
        part.sample(frac=1, random_state=0)
        for _, part in load_corpus("subjectivity").groupby("label")
    )
    rare = int(share * rows)
    study = run_study(pd.concat([subjective[:rare], objective[: rows - rare]]), **BARE)
    fresh = pd.concat([subjective[-300:], objective[-300:]])
    answers = study.model.predict(fresh.text)
    recalls = recall_score(fresh.label, answers, average=None)
    assert study.settings["scoring"] == "f1_macro" and recalls.min() > least_recall
    stratlib.save(study.model, tmp_path / "model")
    assert (stratlib.load(tmp_path / "model").predict(fresh.text) == answers).all()
    assert "Check that the labels" not in study.summary()


@pytest.mark.parametrize("weights", [[0.96, 0.04], [0.04, 0.96], [0.03, 0.94, 0.03]])
def test_the_shifted_svm_gives_rare_classes_as_often_as_they_occur(weights):
    shape = {"n_classes": len(weights), "n_informative": 3, "weights": weights, "flip_y": 0}
    X, y = make_classification(2500, 400, **shape, random_state=0)
    plain, shifted = (
        kind(C=0.1, class_weight="balanced", dual=True).fit(X[:500], y[:500])
        for kind in (LinearSVC, LinearRareSVC)
    )
    rare = [np.mean(svm.predict(X[500:]) != np.argmax(weights)) for svm in (plain, shifted)]
    errors = np.abs(np.array(rare) / (1 - max(weights)) - 1)
    assert errors[1] < min(errors[0], 0.5)


def test_test_labels_are_matched_whatever_their_spelling():
    train, test = keywords(100), keywords(40, 1)
    train["label"] = train.label.map({"a": "0", "b": "1"})
    study = run_study(train, test.assign(label=test.label.map({"a": "0.0", "b": "1.0"})), **BARE)
    assert study.scores.score[SAVED] > 0.9
    with pytest.raises(ValueError, match="no label of .* occurs in training"):
        run_study(train, test, **BARE)


def test_it_says_when_the_vectors_hardly_cover_the_text():
    words = tokenize("der Hund läuft schnell über eine große Straße während Kinder draußen spielen")
    german = [" ".join(text) for text in np.random.default_rng(0).choice(words, (100, 6))]
    options = {"encoder": None, "trees": "none", "quick": True}
    assert "hardly cover" in run_study(noise(100).assign(text=german), **options).summary()
    assert "hardly cover" not in run_study(load_questions()[1][:100], **options).summary()


def test_another_language_gets_the_multilingual_encoder(monkeypatch):
    builder = levels.Builder(
        *split(noise(50), None, None, False, 0, []), "accuracy", "de", 0, 0, []
    )
    choose = builder.encoders
    monkeypatch.setattr(builder, "encoders", lambda name: name)  # the model is half a gigabyte
    assert choose("auto") == levels.MULTILINGUAL_ENCODER


def test_without_a_parser_the_study_goes_on_unless_trees_were_asked_for(tmp_path):
    options = BARE | {"parser": "spacy", "parser_model": tmp_path / "absent"}
    assert (
        "for lack of a parser" in run_study(keywords(60), **options | {"trees": "auto"}).summary()
    )
    with pytest.raises(OSError, match="absent.*--parser-model"):
        run_study(keywords(60), **options | {"trees": "parse"})


def test_several_encoders_are_a_ladder(encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    small = SentenceTransformer(encoder, config_kwargs={"num_hidden_layers": 1})
    small.save(str(tmp_path / "small"), create_model_card=False)
    study = run_study(keywords(60), **BARE | {"encoder": [encoder, tmp_path / "small"]})
    assert study.settings["encoders"] == {"encoder1": str(tmp_path / "small"), "encoder2": encoder}
    with pytest.raises(FileNotFoundError, match="absent"):
        run_study(keywords(60), **BARE | {"encoder": tmp_path / "absent"})


@pytest.mark.parametrize("kind", [int, bool, "category"])
def test_your_own_levels_and_labels_of_any_type(kind):
    random = np.random.default_rng(0)
    label = random.integers(2, size=400)
    order = np.array([" dog bites man", " man bites dog"])[label]
    examples = pd.DataFrame({"text": noise(400).text + order, "label": label}).astype(
        {"label": kind}
    )
    own = {
        name: make_pipeline(CountVectorizer(ngram_range=(1, longest)), LinearSVC())
        for name, longest in [("words", 1), ("bigrams", 2)]
    }
    study = run_study(examples, levels=own, encoder=None)
    assert study.advice[:2] == ("cascade", "bigrams")
    assert (study.model.predict(examples.text) == examples.label).all()
    assert study.class_table()["Found (%)"].tolist() == [100, 100]


def test_odd_rows_are_named_and_the_study_goes_on():
    examples = keywords(80).astype(object)
    examples.loc[3, "text"], examples.loc[5, "label"] = None, None
    examples.loc[7, "text"], examples.loc[8, "text"] = "cut \ud83d keya", ""
    study = run_study(examples, **BARE | {"trees": "parse", "language": "en", "quick": True})
    assert "(no text): row 3" in study.summary() and "(no label): row 5" in study.summary()
    assert study.class_sizes.sum() + len(study.test) == 78


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"label": range(50)}, {}, "50 labels in 50 rows"),
        ({"label": [("a", "b")] * 50}, {}, "row 0: a study takes one label"),
        ({"text": "the same"}, {}, "no texts that differ"),
        ({"author": 1}, {"group": "author"}, "0 unrelated examples"),
        ({"text": ""}, {}, "holds no texts"),
        ({}, {"group": "author"}, "no column 'author'.*--group"),
        ({}, {"trees": "oak"}, "--trees must be one of"),
        ({}, {"tolerance": 1}, "0.01 means one point"),
        ({}, {"levels": [("a", LinearSVC()), ("a", LinearSVC())]}, "a name of its own"),
    ],
)
def test_what_cannot_be_studied_is_refused_with_the_cause(change, options, message):
    with pytest.raises(ValueError, match=message):
        run_study(keywords(50).assign(**change), **BARE | options)


def test_on_entailment_the_cheap_level_for_pairs_beats_one_that_joins_the_texts(tmp_path):
    train, test = load_entailment()
    pairs = run_study(train, test, **BARE)
    assert pairs.class_sizes.sum() == len(train)
    joined = pairs.scores.loc["tf-idf baseline"]
    assert pairs.levels_used() == ["words"] and joined.lead_low > 0
    loaded = stratlib.load(pairs.save(tmp_path) / "model.stratlib")
    assert (loaded.predict(test.loc[pairs.test.index]) == pairs.answers[SAVED]).all()


@pytest.mark.parametrize(("text", "share"), [("see attached", 1 / 6), ("N/A", 1 / 4)])
def test_a_frequent_text_is_tested_as_often_as_it_occurs(text, share):
    def source(rows, seed):
        examples = keywords(rows, seed)
        return examples.assign(text=examples.text.mask(examples.index < share * rows, text))

    study, fresh = run_study(source(900, 0), **BARE), source(3000, 1)
    saved = study.scores.loc[SAVED]
    assert np.mean(study.test.text == text) == pytest.approx(share, abs=0.07)
    assert saved.low < study.model.score(fresh.text, fresh.label) < saved.high < saved.low + 0.15
    assert study.advice.verdict == "cheap level"


def test_the_interval_covers_the_score_on_fresh_rows():
    """The rows hold frequent texts, near-duplicates and groups, which this model memorises."""
    bag, fresh, covered = HashingVectorizer(n_features=2**15).transform, messages(300, 1000), []
    fresh_bags = bag(fresh.text)
    for seed in range(50):
        _, train, test = split(messages(50, seed), None, "author", False, seed, [])
        svm = LinearSVC(random_state=0).fit(bag(train.text), train.label)
        _, low, high = Judge(test.label, test.unit, "accuracy").score(svm.predict(bag(test.text)))
        covered.append(low <= svm.score(fresh_bags, fresh.label) <= high < low + 0.5)
    assert np.mean(covered) >= 0.9


def test_copies_that_join_all_groups_neither_leak_nor_end_the_study():
    examples = pd.concat([noise(300)] * 2, ignore_index=True)
    examples["author"] = np.random.default_rng(0).integers(40, size=600)
    _, train, test = split(examples, None, "author", False, 0, notes := [])
    assert set(train.text).isdisjoint(test.text) and len(test) > 40
    assert set(train.author).isdisjoint(test.author) and "as they join groups" in notes[-1]


@pytest.mark.parametrize("kind", [str, float, lambda author: f"{author}.0"])
def test_a_group_is_linked_across_files_in_any_type(kind):
    train, test = keywords(200).assign(author=np.arange(200) % 20), keywords(30, 1)
    study = run_study(train, test.assign(author=kind(7)), group="author", **BARE)
    assert study.class_sizes.sum() == 190 and "a test row's 'author': 10" in study.summary()


def test_a_published_split_is_kept_whole_and_scored_without_its_copies_too():
    train = noise(300)
    test = pd.concat([train[:100].assign(text="RT @ann: " + train.text), noise(200, 1)])
    study = run_study(train, test, **BARE)
    assert study.class_sizes.sum() == len(study.test) == 300 and study.test.seen.sum() == 100
    right, saved = study.answers[SAVED] == study.test.label, study.scores.loc[SAVED]
    assert saved.score == pytest.approx(right.mean()) and saved.score > saved.unseen + 0.1
    assert saved.unseen == pytest.approx(right[~study.test.text.str.startswith("RT")].mean())
    assert f"On the other 200 its accuracy is {100 * saved.unseen:.1f}" in study.summary()
    assert study.score_table()["Without copies"][SAVED].startswith(f"{100 * saved.unseen:.1f}")


@pytest.mark.parametrize("form", [float, str, lambda number: str(number).replace(".", ",")])
def test_measurements_are_refused(form):
    labels = np.random.default_rng(0).integers(10, 51, 400) / 10
    with pytest.raises(ValueError, match="measurements: 41 values from 1 to 5.*KernelSVR"):
        run_study(noise(400).assign(label=list(map(form, labels.tolist()))), **BARE)


@pytest.mark.parametrize("stars", [[1.0, 2.0, 3.0, 4.0, 5.0], ["1.0", "1.5", "2.0", "2.5", "3.0"]])
def test_stars_are_classes(stars):
    study = run_study(noise(100).assign(label=stars * 20), **BARE)
    assert sorted(study.model.classes_) == stars


def test_test_classes_that_training_lacks_are_named():
    test = pd.concat([keywords(40, 1), noise(15, 2).assign(label="neutral")])
    summary = run_study(keywords(100), test, **BARE).summary()
    assert "training lacks ('neutral'): 15" in summary and "--scoring" not in summary


def test_the_summary_says_when_the_cheap_level_ties_on_the_test_set():
    examples = world("cascade", 0)
    train, test = examples[:400], examples[400:]
    said = "does not show that the model is better than the words level"
    assert said not in run_study(train, test, encoder=None, language="xx").summary()
    coins = test.assign(label=world("no signal", 1).label)
    assert said in run_study(train, coins, encoder=None, language="xx").summary()


@pytest.mark.parametrize(("heavy", "fits"), [(10**9, 5 + 1), (0, 3 + 1)])
def test_a_level_is_fitted_once_on_each_fold_and_once_on_all(heavy, fits, monkeypatch):
    sizes = []

    class Counted(LinearSVC):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    monkeypatch.setattr(levels, "HEAVY", heavy)
    run_study(keywords(100), levels=[make_pipeline(CountVectorizer(), Counted())], encoder=None)
    assert len(sizes) == fits and sizes.count(80) == 1


def test_baselines_from_another_process_are_the_same(monkeypatch):
    here = run_study(noise(100), **BARE)
    monkeypatch.setattr(levels, "WORTH_A_PROCESS", 0)
    monkeypatch.setenv("STRATLIB_THREADS", "2")
    assert run_study(noise(100), **BARE).answers.equals(here.answers)


def test_heavy_studies_learn_all_classes_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(levels, "HEAVY", 0)
    examples = noise(120).assign(label=list("abcd") * 30)
    study = run_study(examples.assign(text=examples.text + " key" + examples.label), **BARE)
    assert study.model.get_params()["words__learner__multi_class"] == "crammer_singer"
    stratlib.save(study.model, tmp_path / "model")
    assert stratlib.load(tmp_path / "model").predict(["keyc", "keyd"]).tolist() == ["c", "d"]
