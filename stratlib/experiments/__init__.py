"""What serves the project's own notebooks. None of it is public API."""

from pathlib import Path

from stratlib.report import Run

PAPER_RESULTS = ("table1", "table2", "table3", "figure1", "figure2")


class NotebookRun(Run):
    """A `Run` that writes to `figures/NOTEBOOK/`, and the paper's own results to `figures/`."""

    def folder(self, name: str) -> Path:
        figures = super().folder(name)
        return figures if name in PAPER_RESULTS else figures / self.name
