import json
import re
import shlex
import subprocess
import sys
import time

import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from stratlib.cli import main
from stratlib.runner import reproduce as runner
from stratlib.runner.reproduce import Notebook

PARAMETERS = 'quick = False\nout = "results"\nseed = 0\nparser = "spacy"'
# Writes by hand what a Run would, which spares each kernel the import of pandas.
BODY = """
import json, os, pathlib, sys, time, warnings
from beside import ANSWER
stand_in = os.environ.get("STAND_IN")
figures = pathlib.Path(out, "figures")
figures.mkdir()
record = {"stand_in": stand_in, "settings": {"quick": quick, "seed": seed, "parser": parser}}
(figures / f"{stand_in or 'a'}.run.json").write_text(json.dumps(record))
warnings.warn("careful")
print(ANSWER, out, sys.executable == os.environ["EXPECTED_PYTHON"])
if seed == 99:
    pathlib.Path("started").touch()
    time.sleep(60)
1 / (1 - seed)
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    home = tmp_path / "a {checkout}"
    (home / "notebooks").mkdir(parents=True)
    (home / "pyproject.toml").touch()
    (home / "notebooks/beside.py").write_text("ANSWER = 42")
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_code_cell(BODY)]
    nbformat.write(new_notebook(cells=cells), home / "notebooks/01-a.ipynb")
    monkeypatch.setattr(runner, "HOME", home)
    monkeypatch.setenv("EXPECTED_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return home


def reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *arguments])


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.glob("*.*")}


def settings(folder):
    return json.loads((folder / "figures/a.run.json").read_text())["settings"]


def test_only_a_successful_default_run_changes_the_checkout(checkout, monkeypatch):
    result = reproduce()
    assert result.exit_code == 0 and "careful" in result.stderr
    text = (checkout / "notebooks/01-a.ipynb").read_text()
    assert "42 results True" in text and not re.search("papermill|UserWarning|injected", text)
    committed = contents(checkout / "notebooks", checkout / "figures")

    assert reproduce("--quick").exit_code == 0 and settings(checkout / "quick")["quick"]
    assert reproduce("a", "--parser", "stanza").exit_code == 0
    assert settings(checkout / "variants/parser-stanza")["parser"] == "stanza"
    failed = reproduce("-p", "seed", "1")
    assert failed.exit_code == 1 and "ZeroDivisionError" in failed.stderr
    assert "Traceback" not in failed.output and not (checkout / "variants/seed-1").exists()
    assert reproduce("-p", "quick", "false").exit_code == 0  # the default, so the same bytes
    monkeypatch.setenv("STAND_IN", "samples")
    assert reproduce().exit_code == 0
    assert (checkout / "variants/samples/notebooks/01-a-samples.ipynb").exists()
    assert contents(checkout / "notebooks", checkout / "figures") == committed


def test_runs_at_once_or_killed_leave_full_results_whole(checkout, tmp_path):
    program = "import sys, pathlib, stratlib.runner.reproduce as r, stratlib.cli as c\n"
    program += "r.HOME = pathlib.Path(sys.argv.pop(1)); c.main()"
    command = [sys.executable, "-c", program, checkout, "reproduce", "--out", "out"]
    options = [[], ["--quick"], ["-p", "seed", "99"]]
    full, quick, killed = (subprocess.Popen(command + more) for more in options)
    while killed.poll() is None and not (tmp_path / "started").exists():
        time.sleep(0.05)
    killed.kill()
    assert (full.wait(), quick.wait(), killed.wait()) == (0, 0, -9)
    assert reproduce("--quick", "--out", "out").exit_code == 0
    assert settings(tmp_path / "out") == {"quick": False, "seed": 0, "parser": "spacy"}
    assert settings(tmp_path / "out/quick")["quick"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sead", "1"], "no parameter 'sead'. Did you mean seed?"),
        (["-p", "seed", "one"], "seed takes a value like 0, got 'one'"),
        (["01-b"], "no notebook '01-b'"),
        (["--out", "a {checkout}/pyproject.toml/x"], "Not a directory"),
    ],
)
def test_mistakes_are_named_before_anything_runs(checkout, arguments, message):
    result = reproduce(*arguments)
    assert result.exit_code == 1 and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("names", "everything", "expected"),
    [
        ((), False, "01-tour 07-online"),
        ((), True, "01-tour 07-online 08-paper-choices string-kernels"),
        (("tuning", "08"), False, "08-paper-choices tuning"),
        (
            ("extras/string-kernels.ipynb", "paper-choices"),
            False,
            "08-paper-choices string-kernels",
        ),
    ],
)
def test_notebooks_are_chosen_with_or_without_a_number(tmp_path, names, everything, expected):
    (tmp_path / "extras").mkdir()
    extras = ["extras/tuning", "extras/string-kernels"]
    for name in ["01-tour", "07-online", "08-paper-choices", *extras]:
        (tmp_path / f"{name}.ipynb").touch()
    assert [path.stem for path in runner.choose(tmp_path, names, everything)] == expected.split()
    with pytest.raises(runner.NotebookError, match="Did you mean string-kernels"):
        runner.choose(tmp_path, ("10-string-kernels",), False)


def test_an_extra_is_executed_in_its_own_place(checkout):
    (checkout / "notebooks/extras").mkdir()
    for name, moved in [("01-a.ipynb", "more.ipynb"), ("beside.py", "beside.py")]:
        (checkout / "notebooks" / name).rename(checkout / "notebooks/extras" / moved)
    assert reproduce("more").exit_code == 0
    assert "42 results True" in (checkout / "notebooks/extras/more.ipynb").read_text()
    assert not list(checkout.glob("notebooks/*.ipynb"))


@pytest.mark.parametrize(
    "path", runner.choose(runner.HOME / "notebooks", ("tuning",), True), ids=lambda p: p.stem
)
def test_committed_notebooks_are_executed_and_tidy(path):
    defaults = Notebook(path).defaults
    assert defaults["quick"] is False and defaults["out"] == "results"
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert any("as_flag(quick)" in cell.source for cell in cells)  # "false" is a true string
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert "<svg" not in output.get("data", {}).get("text/html", "")
        text = output.get("text") or output.data.get("text/plain", "")
        assert not re.search(r"(^|[\s'\"])/(tmp|home|root|work|Users)/", text)


def test_the_docs_papermill_command_makes_a_full_run_from_another_folder(tmp_path):
    page = (runner.HOME / "docs/notebooks.md").read_text()
    program, notebook, copy, *options = shlex.split(re.search("^papermill .*02-.*", page, re.M)[0])
    command = [sys.executable, "-m", program, runner.HOME / notebook, copy, *options]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (path,) = tmp_path.glob("results/figures/*/*.run.json")
    recorded = json.loads(path.read_text())["settings"]
    assert recorded["quick"] is False and recorded["seed"] == 1
    assert nbformat.read(tmp_path / copy, 4).cells[-2].outputs  # the last links to the next


def test_help_loads_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "stratlib", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "reproduce" in result.stdout and "click" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("lacking", "remedy"),
    [
        ('raise FileNotFoundError("run `stratlib fetch rte`")', "stratlib fetch rte"),
        ("raise ModuleNotFoundError(\"No module named 'transformers'\")", "stratlib[encoders]"),
    ],
)
def test_all_goes_on_past_a_further_notebook_that_says_what_to_get(checkout, lacking, remedy):
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_code_cell(lacking)]
    paths = [checkout / "notebooks" / name for name in ("31-more.ipynb", "02-paper.ipynb")]
    for path in paths:
        nbformat.write(new_notebook(cells=cells), path)
    with pytest.raises(runner.NotebookError, match="^02-paper failed"):
        runner.reproduce(paths, {}, jobs=2, skip_unfetched=True)
    named = reproduce("31")
    assert named.exit_code == 1 and remedy in named.stderr


def test_without_their_data_the_notebooks_say_what_to_fetch(monkeypatch, tmp_path, capsys):
    for variable in ("STRATLIB_DATA", "STRATLIB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    paths = runner.choose(runner.HOME / "notebooks", ("relations", "answer-selection"), False)
    runner.reproduce(paths, {}, tmp_path / "out", jobs=2, skip_unfetched=True)
    said = capsys.readouterr().err
    assert "stratlib fetch semeval2010" in said and "stratlib fetch trecqa" in said
