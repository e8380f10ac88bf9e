import json
import re
from io import StringIO

import matplotlib.pyplot as plt
import nbclient
import numpy as np
import pandas as pd
from nbformat.v4 import new_code_cell, new_notebook

from stratlib.report import Run, data_file, plot_text
from stratlib.report.export import to_csv, to_html, to_latex
from stratlib.report.results import publish, staging

TABLE = pd.DataFrame({"label": ["$a_{$", "_b"], "score": [0.5, -0.25]})


def write_everything(out, **settings):
    run = Run("study", out, **settings)
    figure, ax = plt.subplots()
    for label, score in TABLE.to_numpy():
        ax.bar(plot_text(label), score, label=plot_text(label))
    assert len(ax.legend().texts) == 2
    run.figure(figure, "bars", TABLE)
    run.table(TABLE, "scores")
    run.predictions(TABLE)
    return {path.name: path.read_bytes() for path in (run.out / "figures").iterdir()}


def test_a_second_run_writes_the_same_bytes(tmp_path):
    files = write_everything(tmp_path / "a", seed=np.int64(3))
    assert files == write_everything(tmp_path / "b", seed=3)
    assert len(files) == 8 and b"Date" not in files["bars.pdf"]
    record = json.loads(files["study.run.json"])
    assert record["settings"] == {"seed": 3} and record["versions"]["numpy"] == np.__version__
    assert pd.read_csv(tmp_path / "a/figures/study-predictions.csv.gz").equals(TABLE)


def test_every_output_names_the_stand_in(tmp_path):
    for name, content in write_everything(tmp_path, stand_in="samples").items():
        assert "-samples." in name
        assert b"samples" in content or name.endswith((".pdf", ".png", ".gz"))


def test_a_quick_run_keeps_away_from_a_full_one(tmp_path):
    assert Run("a", tmp_path, quick=True).out == tmp_path
    assert Run("a", tmp_path, quick=False).out == tmp_path
    assert Run("b", tmp_path, quick=True).out == tmp_path / "quick"


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    texts = ["=1+1", "@SUM(A1)", "-2+3", "\t=1", "+1", "-0.5", "a=b"]
    texts += ["-1.2e-05", "-1,5", "-.5", "-1,234.50", "-1 234,5", "-12 %"]
    table = pd.DataFrame({"=x": pd.Categorical(texts), "n": -1.5})
    read = pd.read_csv(StringIO(to_csv(table)))
    assert read["'=x"].tolist() == ["'" + text for text in texts[:4]] + texts[4:]
    assert (read.n == -1.5).all()


def test_a_column_without_a_name_keeps_none():
    assert to_csv(pd.DataFrame({"": ["0"], "a": [1]})) == ",a\n0,1\n"


def test_latex_escapes_text_and_keeps_a_named_index():
    table = pd.DataFrame({"5%": [1.5, None]}, pd.Index(["*a_b & c", r"\input{x}"], name="level"))
    assert to_latex(table).splitlines()[2:6] == [
        r"level & 5\% \\",
        r"\midrule",
        r"{*}a\_b \& c & 1.5 \\",
        r"\textbackslash{}input\{x\} &  \\",
    ]


def test_html_keeps_text_as_text_and_aligns_it_without_a_style_sheet():
    columns = pd.MultiIndex.from_product([["Score"], ["low", "high"]])
    page = to_html(pd.DataFrame([[1.0, -2.5]], ['<td class="a col9">'], columns))
    assert [cell for cell in re.findall(r'text-align: (\w+)">(.*)</t', page) if cell[1]] == [
        ("center", "Score"),
        ("right", "low"),
        ("right", "high"),
        ("left", "&lt;td class=&quot;a col9&quot;&gt;"),
        ("right", "1"),
        ("right", "−2.5"),
    ]


def test_the_published_figures_are_found():
    assert set(pd.read_csv(data_file("published.csv")).table) == {1, 2, 3}


def test_a_notebook_shows_that_it_is_a_trial_and_what_its_figures_are(tmp_path):
    source = f"""
import matplotlib.pyplot as plt, pandas as pd
from stratlib.report import Run, markdown_text
Run("full", {str(tmp_path / "a")!r}, quick="false")
print("between")
run = Run("trial", {str(tmp_path / "b")!r}, quick="true")
run.figure(plt.figure(), "empty", pd.DataFrame(), "**Prices** in " + markdown_text("$_"))
"""
    notebook = nbclient.execute(new_notebook(cells=[new_code_cell(source)]))
    between, notice, figure, _ = notebook.cells[0].outputs
    assert between.text == "between\n" and "only a trial" in notice.data["text/markdown"]
    assert figure.metadata["image/png"]["alt"] == "Prices in $_"


def test_publishing_can_keep_what_it_would_replace(tmp_path):
    for text, names in [("old", ["model", "figures/a", "notes"]), ("new", ["model", "figures/b"])]:
        with staging() as stage:
            (stage / "figures").mkdir()
            for name in names:
                (stage / name).write_text(text)
            assert publish(stage, tmp_path, keep=["figures/*"]) == tmp_path
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.relative_to(tmp_path).as_posix(): path.read_text() for path in files} == {
        **dict.fromkeys(["notes", "earlier-1/model", "earlier-1/figures/a"], "old"),
        **dict.fromkeys(["model", "figures/b"], "new"),
    }
