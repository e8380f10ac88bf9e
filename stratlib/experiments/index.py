"""The index from figure to notebook: `python -m stratlib.experiments.index` rewrites it."""

import re
from pathlib import Path

from stratlib._support.files import atomic
from stratlib.experiments import PAPER_RESULTS
from stratlib.report.results import records
from stratlib.report.run import HOME

_HEAD = """# Figures and tables

The paper's tables and figures are in this folder, and the rest in a folder for each notebook.
A figure comes as PDF, SVG and PNG, with the data that it draws as CSV. A table comes as CSV, and as
LaTeX that needs the `booktabs` package. `NOTEBOOK.run.json` holds the full captions, the settings
and the libraries' versions. `python -m stratlib.experiments.index` writes this page.
"""


def index(home: Path) -> str:
    """Markdown with a section for each notebook that has results under `home/figures`."""
    figures, lines = home / "figures", [_HEAD]
    for record in records(home):
        notebook, captions = record["notebook"], record["captions"]
        stems = [file.name.partition(".")[0] for file in sorted(figures.glob(f"{notebook}/*"))]
        place = notebook if notebook[0].isdigit() else f"extras/{notebook}"
        lines += [f"## [{notebook}](../notebooks/{place}.ipynb)\n"]
        lines += ["| Name | What it shows | Files |", "|---|---|---|"]
        for name in dict.fromkeys([*captions, *(stem for stem in stems if stem != notebook)]):
            folder = "" if name in PAPER_RESULTS else f"{notebook}/"
            files = [file.name for file in sorted(figures.glob(f"{folder}{name}.*"))]
            links = " ".join(f"[{file.partition('.')[2]}]({folder}{file})" for file in files)
            lines.append(f"| {name} | {_first_sentence(captions.get(name, ''))} | {links} |")
        lines.append("")
    return "\n".join(lines)


def _first_sentence(caption: str) -> str:
    plain = " ".join(caption.replace("**", "").split())
    return re.split(r"(?<!\bal)\. (?=[A-Z*`])", plain)[0].rstrip(".").replace("|", r"\|")


if __name__ == "__main__":
    with atomic(HOME / "figures" / "README.md") as draft:
        draft.write_text(index(HOME), "utf-8")
