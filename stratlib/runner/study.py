"""The `study` command: a user's files in, and a folder with a model and a report out."""

import warnings
from pathlib import Path
from typing import Any

import nbformat

from stratlib.report.results import check_writable
from stratlib.report.run import HOME
from stratlib.study import study_files
from stratlib.study.result import MODEL, REPORT, predict_command


def study_command(options: dict[str, Any], out: Path) -> None:
    """`options` are the arguments of `study_files`, and the parameters of the notebook."""
    check_writable(out)
    with warnings.catch_warnings(record=True) as caught:
        study = study_files(**options)
    said = [str(warning.message) for warning in caught if warning.category is UserWarning]
    study.notes += [f"{message.rstrip('.')}." for message in dict.fromkeys(said)]
    had_earlier = set(out.glob("**/earlier-*"))
    folder = study.save(out, {"notebooks/study.ipynb": _notebook(options)})
    print(study.summary(), end="\n\n")
    for earlier in set(folder.glob("earlier-*")) - had_earlier:
        print(f"The files of the study before are now in {earlier}")
    print(f"Report: {folder / REPORT}\nModel: {folder / MODEL}")
    print(f"To use it: {predict_command(study, folder)}")


def _notebook(options: dict[str, Any]) -> str:
    """The own-data notebook, set to this study and ready to run from any folder."""
    notebook = nbformat.read(HOME / "notebooks" / "13-own-data.ipynb", as_version=4)
    settings = [f"{name} = {_located(name, value)!r}" for name, value in options.items()]
    notebook.cells = [c for c in notebook.cells if "questions" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = "\n".join([cell.source, "", "# Set for this study", *settings])
    return nbformat.writes(notebook)


def _located(name: str, value: object) -> object:
    if isinstance(value, tuple):
        return [_located(name, item) for item in value]
    path = Path(str(value))
    is_folder = name in ("encoder", "parser_model") and path.is_dir()
    is_path = isinstance(value, Path) or is_folder or (name.endswith("label") and path.is_file())
    return str(path.resolve()) if is_path else value
