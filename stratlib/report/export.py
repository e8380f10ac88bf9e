"""Text that stays text in a spreadsheet, in LaTeX and in a plot."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"(?![+-]\d+\.?\d*\Z)\s*[=+\-@]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]+")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, * and [ would be read as arguments of the line break before.
    | {character: "{" + character + "}" for character in "*[]"}
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "→": r"$\to$", "≤": r"$\le$", "≥": r"$\ge$"}
    | {"λ": r"$\lambda$", "μ": r"$\mu$", "µ": r"$\mu$", "γ": r"$\gamma$", "Δ": r"$\Delta$"}
)


def plot_text(text: Any, width: int = 40) -> str:
    """A label that matplotlib prints as it is, on one line of at most `width` characters."""
    line = _CONTROL.sub(" ", str(text))
    if len(line) > width:
        line = line[: width - 1] + "…"
    # A legend drops labels that start with an underscore.
    return (" " if line.startswith("_") else "") + line.replace("$", r"\$")


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which an apostrophe precedes any text that a spreadsheet would run as a formula."""
    table = _flat(table).rename(columns=_not_a_formula)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].astype(object).map(_not_a_formula))
    return table.to_csv(index=False, header=header, float_format=_number, lineterminator="\n")


def to_latex(table: pd.DataFrame, digits: int = 3, note: str | None = None) -> str:
    """A booktabs `tabular`. A column shows as many decimals as it needs, at most `digits`."""
    table = _flat(table)
    columns = [_cells(column, digits) for _, column in table.items()]
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    rows = [[_latex(name) for name in table.columns], *zip(*columns, strict=True)]
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    foot = [rf"\multicolumn{{{len(columns)}}}{{l}}{{{_latex(note)}}} \\"] if note else []
    lines = [r"\toprule", head, r"\midrule", *body, r"\bottomrule", *foot]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, "\\end{tabular}\n"])


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """One header row, and the index as columns unless it only numbers the rows."""
    numbered = table.index.names == [None] and table.index.dtype.kind in "iu"
    table = table if numbered else table.reset_index(allow_duplicates=True)
    if table.columns.nlevels > 1:
        names = [" ".join(map(str, parts)).strip() for parts in table.columns]
        table = table.set_axis(names, axis=1)
    return table


def _number(value: float) -> str:
    """Six significant digits, which hides rounding noise; a large count keeps all of its own."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _not_a_formula(value: Any) -> Any:
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def _latex(value: Any) -> str:
    return _CONTROL.sub(" ", str(value)).translate(_LATEX)


def _cells(column: pd.Series, digits: int) -> list[str]:
    if column.dtype.kind == "f":
        rounded = column.round(digits)
        digits = next((d for d in range(digits) if rounded.round(d).equals(rounded)), digits)
    return [
        ""
        if missing
        else f"{value:z.{digits}f}".replace("-", "$-$")
        if isinstance(value, float)
        else _latex(value)
        for value, missing in zip(column, column.isna(), strict=True)
    ]
