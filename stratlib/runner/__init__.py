"""The work behind the commands: running notebooks through papermill, and streaming predictions."""


class NotebookError(Exception):
    """A notebook could not be run; the message is short and meant for the user."""


class MissingData(NotebookError):
    """A notebook needs a data set or an optional package; the message says how to get it."""
