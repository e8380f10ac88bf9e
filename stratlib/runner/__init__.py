"""Running notebooks through papermill, for `stratlib reproduce` and `stratlib study`."""


class NotebookError(Exception):
    """A notebook could not be run; the message is short and meant for the user."""
