"""`stratlib study` from files to files, and `stratlib predict` with the models that it saves."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import papermill
import pytest
from click.testing import CliRunner

import stratlib
from stratlib.cli import main
from stratlib.datasets import load_questions

BARE = ["--encoder", "none", "--language", "xx"]
LABELS = ["<script>$_{$", "=1+1"]


def run(*words, fails=False):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


def table(text):
    return pd.read_csv(StringIO(text), dtype=str, keep_default_na=False)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """A file whose trees tell the classes apart and whose words do not, and its study."""
    random, rows = np.random.default_rng(0), []
    for label, shape in (
        list(zip(LABELS, ["(S (A {} {}) {})", "(S {} (B {} {}))"], strict=True)) * 60
    ):
        words = random.choice(list("abcdefghij"), 3)
        rows.append((" ".join(words), shape.format(*words), label))
    rows += [(f"<img src=x> {n}", "(S (A a b) c)", LABELS[n % 2]) for n in range(30)]
    folder = tmp_path_factory.mktemp("study")
    file, out = folder / "<b>.csv", folder / "my study"
    pd.DataFrame(rows, columns=["Words", "tree", "Kind"]).to_csv(file, index=False)
    options = [file, "--text", "Words", "--label", "Kind", *BARE, "--trees", "tree"]
    return options, out, run("study", *options, "--out", out)


def test_the_printed_command_applies_the_advised_model(studied, tmp_path, monkeypatch):
    (file, *_), out, printed = studied
    assert "The trees level is worth its cost" in printed
    monkeypatch.chdir(tmp_path)
    command = shlex.split(printed.partition("To use it: ")[2])
    run(*[file if word == "NEW_FILE" else word for word in command[1:]])
    answers = pd.read_csv("predictions.csv")
    assert list(answers) == ["Words", "tree", "Kind", "prediction", "level", "confidence"]
    assert (answers.prediction == answers.Kind)[:120].all()
    assert answers.confidence.between(0.5, 1).all()


def test_the_report_is_safe_and_whole(studied):
    report = re.sub(r'base64,[^"]*', "", (studied[1] / "report.html").read_text())
    assert "&lt;script&gt;" in report and "&lt;b&gt;.csv" in report and "&lt;img src=x" in report
    assert not re.search(r"<script|<img src=x|https?://|\bnan\b|notebook|trial", report, re.I)
    assert (studied[1] / "figures/own-data-curve.pdf").exists()


@pytest.mark.browser
@pytest.mark.parametrize(("width", "height"), [(1280, 720), (375, 667)])
def test_the_report_reads_on_any_screen(studied, width, height):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto((studied[1] / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        command = page.locator("pre").bounding_box()
        assert command["y"] + command["height"] < height
        sizes = "cells => cells.map(cell => parseFloat(getComputedStyle(cell).fontSize))"
        assert min(page.eval_on_selector_all("td, p, li", sizes)) >= 14


def test_nothing_of_an_earlier_study_is_lost(studied, tmp_path):
    options, out = studied[0], shutil.copytree(studied[1], tmp_path / "out")
    (out / "notebooks/study.ipynb").write_text("my edits")
    before = contents(out)
    run("study", *options, "--group", "absent", "--out", out, fails=True)
    assert contents(out) == before

    assert "only a trial" in run("study", *options, "--quick", "--out", out)
    assert "only a trial" in (out / "quick/report.html").read_text()
    assert before.items() < contents(out).items()

    assert "earlier-1" in run("study", *options, "--seed", 1, "--out", out)
    assert contents(out / "earlier-1") == before


def test_the_notebook_of_a_study_runs_where_it_lies(studied, tmp_path):
    out = shutil.copytree(studied[1], tmp_path / "out")
    before = contents(out)
    notebook = out / "notebooks/study.ipynb"
    executed = papermill.execute_notebook(
        notebook, None, {"quick": "false"}, cwd=notebook.parent, progress_bar=False
    )
    shown = json.dumps([cell.get("outputs") for cell in executed.cells])
    assert "The trees level is worth its cost" in shown and "only a trial" not in shown
    assert before.items() < contents(out).items()
    assert (out / "notebooks/results/model.stratlib").exists()


def test_offline_without_the_encoder_the_study_goes_on_and_says_so_first(studied, tmp_path):
    options = [word for word in studied[0] if word not in ("--encoder", "none")]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "stratlib", "study", *options, "--out", tmp_path]
    subprocess.run(command, env=offline, check=True, capture_output=True)
    first_screen = (tmp_path / "report.html").read_text().partition("<h2>")[0]
    assert "<ul><li>No encoder was tried" in first_screen


def test_a_huge_text_and_a_cut_emoji_end_nothing(tmp_path):
    rows = load_questions()[1][:100].to_dict("records")
    rows[8]["text"], rows[20]["text"] = "It goes on and on. " * 4000, "Who is \ud83d"
    file = tmp_path / "odd.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("study", file, "--encoder", "none", "--trees", "parse", "--quick", "--out", tmp_path)
    assert "trees" in table((tmp_path / "figures/own-data-scores.csv").read_text()).Model.tolist()
    assert len(table(run("predict", tmp_path / "model.stratlib", file))) == 100
    run("predict", tmp_path / "model.stratlib", file, "--out", tmp_path / "out.jsonl")
    assert (
        json.loads((tmp_path / "out.jsonl").read_text().splitlines()[20])["text"]
        == rows[20]["text"]
    )


def test_marked_mentions_are_studied_and_bad_ones_named_by_line(tmp_path):
    random = np.random.default_rng(0)
    nouns = ["fire", "smoke", "rain", "flood", "virus", "fever", "wind", "noise", "heat", "war"]
    forms = {"cause": "The <e1>{}</e1> caused the <e2>{}</e2>."}
    forms["effect"] = "The <e2>{}</e2> caused the <e1>{}</e1>."
    rows = [(form.format(*random.choice(nouns, 2)), label) for label, form in [*forms.items()] * 50]
    rows[7] = ("The <e1>fire</e1> alone.", "cause")
    file = tmp_path / "relations.csv"
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(file, index=False)
    printed = run("study", file, "--encoder", "none", "--quick", "--out", tmp_path)
    assert "Left out of relations.csv (not one <e1> and one <e2>): line 9." in printed
    model = tmp_path / "model.stratlib"
    assert "relations.csv, line 9: expected one <e1>" in run("predict", model, file, fails=True)
    pd.read_csv(file).drop(7).to_csv(file, index=False)
    answers = table(run("predict", model, file))
    assert (answers.prediction == answers.label).all()


def test_pairs_are_named_by_giving_text_twice(tmp_path):
    random, rows = np.random.default_rng(0), []
    for same in [True, False] * 50:
        first, second = (" ".join(map(str, random.integers(1000, size=5))) for _ in "ab")
        rows.append((first, first if same else second, str(same)))
    file, model = tmp_path / "pairs.csv", tmp_path / "model.stratlib"
    pd.DataFrame(rows, columns=["Old", "New", "label"]).to_csv(file, index=False)
    both = ["--text", "Old", "--text", "New"]
    options = [file, "--encoder", "none", "--out"]
    assert "'new' also holds text" in run("study", *options, tmp_path / "one", *both[:2], "--quick")
    assert shlex.join(both) in run("study", *options, tmp_path, *both)
    answers = table(run("predict", model, file, *both))
    assert (answers.prediction == answers.label).all()
    assert "--text A --text B" in run("predict", model, file, *both[:2], fails=True)


def test_a_model_that_needs_no_trees_takes_a_file_without_them(studied, tmp_path):
    examples, file = pd.read_csv(studied[0][0]), tmp_path / "words.csv"
    examples.assign(text=examples.Words + examples.Kind, label=examples.Kind).to_csv(file)
    run("study", file, *BARE, "--tolerance", 0.05, "--out", tmp_path)
    file.write_text(f"text\na b c{LABELS[1]}\n")
    assert table(run("predict", tmp_path / "model.stratlib", file)).prediction[0] == "'=1+1"


def test_a_file_read_as_plain_lines_is_told_a_way_out_that_works(tmp_path):
    file, way_out = tmp_path / "lines.txt", "--format csv --text column1 --label column2"
    file.write_text("\n".join(f"i feel {n} today;{['joy', 'fear'][n % 2]}" for n in range(40)))
    options = ["study", file, *BARE, "--trees", "none", "--out", tmp_path]
    assert way_out in run(*options, fails=True)
    assert "On 8 test examples" in run(*options, *way_out.split())


def write_keywords(file, heading="text,label", rows=60):
    lines = [f"word{n} {['good', 'bad'][n % 2]},{['ann', 'bob'][n % 2]}" for n in range(rows)]
    file.write_text("\n".join([heading, *lines]))
    return file


def test_the_summary_names_the_column_that_it_took(tmp_path):
    file = write_keywords(tmp_path / "reviews.csv", "text,Reviewer")
    printed = run("study", file, *BARE, "--trees", "none", "--out", tmp_path)
    assert "the 2 classes of the column 'Reviewer'" in printed


def test_each_file_of_texts_has_its_own_file_of_labels(tmp_path):
    rows = pd.read_csv(write_keywords(tmp_path / "all.csv"))
    for name, part in {"train": rows[:30], "test": rows[30:][::-1]}.items():
        for column in part:
            (tmp_path / f"{name}_{column}.txt").write_text("\n".join(part[column]))
    options = ["study", tmp_path / "train_text.txt", "--label", tmp_path / "train_label.txt"]
    options += ["--test", tmp_path / "test_text.txt", *BARE, "--trees", "none", "--out", tmp_path]
    assert "--test-label" in run(*options, fails=True)
    printed = run(*options, "--test-label", tmp_path / "test_label.txt")
    assert "its accuracy is 100.0" in printed and "the file train_label.txt" in printed


def test_a_cache_that_cannot_be_written_loses_no_study(tmp_path, monkeypatch):
    file = write_keywords(tmp_path / "reviews.csv")
    monkeypatch.setenv("STRATLIB_CACHE", str(file / "cache"))
    printed = run(
        "study",
        file,
        *BARE,
        "--parser",
        "spacy",
        "--parser-model",
        "en_core_web_sm",
        "--out",
        tmp_path,
    )
    assert "No trees were tried" not in printed
    assert stratlib.load(tmp_path / "model.stratlib").predict(["good"])[0] == "ann"


def test_exported_numbers_are_numbers(studied):
    scores = pd.read_csv(studied[1] / "figures/own-data-scores.csv", index_col="Model")
    assert all(dtype.kind in "if" for dtype in scores.dtypes)
    assert scores.lead["words"] == pytest.approx(-scores.score.diff()["words"], abs=1e-5)
    assert (scores.lead_low <= scores.lead).all() and (scores.trained_on > 100).all()


@pytest.mark.parametrize("term", ["level", "folds", "tf-idf", "cascade", "tolerance", "SVM"])
def test_the_report_explains_a_term_where_it_first_uses_it(studied, term):
    report = re.sub(r'base64,[^"]*', "", (studied[1] / "report.html").read_text())
    assert report.partition(term)[0].endswith("<i>") and "surely" not in report
