import runpy

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from stratlib.cli import main
from stratlib.report.run import HOME
from stratlib.report.statistics import Comparison

own_data = runpy.run_path(str(HOME / "notebooks" / "own_data.py"))


def test_a_study_finds_that_only_the_trees_tell_the_classes_apart(tmp_path):
    random, rows = np.random.default_rng(0), []
    for label, shape in [("<script>$_{$", "(S (A {} {}) {})"), ("=1+1", "(S {} (B {} {}))")] * 60:
        words = random.choice(list("abcdefghij"), 3)
        rows.append((" ".join(words), shape.format(*words), label))
    file, out = tmp_path / "<b>.csv", tmp_path / "out"
    pd.DataFrame(rows, columns=["Words", "tree", "Kind"]).to_csv(file, index=False)
    options = ["--text", "Words", "--label", "Kind", "--language", "xx", "--out", str(out)]

    result = CliRunner().invoke(main, ["study", str(file), *options])
    assert result.exit_code == 0 and "Use the cascade" in result.stdout and not result.stderr
    report = (out / "report.html").read_text()
    assert "Use the cascade" in report and "&lt;script&gt;" in report and "&lt;b&gt;.csv" in report
    assert "<script" not in report and "https://" not in report
    assert (out / "figures/own-data-curve.pdf").exists() and (
        out / "notebooks/study.ipynb"
    ).exists()

    result = CliRunner().invoke(
        main, ["predict", str(out / "model.stratlib"), str(file), *options[:2]]
    )
    assert [line.split(",")[1].lstrip("'") for line in result.stdout.splitlines()[1:]] == [
        label for _, _, label in rows
    ]


@given(st.lists(st.tuples(st.text("aAb ", max_size=4), st.sampled_from("xyz")), min_size=1))
def test_duplicates_share_a_fold_and_training_sees_every_class_that_it_can(rows):
    examples = pd.DataFrame(rows, columns=["text", "label"])
    folds = examples.assign(fold=own_data["deal"](examples, 5, 0))
    words = [tuple(text.lower().split()) for text in examples.text]
    assert len(set(zip(words, folds.fold, strict=True))) == len(set(words))
    firsts = folds[~pd.Series(words).duplicated()]
    assert set(firsts.label[firsts.fold == 0]) == set(firsts.label)


def test_a_column_of_identifiers_is_not_taken_for_labels():
    examples = pd.DataFrame({"text": list("abcdefghijkl"), "label": list("abcdefghijkl")})
    with pytest.raises(ValueError, match="12 labels in 12 rows"):
        own_data["check_labels"](examples, "file")


@pytest.mark.parametrize(
    ("words", "trees", "cascade", "opening"),
    [
        (80, 86, 85, "Use the cascade"),
        (80, 86, 81, "Kernels help, but"),
        (80, 81, 81, "The linear model is enough, on this evidence"),
        (80, 79, 80, "The linear model is enough:"),
        (50, 51, 51, "No model is of proven use"),
    ],
)
def test_the_recommendation_follows_the_intervals(words, trees, cascade, opening):
    scores = pd.Series({"guessing": 50, "words": words, "trees": trees, "cascade": cascade})

    def compare(first, second):
        difference = (scores[first] - scores[second]) / 100
        return Comparison(difference, difference - 0.02, difference + 0.02, 0.1)

    advice = own_data["recommend"]("accuracy", scores, scores, compare, cascade == words)
    assert advice.startswith(opening)
