"""The numbers that the notebooks on relations and answer selection report."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from stratlib.experiments import answers, reach, relations
from stratlib.report.run import HOME
from stratlib.runner.reproduce import choose, reproduce
from stratlib.scores.metrics import relation_f1

FRONTIER = pd.DataFrame(
    {
        "score": [0.70, 0.78, 0.76, 0.81, 0.80],
        "reach_2": [0, 0.3, 0.2, 0.6, 1],
        "yardstick": [False] * 4 + [True],
    }
)


@pytest.mark.parametrize(("share", "row"), [(0, 0), (0.29, 2), (0.3, 1), (1, 3)])
def test_the_best_point_within_a_share(share, row):
    assert reach.best_within(FRONTIER, share) == row


def test_the_frontier_is_drawn_in_order_of_share():
    ax = Figure().subplots()
    reach.plot_reach(FRONTIER, {"chosen": 1}, "F1", ax)
    steps, _, chosen = ax.lines
    assert steps.get_ydata().tolist() == [0.70, 0.76, 0.78, 0.81, 0.81]
    assert chosen.get_xydata().tolist() == [[0.3, 0.78]]


def test_relation_tables_agree_with_the_official_score():
    random = np.random.default_rng(0)
    labels = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other"]
    truth = pd.Series(random.choice(labels, 200))
    predictions = pd.DataFrame({"perfect": truth, "guess": random.choice(labels, 200)})
    scores = relations.compare(truth, predictions, "perfect")
    guess, expected = scores.loc["guess"], 100 * relation_f1(truth, predictions.guess)
    assert guess.low < guess.score == pytest.approx(expected) and guess.score < guess.high
    assert guess.difference == pytest.approx(expected - 100)
    each = relations.by_relation(truth, predictions)
    assert list(each.index) == ["A", "B"] and each.guess.mean() == pytest.approx(expected)
    table = reach.readable(scores.assign(reach=[1, 0.25]), "F1", "perfect", digits=1)
    assert table.loc["perfect"].tolist() == ["100%", 100, "100.0 to 100.0", ""]


def test_distance_counts_the_tokens_between_the_mentions():
    texts = pd.Series([f"<e1>a</e1> {'x ' * count}<e2>b</e2>" for count in (0, 1, 2, 10)])
    table = relations.by_distance(texts, {"model": np.array([True, False, True, False])})
    expected = [["0 to 1", 2, 0.5], ["2 to 3", 1, 1], ["10 or more", 1, 0]]
    assert table[["distance", "sentences", "accuracy"]].to_numpy().tolist() == expected


def test_answer_tables_by_hand():
    pairs = pd.DataFrame({"group": [5, 5, 5, 5, 2, 2, 7, 8], "label": [1, 0, 0, 1, 0, 1, 1, 0]})
    pairs = answers.with_both_kinds(pairs)
    scores = pd.DataFrame({"as listed": -np.arange(6.0), "perfect": pairs.label})
    precision, rank = answers.by_question(pairs, scores)
    assert precision["as listed"].tolist() == pytest.approx([0.5, 0.75])
    row = answers.compare(precision, rank, "perfect").loc["as listed"]
    assert row.tolist() == pytest.approx([0.625, 0.5, 0.75, -0.375, -0.5, -0.25, 0.75])


def test_the_best_kernel_comes_with_its_own_c():
    tried = reach.try_kernels({"low": 1, "high": 2}, [1, 3, 10], lambda k, C: k - (C - 3 * k) ** 2)
    assert tried.loc["low"].tolist() == [-3, 1, -48]
    assert reach.best_kernel(tried, [1, 3, 10]) == ("low", 3)


@pytest.mark.parametrize(
    ("low", "high", "words"), [(-1, 2, "too few"), (1, 2, "trees help"), (-2, -1, "do harm")]
)
def test_the_verdict_follows_the_interval(low, high, words):
    assert words in answers.verdict(low, high)


def test_without_their_data_the_notebooks_say_what_to_fetch(monkeypatch, tmp_path, capsys):
    for variable in ("STRATLIB_DATA", "STRATLIB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    paths = choose(HOME / "notebooks", ("18", "19"), everything=False)
    reproduce(paths, {}, tmp_path / "out", jobs=2, skip_unfetched=True)
    said = capsys.readouterr().err
    assert "stratlib fetch semeval2010" in said and "stratlib fetch trecqa" in said
