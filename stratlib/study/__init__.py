"""A study of labelled texts: which model to use, how good it is, and how sure that is.

`procedure` runs it. `data` checks and splits the rows, `kinds` says what is read from each kind
of example, `levels` builds the models, `advice` judges them, and `result` reports and saves.
"""

from stratlib.study.procedure import run_study, study_files
from stratlib.study.result import Study

__all__ = ["Study", "run_study", "study_files"]
