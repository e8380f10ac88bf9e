"""Choosing the project's notebooks, running them, and deciding where their results belong."""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from tqdm import tqdm

from stratlib._support.files import content_key
from stratlib.report.results import check_writable, publish, records, staging
from stratlib.report.run import HOME
from stratlib.runner import MissingData, NotebookError
from stratlib.runner.notebook import Notebook, Parameters, check_names, unknown

PAPER = "0[1-7]-*"


def choose(folder: Path, names: tuple[str, ...], everything: bool) -> list[Path]:
    """The named notebooks (`05-questions`, `05`, `questions` or a path), or else the paper's."""
    paths = [*sorted(folder.glob("[0-9][0-9]-*.ipynb")), *sorted(folder.glob("extras/*.ipynb"))]
    if everything:
        chosen = [path for path in paths if path.stem != "tuning"]  # it rewrites the settings
    else:
        chosen = [path for path in paths if path.match(PAPER) and not names]
    for name in names:
        matches = [path for path in paths if Path(name).stem in _names(path)]
        if not matches:
            raise unknown("notebook", name, [path.stem for path in paths])
        chosen += matches
    if not chosen:
        raise NotebookError(f"There are no notebooks in {folder}.")
    return [path for path in paths if path in chosen]


def reproduce(
    paths: list[Path],
    parameters: dict[str, str],
    out: Path | None = None,
    jobs: int = 1,
    skip_unfetched: bool = False,
) -> None:
    """Run every notebook, `jobs` at a time. One that fails leaves its earlier results whole.

    With `skip_unfetched`, a notebook beyond the paper's may lack its data without that being a
    failure.
    """
    notebooks = [Notebook(path) for path in paths]
    check_names(parameters, notebooks)
    changes = {notebook: notebook.changes(parameters) for notebook in notebooks}
    out = out or (HOME if (HOME / "pyproject.toml").exists() else Path("results"))
    check_writable(out)

    def attempt(notebook: Notebook) -> bool:
        tqdm.write(f"{notebook.name}: running")
        start = time.monotonic()
        try:
            folder = _run(notebook, changes[notebook], out)
        except NotebookError as error:
            optional = skip_unfetched and not notebook.path.match(PAPER)
            skipped = optional and isinstance(error, MissingData)
            outcome = "skipped:" if skipped else "failed."
            tqdm.write(f"{notebook.name}: {outcome} {error}", sys.stderr)
            return skipped
        tqdm.write(f"{notebook.name}: {time.monotonic() - start:.0f} s, results in {folder}")
        return True

    succeeded: dict[Notebook, bool] = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            together = [notebook for notebook in notebooks if not notebook.timed]
            for group in [together, *([n] for n in notebooks if n not in together)]:
                succeeded |= zip(group, pool.map(attempt, group), strict=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for notebook in notebooks:
                notebook.stop()
    if failed := [notebook.name for notebook in notebooks if not succeeded[notebook]]:
        raise NotebookError(f"{', '.join(failed)} failed; earlier results are unchanged.")


def _run(notebook: Notebook, changes: Parameters, out: Path) -> Path:
    with staging() as stage:
        executed = notebook.execute(changes, stage)
        stand_ins = [record["stand_in"] for record in records(stage) if record["stand_in"]]
        extra = notebook.path.parent.name == "extras"
        folder = Path("notebooks/extras" if extra else "notebooks")
        (stage / folder).mkdir(parents=True, exist_ok=True)
        nbformat.write(executed, stage / folder / f"{'-'.join([notebook.name, *stand_ins])}.ipynb")
        if (out / folder).resolve() == notebook.path.parent.resolve():
            out = out / _place_in_checkout(notebook, changes, stand_ins)
        return publish(stage, out, bool(changes.get("quick")))


def _place_in_checkout(notebook: Notebook, changes: Parameters, stand_ins: list[str]) -> str:
    """Only a full run with the default parameters and the real data replaces committed results."""
    if variant := [f"{name}-{value}" for name, value in sorted(changes.items()) if name != "quick"]:
        name = "-".join(variant)
        if not re.fullmatch(r"[\w.-]{1,60}", name):
            name = re.sub(r"\W+", "-", name)[:50] + "-" + content_key(name)[:8]
        return f"variants/{name}"
    if changes:
        return "quick"
    if stand_ins:
        return f"variants/{stand_ins[0]}"
    edited_meanwhile = notebook.path.read_text("utf-8") != notebook.source
    return "variants/before-edit" if edited_meanwhile else ""


def _names(path: Path) -> list[str]:
    return [path.stem, *path.stem.split("-", 1)] if path.stem[0].isdigit() else [path.stem]
