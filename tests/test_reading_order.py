"""The reading guide, the site and the notebooks' own links give one order."""

import os
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from stratlib.experiments import NotebookRun
from stratlib.experiments.index import index
from stratlib.report.run import HOME

FOLDER = HOME / "notebooks"
GUIDE = (FOLDER / "README.md").read_text("utf-8")
TAKES = dict(re.findall(r"^\| \[.+?\]\((\S+\.ipynb)\) \|.*\| (.+) \|$", GUIDE, re.M))
ORDER = list(TAKES)


def prose(name):
    cells = nbformat.read(FOLDER / name, 4).cells
    return [cell.source for cell in cells if cell.cell_type == "markdown"]


def test_the_guide_lists_every_notebook_with_the_numbered_ones_first():
    numbered = sorted(path.name for path in FOLDER.glob("*.ipynb"))
    extras = [f"extras/{path.name}" for path in FOLDER.glob("extras/*.ipynb")]
    assert ORDER[: len(numbered)] == numbered and sorted(ORDER) == sorted(numbered + extras)
    assert [int(name[:2]) for name in numbered] == list(range(1, 14))


def test_the_site_has_the_guides_order_and_numbers():
    front = (HOME / "docs/index.md").read_text("utf-8")
    entries = re.findall(r"^(?:(\d+)\. )?.* <\.\./notebooks/(?!README)(.+)>$", front, re.M)
    assert [f"{name}.ipynb" for _, name in entries] == ORDER
    assert all(name.startswith(f"{int(n):02}-" if n else "extras/") for n, name in entries)


@pytest.mark.parametrize("name", ORDER)
def test_a_notebook_opens_with_its_needs_and_ends_with_the_next(name):
    opening, *_, closing = prose(name)
    question, needs, takes = re.split(r"\*\*Needs\*\*|\*\*Takes\*\*", " ".join(opening.split()))
    assert "?" in question and needs.strip()
    assert re.match(rf" about {TAKES[name]}([.,;:]| for )", takes), "notebooks/README.md differs"
    link = re.search(r"^Next: \[.+\]\((\S+)\)\.?\s*\Z", closing, re.M)
    target = Path(os.path.normpath(Path(name).parent / link[1])).as_posix()
    assert target == [*ORDER, "README.md"][ORDER.index(name) + 1]


@pytest.mark.parametrize("name", [*ORDER, "README.md"])
def test_links_lead_somewhere(name):
    text = GUIDE if name == "README.md" else "\n".join(prose(name))
    links = re.findall(r"\]\((?!http)([^)#\s]+\.\w+)[)#]", text)
    assert [link for link in links if not ((FOLDER / name).parent / link).exists()] == []


def test_the_index_leads_from_each_result_to_its_notebook(tmp_path):
    run, table = NotebookRun("05-a", tmp_path), pd.DataFrame({"Score": [1]})
    run.show_table(table, "table1", "**Table 1: a | b.** More.")
    run.show_table(table, "extra", "Li et al. Again. More.")
    NotebookRun("tuning", tmp_path).table(table, "bare")
    _, numbered, extra = index(tmp_path).split("\n## ")
    assert numbered.splitlines() == [
        "[05-a](../notebooks/05-a.ipynb)",
        "",
        "| Name | What it shows | Files |",
        "|---|---|---|",
        r"| table1 | Table 1: a \| b | [csv](table1.csv) [tex](table1.tex) |",
        "| extra | Li et al. Again | [csv](05-a/extra.csv) [tex](05-a/extra.tex) |",
    ]
    assert "(../notebooks/extras/tuning.ipynb)" in extra and "(tuning/bare.csv)" in extra


def test_the_committed_index_is_current():
    page = (HOME / "figures/README.md").read_text("utf-8")
    assert page == index(HOME), "run python -m stratlib.experiments.index"
    assert sorted(re.findall(r"^## .*\(\.\./notebooks/(.+)\)", page, re.M)) == sorted(ORDER)
    folders = [path.name for path in (HOME / "figures").iterdir() if path.is_dir()]
    assert sorted(folders) == sorted(Path(name).stem for name in ORDER)
