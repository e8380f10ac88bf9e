"""What a notebook shows, and what its run leaves behind: figures, tables and their record."""

import gzip
import json
import platform
import sys
from contextlib import suppress
from importlib import metadata
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stratlib._support.files import atomic
from stratlib.report.export import Digits, plain_text, plot_text, to_csv, to_html, to_latex
from stratlib.report.results import results_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGE = Path(__file__).resolve().parents[1]
# The folder that holds notebooks/ and data/: inside the package in a wheel, else the checkout.
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

_TRIAL = (
    "> **This run is only a trial.** With `quick = True` it uses a small sample, so its numbers "
    "and curves are rough, and may contradict the text. Set `quick = False` for the real results."
)
_UNDATED: dict[str, dict] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_LIBRARIES = (
    *("stratlib", "numpy", "scipy", "scikit-learn", "pandas", "numba", "matplotlib", "gensim"),
    *("spacy", "en_core_web_sm", "stanza", "sentence-transformers"),
)


def data_file(name: str) -> Path:
    """A file of the project's `data` folder, such as `published.csv` or `tuned.json`.

    Examples
    --------
    >>> data_file("published.csv").exists()
    True
    """
    return HOME / "data" / name


def as_flag(value: object) -> bool:
    """A parameter that is on or off, as a bool.

    papermill passes ``-p quick false`` as the string ``"false"``, which Python takes as true.

    Examples
    --------
    >>> as_flag("false"), as_flag(True)
    (False, True)
    """
    word = str(value).lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError(f"expected true or false, got {value!r}")
    return word in ("true", "yes", "1")


def say(markdown: str) -> None:
    """Show Markdown as a cell's output, so that a sentence can hold numbers from the run.

    Pass other people's text through `markdown_text` first.
    """
    from IPython.display import display

    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


def show(table: pd.DataFrame, caption: str = "", digits: Digits = 3) -> None:
    """Show every row of a table under its caption, without writing it to a file.

    Parameters
    ----------
    table : DataFrame
        Long text wraps, and a missing value is blank. An index that is named, or not of
        integers, is shown too.
    caption : str
        Markdown.
    digits : int or dict
        The most decimals of any column. Or, by column, exactly that many decimals or a format
        such as ``"{:.0%}"``.
    """
    from IPython.display import display

    if caption:
        say(caption)
    display({"text/html": to_html(table, digits), "text/plain": table.to_string()}, raw=True)


class Run:
    """Applies the plot style, and writes a notebook's results under `out/figures`.

    Parameters
    ----------
    name : str
        The notebook's name. The run's record is `NAME.run.json`.
    out : str or Path
        The folder for results. A quick run moves to `out/quick` if `out` holds a full one.
    stand_in : str, optional
        Names data used in place of the real data. It is added to the name of every file, and
        printed in every figure and table.
    **settings
        Such as `quick` and `seed`. They go into the record with the libraries' versions.
        In a notebook, `quick` shows a notice that the run is only a trial.
    """

    def __init__(
        self, name: str, out: str | Path, stand_in: str | None = None, **settings: object
    ) -> None:
        import matplotlib.style

        matplotlib.style.use(Path(__file__).with_name("stratlib.mplstyle"))
        quick = as_flag(settings.get("quick") or False)
        self.settings = settings | ({"quick": quick} if "quick" in settings else {})
        self.name, self.stand_in, self.out = name, stand_in, results_folder(Path(out), quick)
        if quick and "ipykernel" in sys.modules:
            say(_TRIAL)
        self._note = stand_in and f"Stand-in data: {stand_in}"
        self._captions: dict[str, str] = {}
        self._versions = {"python": platform.python_version()}
        for library in _LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                self._versions[library] = metadata.version(library)
        self.record()

    def record(self, **settings: object) -> None:
        """Add to the recorded settings."""
        self.settings |= settings
        record = {
            "notebook": self.name,
            "stand_in": self.stand_in,
            "settings": self.settings,
            "captions": self._captions,
            "versions": self._versions,
        }
        text = json.dumps(record, indent=1, default=_plain)
        self._write(self.name, "run.json", f"{text}\n".encode())

    def figure(self, figure: "Figure", name: str, data: pd.DataFrame, caption: str = "") -> None:
        """Show a figure over its caption, and write it as PDF, SVG and PNG beside its data."""
        from IPython.display import Image, display
        from matplotlib import pyplot

        self.save_figure(figure, name, data)
        figure.savefig(image := BytesIO(), format="png", dpi=140)
        pyplot.close(figure)
        display(Image(image.getvalue(), alt=plain_text(caption) or name))
        if caption:
            say(caption)
            self._record_caption(name, caption)

    def save_figure(self, figure: "Figure", name: str, data: pd.DataFrame) -> None:
        """Write a figure as `figure` does, without showing it."""
        if self._note:
            figure.text(1, 0, plot_text(self._note, 80), ha="right", va="top", size="small")
        for extension, undated in _UNDATED.items():
            figure.savefig(image := BytesIO(), format=extension, metadata=undated)
            self._write(name, extension, image.getvalue())
        self._write(name, "csv", to_csv(self._marked(data)).encode())

    def table(
        self, table: pd.DataFrame, name: str, digits: Digits = 3, data: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Write a table as LaTeX and CSV, and return it rounded to `digits` for display.

        The CSV holds `data` if that is given: the plain numbers behind a table laid out to be read.
        """
        self._write(name, "csv", to_csv(self._marked(table if data is None else data)).encode())
        self._write(name, "tex", to_latex(table, digits, self._note).encode())
        return table.round(digits) if isinstance(digits, int) else table

    def show_table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str,
        digits: Digits = 3,
        data: pd.DataFrame | None = None,
    ) -> None:
        """Show a table under its caption, as `show` does, and write it as `table` does."""
        self.table(table, name, digits, data)
        self._record_caption(name, caption)
        show(table, caption, digits)

    def predictions(self, table: pd.DataFrame) -> None:
        """Write the per-example predictions as `NAME-predictions.csv.gz`."""
        packed = gzip.compress(to_csv(self._marked(table)).encode(), mtime=0)
        self._write(f"{self.name}-predictions", "csv.gz", packed)

    def folder(self, name: str) -> Path:
        """Where the files of the result `name` go."""
        return self.out / "figures"

    def _record_caption(self, name: str, caption: str) -> None:
        self._captions[name] = caption
        self.record()

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(stand_in=self.stand_in) if self.stand_in else table

    def _write(self, name: str, extension: str, content: bytes) -> None:
        suffix = f"-{self.stand_in}" if self.stand_in else ""
        with atomic(self.folder(name) / f"{name}{suffix}.{extension}") as draft:
            draft.write_bytes(content)


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
