"""A study of labelled texts: which model to use, how good it is, and how sure that is."""

from stratlib.study.files import study_files
from stratlib.study.result import Study
from stratlib.study.run import run_study

__all__ = ["Study", "run_study", "study_files"]
