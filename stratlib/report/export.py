"""Text that stays text in a spreadsheet, in LaTeX, in a page and in a plot."""

import html
import re
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from stratlib._support.files import content_key

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

# The most decimals of any column; or, by column, a number of decimals or a format like "{:.0%}".
type Digits = int | Mapping[Hashable, int | str]

_FORMULA = re.compile(r"(?! *[+-][\d.,][\d., \xa0\u202f]*([eE][+-]?\d+ *)?(% *)?\Z)\s*[=+\-@]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]+")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, * and [ would be read as arguments of the line break before.
    | {character: "{" + character + "}" for character in "*[]"}
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "→": r"$\to$", "≤": r"$\le$", "≥": r"$\ge$"}
    | {"λ": r"$\lambda$", "μ": r"$\mu$", "µ": r"$\mu$", "γ": r"$\gamma$", "Δ": r"$\Delta$"}
    | {"σ": r"$\sigma$", "α": r"$\alpha$", "ρ": r"$\rho$", "∞": r"$\infty$", "≈": r"$\approx$"}
)


def plot_text(text: object, width: int = 40) -> str:
    """A label that matplotlib prints as it is, on one line of at most `width` characters.

    Examples
    --------
    >>> plot_text("What is the capital of Peru?", width=12)
    'What is the…'
    """
    line = _CONTROL.sub(" ", str(text))
    if len(line) > width:
        line = line[: width - 1] + "…"
    # A legend drops labels that start with an underscore.
    return (" " if line.startswith("_") else "") + line.replace("$", r"\$")


def markdown_text(text: object) -> str:
    """Text that Markdown prints as it is, on one line: no emphasis, link, formula or HTML.

    Examples
    --------
    >>> markdown_text("*a*")
    '&#42;a&#42;'
    """
    line = _CONTROL.sub(" ", str(text))
    line = re.sub(r"[\\`*_\[\]<>&#|~$]", lambda found: f"&#{ord(found[0])};", line)
    # MathJax reads the finished page, where it pairs dollars unless an element parts them.
    return line.replace("&#36;", "<span>&#36;</span>")


def plain_text(markdown: str) -> str:
    """A caption on one line, without its marks of emphasis and code."""
    return html.unescape(" ".join(re.sub(r"[*`]|</?span>", "", markdown).split()))


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which an apostrophe precedes any text that a spreadsheet would run as a formula."""
    table = _with_index(table)
    if table.columns.nlevels > 1:  # a CSV has one row of headings
        table = table.set_axis([" ".join(map(str, parts)).strip() for parts in table], axis=1)
    table = table.rename(columns=_not_a_formula)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].astype(object).map(_not_a_formula))
    return table.to_csv(index=False, header=header, float_format=_number, lineterminator="\n")


def to_latex(table: pd.DataFrame, digits: Digits = 3, note: str | None = None) -> str:
    """A booktabs `tabular`, with `note` as its last line."""
    alignment = "".join("r" if right else "l" for right in _right_aligned(table))
    latex = _styled(table, digits, _latex).to_latex(
        column_format=alignment, hrules=True, multicol_align="c"
    )
    if not note:
        return latex
    foot = rf"\multicolumn{{{len(alignment)}}}{{l}}{{{_latex(note)}}} \\"
    return latex.replace("\\end{tabular}", foot + "\n\\end{tabular}")


def to_html(table: pd.DataFrame, digits: Digits = 3) -> str:
    """A table with text to the left and numbers to the right, which MathJax leaves alone."""
    sides = ["right" if right else "left" for right in _right_aligned(table)]
    # pandas would draw the table's id at random, and no two runs would be alike.
    styled = _styled(table, digits, html.escape).set_uuid(content_key(sides))
    page = styled.to_html(table_attributes='class="dataframe tex2jax_ignore mathjax_ignore"')

    # Each cell bears its own style: Jupyter drops the style sheets of a notebook that it has
    # not run.
    def aligned(cell: re.Match) -> str:
        side = "center" if "colspan" in cell[0] else sides[int(cell[1])]
        return f'{cell[0].rstrip()} style="text-align: {side}"'

    return re.sub(r'<t[dh] [^>]*class="[^">]* col(\d+)"[^>]*', aligned, page)


def _styled(table: pd.DataFrame, digits: Digits, escape: Callable[[str], str]) -> "Styler":
    """The table as escaped text. An outer label of the index is printed once for its rows."""
    from pandas.io.formats.style import Styler

    whole = _with_index(table, unnamed="")
    cells = pd.DataFrame(
        {place: _cells(column, digits) for place, (_, column) in enumerate(whole.items())}
    )
    for depth in range(table.index.nlevels - 1):
        outer = whole.iloc[:, : depth + 1].reset_index(drop=True)
        cells.loc[(outer == outer.shift()).all(axis=1), depth] = ""
    styled = Styler(cells.set_axis(whole.columns, axis=1), cell_ids=False).hide(axis="index")
    return styled.format(escape).format_index(lambda name: escape(str(name)), axis="columns")


def _right_aligned(table: pd.DataFrame) -> list[bool]:
    """Columns of numbers, and of text that starts with one, such as "91.2 ± 0.4"."""
    return [
        column.dtype.kind in "iuf"
        or all(re.match(r"[-+−<]? ?\.?\d|$", str(cell)) for cell in column.dropna())
        for _, column in _with_index(table).items()
    ]


def _with_index(table: pd.DataFrame, unnamed: str | None = None) -> pd.DataFrame:
    """The index as columns, unless it only numbers the rows."""
    if table.index.names == [None] and table.index.dtype.kind in "iu":
        return table
    # Under headings of several rows, the index's name belongs in the last.
    named = table.rename_axis([unnamed if name is None else name for name in table.index.names])
    return named.reset_index(allow_duplicates=True, col_level=-1)


def _number(value: float) -> str:
    """Six significant digits, which hides rounding noise; a large count keeps all of its own."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _not_a_formula(value: object) -> object:
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def _latex(value: object) -> str:
    return _CONTROL.sub(" ", str(value)).translate(_LATEX)


def _cells(column: pd.Series, digits: Digits) -> list[str]:
    form = _format(column, digits)
    cells = [
        form.format(value) if present else ""
        for value, present in zip(column, column.notna(), strict=True)
    ]
    is_number = column.dtype.kind in "iuf"
    return [cell.replace("-", "−") for cell in cells] if is_number else cells


def _format(column: pd.Series, digits: Digits) -> str:
    if not isinstance(digits, int):
        last_heading = column.name[-1] if isinstance(column.name, tuple) else column.name
        chosen = digits.get(column.name, digits.get(last_heading))
        if chosen is not None:
            return chosen if isinstance(chosen, str) else f"{{:z,.{chosen}f}}"
        digits = 3
    if column.dtype.kind != "f":
        return "{}"
    rounded = column.round(digits)
    needed = next((d for d in range(digits) if rounded.round(d).equals(rounded)), digits)
    return f"{{:z.{needed}f}}"
