"""`stratlib predict`, from a saved model and a file to a file."""

import csv
import json
from io import StringIO

import pandas as pd
import pytest
from click.testing import CliRunner

import stratlib
from stratlib.cli import main
from stratlib.kernels import SubsetTreeKernel
from stratlib.runner.predict import predictions
from stratlib.text import BagOfWords


def run(*words, fails=False):
    result = CliRunner().invoke(main, ["predict", *map(str, words)], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


def table(text):
    return pd.read_csv(StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture
def model(tmp_path):
    learner = stratlib.LinearPA(features=BagOfWords()).fit(["good", "bad"], ["+ve", "-ve"])
    stratlib.save(learner, tmp_path / "model.stratlib")
    return tmp_path / "model.stratlib"


def test_predict_keeps_every_row_and_column(model, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text('ID,Text,level\n007,good,x\n008,,y\n009,"bad,\nvery",\n')
    answers = table(run(model, file))
    assert answers.iloc[:, :3].equals(table(file.read_text()))
    assert list(answers)[3:] == ["model_prediction", "model_level", "model_confidence"]
    assert "".join(predictions(model, file, rows=1)) == run(model, file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\ngood\n""\nbad\n'),
        ("b.csv", "text\ngood\n\nbad\n"),
        ("c.txt", "good\n\nbad\n"),
    ],
)
def test_an_empty_text_in_a_single_column_keeps_its_row(model, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    rows = list(csv.reader(StringIO(run(model, tmp_path / name))))
    assert [row[0] for row in rows] == ["text", "good", "", "bad"]


def test_numbers_and_gaps_in_other_columns_stay_as_they_are(model, tmp_path):
    file, large = tmp_path / "new.jsonl", 2**60 + 1
    rows = [{"text": "good", "id": large, "x": 0.123456789}, {"text": "bad", "id": None, "x": 2}]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    answers = table(run(model, file))
    assert answers.id.tolist() == [str(large), ""] and answers.x.tolist() == ["0.123456789", "2"]


def test_csv_is_safe_in_a_spreadsheet_and_json_lines_are_exact(model, tmp_path):
    file, exact = tmp_path / "new.csv", tmp_path / "out.jsonl"
    file.write_text("text\ngood\n=bad\n")
    assert table(run(model, file)).prediction.tolist() == ["'+ve", "'-ve"]
    run(model, file, "--out", exact)
    rows = [json.loads(line) for line in exact.read_text().splitlines()]
    assert [(row["text"], row["prediction"]) for row in rows] == [("good", "+ve"), ("=bad", "-ve")]
    assert "being read" in run(model, file, "--out", file, fails=True)


@pytest.mark.parametrize("lines", [["5 stars great", "1 star awful"], ["pos itive", "neg ative"]])
@pytest.mark.parametrize("copies", [1, 3])
def test_no_first_word_is_cut_off_as_a_label(model, tmp_path, lines, copies):
    (tmp_path / "new.txt").write_text("\n".join(lines * copies))
    answers = table(run(model, tmp_path / "new.txt"))
    assert answers.text.tolist() == lines * copies and "label" not in answers


@pytest.mark.parametrize(
    "content",
    [",text\n7,good\n3,bad\n", '"","text"\n"7","good"\n"3","bad"\n', ",,text\n7,a,good\n3,b,bad\n"],
    ids=["pandas", "R", "two"],
)
def test_an_unnamed_column_is_kept(model, tmp_path, content):
    file, exact = tmp_path / "new.csv", tmp_path / "out.jsonl"
    file.write_text(content)
    written = [row[:-3] for row in csv.reader(StringIO(run(model, file)))]
    assert written == list(csv.reader(StringIO(content)))
    run(model, file, "--out", exact)
    assert list(json.loads(exact.read_text().splitlines()[1]).values())[:-3] == written[2]


def test_a_long_file_comes_out_in_pieces_under_one_header(model, tmp_path):
    frame = pd.DataFrame({"text": ["good " * 20, "bad " * 20] * 1500})
    frame.to_csv(tmp_path / "new.csv")
    pieces = list(predictions(model, tmp_path / "new.csv", rows=100))
    answers = pd.read_csv(StringIO("".join(pieces)), index_col=0)
    assert len(pieces) > 2 and answers[["text"]].equals(frame)


def test_the_index_of_a_parquet_file_is_kept(model, tmp_path):
    pd.DataFrame({"text": ["good", "bad"]}, index=["x", "y"]).to_parquet(tmp_path / "new.parquet")
    assert table(run(model, tmp_path / "new.parquet")).iloc[:, 1].tolist() == ["x", "y"]


@pytest.mark.parametrize("number", ["-1.2e-05", "-1,5", "-.5", "+3", "-12%"])
def test_numbers_stay_numbers(model, tmp_path, number):
    (tmp_path / "new.csv").write_text(f"text;x\ngood;{number}\n")
    assert table(run(model, tmp_path / "new.csv")).x.tolist() == [number]


def test_cells_come_back_as_they_were_written(model, tmp_path):
    (tmp_path / "a.csv").write_text('ID,Review,label\n07,"a\nb",\n\n08,c ,x\n')
    answers = table(run(model, tmp_path / "a.csv", "--text", "review")).iloc[:, :3]
    expected = {"ID": ["07", "08"], "Review": ["a\nb", "c "], "label": ["", "x"]}
    assert answers.to_dict("list") == expected
    row = {"text": 7, "id": 2**60 + 1, "seen": True, "meta": {"stars": 1.5}, "answer": "reject"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"label": []}))
    run(model, tmp_path / "a.jsonl", "--out", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text().startswith(json.dumps(row)[:-1])


def test_a_level_that_was_left_out_of_the_file_is_asked_for_by_option(tmp_path):
    asked = stratlib.Pretrained(lambda texts: ["a"] * len(texts), classes=["a", "b"])
    stratlib.save(asked.fit(["good", "bad"], ["a", "b"]), tmp_path / "model.stratlib")
    (tmp_path / "new.txt").write_text("good")
    assert "--pretrained NAME" in run(tmp_path / "model.stratlib", tmp_path / "new.txt", fails=True)


def test_a_column_that_the_model_reads_is_asked_for_by_name(tmp_path):
    X = pd.DataFrame({"parse": ["(S (N a))", "(S (V b))"]})
    svm = stratlib.KernelSVC(SubsetTreeKernel().on("parse")).fit(X, ["a", "b"])
    stratlib.save(svm, tmp_path / "model.stratlib")
    X.assign(text="x").to_csv(tmp_path / "new.csv")
    assert table(run(tmp_path / "model.stratlib", tmp_path / "new.csv")).prediction[1] == "b"
    (tmp_path / "new.csv").write_text("text\nx\n")
    assert "no column 'parse'" in run(tmp_path / "model.stratlib", tmp_path / "new.csv", fails=True)
