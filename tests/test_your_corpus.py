"""09-your-corpus, as a researcher runs it."""

import subprocess
import sys
from types import ModuleType

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml

from stratlib.datasets import load_questions
from stratlib.report.run import HOME

NOTEBOOK = HOME / "notebooks/09-your-corpus.ipynb"
your_corpus = ModuleType("the notebook's loader")
for cell in nbformat.read(NOTEBOOK, 4).cells:
    if {"imports", "loader"} & set(cell.metadata.get("tags", [])):
        exec(cell.source, vars(your_corpus))

ODD = {"DESC": "$a_{$", "ENTY": "NA", "HUM": "=1+1", "LOC": "<b>é%&", "NUM": "007", "ABBR": "-1"}


def papermill(folder, *options):
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "mine.ipynb", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_file_with_odd_and_rare_labels_gives_a_table_and_a_figure(tmp_path):
    questions = load_questions()[0][:260]
    rows = pd.DataFrame({"Question": questions.text, "2024": questions.label.map(ODD)})
    rows.loc[[0, 259], "2024"] = ["once", "only tested"]
    rows[:200].to_csv(tmp_path / "train.csv", index=False)
    rows[200:].to_csv(tmp_path / "test.csv", index=False)
    options = "-p file train.csv -p test test.csv -p text question -p label 2024 -p quick true"
    result = papermill(tmp_path, *options.split(), "-y", "{kernels: [LIN+RBF], margins: [1, 0.5]}")
    assert result.returncode == 0, result.stderr[-2000:]

    folder = tmp_path / "results/figures/09-your-corpus"
    assert (folder / "curves.pdf").exists() and "LIN+RBF" in (folder / "scores.tex").read_text()
    curves = pd.read_csv(folder / "scores.csv")
    assert curves.groupby("cascade").rule.nunique().to_dict() == {
        "SVM": 3,
        "PA": 3,
        "Contenders": 1,
    }
    assert curves.margin.unique().tolist() == [0, 0.5, 1, np.inf]
    ends = curves[curves.rule == "last"].set_index(["cascade", "margin"])
    for margin, saving in [(0, 1), (np.inf, 0)]:
        assert (ends.saving[:, margin] == saving).all()
        assert ends.score["SVM", margin] == ends.score["Contenders", margin] > 0.45
    cells = nbformat.read(tmp_path / "mine.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert "only tested" in str(outputs) and "train on 200 texts and test on 60" in str(outputs)
    assert not [output for output in outputs if "Warning" in output.get("text", "")]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("SPTK", ["SPTK"]),
        ("rbf + sptk", ["RBF+SPTK"]),
        ("RBF,LIN+SPTK,RBF", ["RBF", "LIN+SPTK"]),
        ("[RBF, SPTK]", ["RBF", "SPTK"]),
        (yaml.safe_load("[RBF, LIN+RBF]"), ["RBF", "LIN+RBF"]),
    ],
)
def test_kernels_are_read_as_papermill_passes_them(given, expected):
    assert your_corpus.kernel_names(given) == expected


@pytest.mark.parametrize("given", ["0.2,0.5,1", "1 .5 0.2", "[0.2, 0.5, 1]", [1, 0.2, 0.5, 1.0]])
def test_margins_are_read_as_papermill_passes_them(given):
    assert your_corpus.margin_values(given) == [0.2, 0.5, 1]
    assert your_corpus.margin_values(0.5) == [0.5]


@pytest.mark.parametrize("wrong", ["PTK", "RBF+", "", "-1", "0,5", "nan", None])
def test_a_wrong_kernel_or_margin_is_named(wrong):
    with pytest.raises(ValueError, match="kernels takes LIN, RBF, SPTK"):
        your_corpus.kernel_names(wrong)
    with pytest.raises(ValueError, match="margins takes numbers above 0"):
        your_corpus.margin_values(wrong)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\ncafé,a\n".encode("latin-1"), "line 2.*encoding"),
        (b"text\nfine\ndull\n", "one label for each text"),
        (b"text_a,text_b,label\nfine film,dull film,a\n", "no column of single texts"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        your_corpus.read_corpus(tmp_path / "bad.csv", "", "", "utf-8")


@pytest.mark.parametrize(
    ("rows", "classes", "words", "message"),
    [
        (20_001, 2, 1, "sample of 20,000"),
        (100, 1, 1, "found 1 distinct labels"),
        (100, 100, 1, "found 100 distinct labels"),
        (1000, 2, 700, "set kernels to LIN"),
    ],
)
def test_what_would_not_finish_is_refused(rows, classes, words, message):
    corpus = pd.DataFrame({"text": "word " * words, "label": np.arange(rows) % classes})
    with pytest.raises(ValueError, match=message):
        your_corpus.check_size(corpus, ["RBF", "LIN+SPTK"])


def test_retweets_stay_with_their_text():
    questions = load_questions()[0][:200]
    retweets = questions.assign(text="RT @ann: " + questions.text)
    corpus = pd.concat([questions, retweets], ignore_index=True)
    folds = your_corpus.folds_of(corpus, 5, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    assert not any(set(train % 200) & set(test % 200) for train, test in folds)
    with pytest.raises(ValueError, match="too few different texts"):
        your_corpus.folds_of(corpus.loc[[0, 1, 200, 201]], 5, seed=0)
