"""A study of files, with messages that speak of their lines and columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from stratlib.datasets import read_examples
from stratlib.datasets.columns import column_name
from stratlib.study.result import Study
from stratlib.study.run import run_study


def study_files(
    file: str | Path,
    test_file: str | Path | None = None,
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    sheet: str | None = None,
    group: str | None = None,
    **options: Any,
) -> Study:
    """`run_study` on one or two files, as the `study` command does.

    Parameters
    ----------
    file, test_file : str or Path
        The examples and, if wished, a test set.
    text, label, encoding, format, sheet
        How to read both, as in `stratlib.read_examples`.
    group, **options
        As in `run_study`.

    Returns
    -------
    Study

    Examples
    --------
    >>> study_files("reviews.csv", label="stars").save("study")  # doctest: +SKIP
    """
    notes = []

    def read(path: Path) -> pd.DataFrame:
        frame = read_examples(
            path,
            text or None,
            label or None,
            encoding,
            format or None,
            sheet=sheet or None,
            places=True,
        )
        for reason, count in frame.attrs["dropped"].items():
            notes.append(f"Rows left out of {path.name} ({reason}): {count:,}.")
        frame.attrs = {"name": path.name}
        return frame

    examples, test = read(Path(file)), read(Path(test_file)) if test_file else None
    study = run_study(examples, test, group=column_name(group) if group else None, **options)
    study.notes += notes
    reading = [("--text", name) for name in ([text] if isinstance(text, str) else text or [])]
    reading += [("--encoding", encoding)] if encoding != "utf-8" else []
    study.settings["reading"] = [word for option in reading if option[1] for word in option]
    study.settings |= {"file": Path(file).name, "test_file": Path(test_file or "").name}
    return study
