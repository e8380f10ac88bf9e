"""Sentences and tables as a notebook shows them, and parameters as papermill passes them."""

import pandas as pd

from stratlib.report.export import Digits, to_html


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

    Examples
    --------
    >>> say(f"The cascade is right on **{0.912:.1%}** of the questions.")  # doctest: +SKIP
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

    Examples
    --------
    >>> show(pd.DataFrame({"Saved": [0.5]}), "Work saved.", {"Saved": "{:.0%}"})  # doctest: +SKIP
    """
    from IPython.display import display

    if caption:
        say(caption)
    display({"text/html": to_html(table, digits), "text/plain": table.to_string()}, raw=True)
