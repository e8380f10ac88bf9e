"""What serves the project's own notebooks: a module for each subject. None of it is public API."""

from stratlib.experiments.figures import NotebookRun

__all__ = ["NotebookRun"]
