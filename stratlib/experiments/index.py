"""The index from figure to notebook: `python -m stratlib.experiments.index` rewrites it."""

import json
import re
from pathlib import Path

from stratlib._support.files import atomic
from stratlib.experiments.figures import PAPER_RESULTS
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
    for path in sorted(figures.glob("*/*.run.json")):
        record = json.loads(path.read_bytes())
        notebook, captions = record["notebook"], record.get("captions", {})
        files = [file for file in path.parent.iterdir() if file != path]
        files += [file for name in PAPER_RESULTS if name in captions for file in _of(figures, name)]
        names = dict.fromkeys([*captions, *sorted(map(_name, files))])
        rows = []
        for name in names:
            links = [
                f"[{file.name.partition('.')[2]}]({file.relative_to(figures).as_posix()})"
                for file in sorted(files)
                if _name(file) == name
            ]
            rows.append(
                f"| {name} | {_first_sentence(captions.get(name, ''))} | {' '.join(links)} |"
            )
        if rows:
            lines += [f"## [{notebook}](../notebooks/{notebook}.ipynb)\n"]
            lines += ["| Name | What it shows | Files |", "|---|---|---|", *rows, ""]
    return "\n".join(lines)


def _of(folder: Path, name: str) -> list[Path]:
    return list(folder.glob(f"{name}.*"))


def _name(file: Path) -> str:
    return file.name.partition(".")[0]


def _first_sentence(caption: str) -> str:
    plain = " ".join(caption.replace("**", "").split())
    return re.split(r"(?<!\bal)\. (?=[A-Z*`])", plain)[0].rstrip(".").replace("|", r"\|")


if __name__ == "__main__":
    with atomic(HOME / "figures" / "README.md") as draft:
        draft.write_text(index(HOME), "utf-8")
