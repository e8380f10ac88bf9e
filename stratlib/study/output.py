"""A study's folder: the model, the report, and the figures and tables."""

import shlex
from base64 import b64encode
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import pandas as pd
from filelock import FileLock
from jinja2 import Environment, StrictUndefined

from stratlib._support.files import cache_folder
from stratlib.report.run import Run, results_folder
from stratlib.storage import save
from stratlib.study.figures import choices, plot_choice, plot_scores
from stratlib.study.result import SAVED, TRIAL, Study

MODEL, REPORT = "model.stratlib", "report.html"
_CLASSES_SHOWN = 20


def save_study(study: Study, folder: Path, extras: Mapping[str, str] | None = None) -> Path:
    """Write everything aside, and move it into place only once all of it exists.

    `extras` are further files, by their paths within the folder.
    """
    folder = results_folder(folder, study.settings["quick"])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".draft-") as draft:
        stage = Path(draft)
        save(study.model, stage / MODEL)
        _write_figures(study, stage)
        texts = {REPORT: page(study, stage / "figures", predict_command(study, folder))}
        texts |= {"recommendation.txt": f"{study.summary()}\n", **(extras or {})}
        for name, text in texts.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text, "utf-8", errors="replace")
        cache_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / "results.lock"):
            _move_in(stage, folder)
    return folder


def predict_command(study: Study, folder: Path) -> str:
    """The command that applies the model to a file like the one that was studied."""
    options = study.settings.get("reading", [])
    words = ["stratlib", "predict", str(folder / MODEL), "NEW_FILE", *options]
    return shlex.join([*words, "--out", "predictions.csv"])


def page(study: Study, figures: Path, command: str) -> str:
    """The report. It fetches nothing and runs no script, so it can be mailed with private data."""
    template = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    images = {path.stem: b64encode(path.read_bytes()).decode() for path in figures.glob("*.png")}
    return environment.from_string(template).render(
        study=study,
        title=study.settings.get("file", "your examples"),
        trial=TRIAL if study.settings["quick"] else "",
        command=command,
        images=images,
        scores=_cells(study.score_table()),
        levels=_cells(study.level_table()),
        classes=_cells(study.class_table()[:_CLASSES_SHOWN]),
        mistakes=_cells(study.mistakes()),
    )


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    """Text to show, with the index as the first column and nothing where a value is missing."""
    cells = table.copy()
    for name in table.columns[table.columns.str.endswith("(%)")]:
        cells[name] = [f"{value:.1f}" if pd.notna(value) else "" for value in table[name]]
    for name in table.columns[table.columns.str.endswith(("rows", "Answered"))]:
        cells[name] = [value if isinstance(value, str) else f"{value:,}" for value in table[name]]
    return cells.reset_index().astype(str)


def _write_figures(study: Study, stage: Path) -> None:
    with matplotlib.rc_context():  # a Run sets the style, which must not outlast this call
        run = Run("13-own-data", stage, **study.settings)
        run.save_figure(plot_scores(study), "own-data-curve", study.scores)
        if len(study.model.level_names_) > 1:
            run.save_figure(plot_choice(study), "own-data-choice", choices(study))
    run.table(study.score_table(), "own-data-scores")
    run.table(study.level_table(), "own-data-levels", 1)
    run.table(study.class_table(), "own-data-classes", 1)
    run.table(study.mistakes(), "own-data-hardest", 1)
    answers = study.answers.rename(columns={SAVED: "prediction"})
    rows = pd.concat([study.test[["label", "level", "confidence"]], answers], axis=1)
    run.predictions(rows.rename_axis("place"))


def _move_in(stage: Path, folder: Path) -> None:
    """Whatever would be replaced goes to the first free `earlier-N`, with the rest of its study."""
    names = [path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
    earlier = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    old_figures = [path.relative_to(folder) for path in folder.glob("figures/own-data-*")]
    for name in {*names, *old_figures}:
        if (folder / name).exists():
            _move(folder / name, earlier / name)
    for name in names:
        _move(stage / name, folder / name)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
