"""Which of a file's columns hold the text, the label and the trees, and their cells made clean."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from stratlib._support.source import Source
from stratlib.tree import Tree

PAIR = ("text_a", "text_b")
HEADER_WITHIN = 20  # rows
UNNAMED = " column"  # and its position. No name from a file starts with a space
_TREE = re.compile(r"(tree|grct|lct|loct)(_[ab])?")
_IDENTIFIER = re.compile(r"(.*[\W_]|tweet|doc|text|gu|uu|[qsu])?id|idx|index|no\.?|#|unnamed: \d+")
_SURROGATE = re.compile("[\ud800-\udfff]")

# An example as a reader yields it: a value for each column. The label pd.NA is "none, on purpose".
type Record = dict[str, Any]
type Records = Iterator[Record]


def column_name(name: str) -> str:
    """The form in which names are compared: `Text ` is `text`."""
    return name.strip().casefold()


class Request:
    """What the user has said about a file. An empty name is no name."""

    keeps_types = False  # of JSON's numbers and booleans, which otherwise become strings

    def __init__(self, text: Any, label: object, sheet: str | None, rows: int) -> None:
        texts: Any = text if isinstance(text, list | tuple) else [text]
        self.wants_labels, self.sheet, self.rows = label is not False, sheet, rows
        label = "" if label is None or label is False else label
        if not (isinstance(label, str | Path) and all(isinstance(n, str | None) for n in texts)):
            raise TypeError("`text` and `label` are names; with no header, column1, column2, ...")
        if len(texts) > 2:
            raise ValueError(f"`text` names one column, or two for pairs; got {list(texts)}")
        self.texts = tuple(column_name(name) for name in texts if name)
        self.label, self.label_file = column_name(str(label)), Path(os.path.expanduser(label))

    def names_text(self, cells: Iterable[str]) -> bool:
        return not set(map(column_name, cells)).isdisjoint(self.texts or ("text", *PAIR))

    def header_rank(self, cells: Iterable[str]) -> int:
        """How many of the two a row names: the text's column, and the label's or a tree's."""
        names = set(map(column_name, cells))
        names_text = self.names_text(names)
        names_other = (self.label or "label") in names or any(map(_TREE.fullmatch, names))
        return names_text + names_other if names_text or not self.texts else 0


@dataclass(frozen=True)
class Roles:
    """The columns that examples are made from."""

    taken: dict[str, str]  # by our name for each, the file's
    trees: list[str]  # those that hold brackets
    spent: list[str]  # those that an example leaves out, as it has them under our names
    is_judged: bool  # whether Prodigy's `answer` says which labels are right

    def examples(self, cells: pd.DataFrame, source: Source) -> pd.DataFrame:
        """The rows with their texts and labels first, as clean strings, and their trees parsed."""
        if self.is_judged and "answer" in cells:
            is_wrong = cells.answer.isin(["reject", "ignore"])
            source.dropped.update(f"answer_{answer}" for answer in cells.answer[is_wrong])
            cells = cells[~is_wrong]
        if absent := {*self.trees, *self.taken.values()}.difference(cells):
            cells = cells.assign(**dict.fromkeys(absent))
        if self.trees:
            cells = cells.assign(**{name: _each(_tree, cells[name], source) for name in self.trees})
        columns = {}
        for ours, name in self.taken.items():
            if ours == "label":
                columns[ours] = _labels(cells[name], source)
            elif "e1_start" in cells:  # offsets count the characters as written
                columns[ours] = _each(_string, cells[name], source)
            else:
                columns[ours] = _texts(cells[name], source)
        for name in cells.columns.tolist():
            if name not in self.spent and not name.startswith(UNNAMED):
                column = cells[name]
                columns[name] = column.tolist() if column.dtype == object else column.array
        return pd.DataFrame(columns, cells.index, copy=False)


def _each(convert: Callable[[Any, str], object], column: pd.Series, source: Source) -> list:
    name, placed = str(column.name), zip(column.index.tolist(), column.tolist(), strict=True)
    return [convert(cell, name) for source.line, cell in placed]


def _texts(column: pd.Series, source: Source) -> Any:
    """Each cell's `_text`. Where pandas holds them as strings, only the odd ones go one by one."""
    if not isinstance(column.dtype, pd.StringDtype):
        return _each(_text, column, source)
    texts, odd = column.str.replace("\xa0", " ").str.strip().array, column.array.isna()
    if not source.is_composed:
        odd = odd | ~column.str.isascii().to_numpy(bool)
    if odd.any():
        texts[odd] = _each(_text, column[odd], source)
    return texts


def _labels(column: pd.Series, source: Source) -> Any:
    """Each cell's `_label`. Strings repeat, so each is looked at once."""
    if column.dtype == object:
        return _each(_label, column, source)
    written = column.drop_duplicates()
    labels = _each(_label, written, source)
    if labels != written.tolist():
        column = column.map(dict(zip(written, labels, strict=True)))
    return column.array


def find_roles(request: Request, top: pd.DataFrame, is_table: bool) -> Roles:
    """Settle the roles from the first rows, by the columns' names."""
    names = [name for name in top.columns.tolist() if not name.startswith(UNNAMED)]
    free = [name for name in names if name not in (*request.texts, request.label)]
    trees = [name for name in free if is_table and _TREE.fullmatch(name)]
    trees = [name for name in trees if any(str(cell).lstrip()[:1] == "(" for cell in top[name])]
    label = request.label or next((name for name in ("label", "labels") if name in names), "")
    texts = request.texts or _find_texts(names, trees, label)
    for name in filter(None, [*texts, label]):
        if name not in names:
            raise ValueError(no_such_column(name, names, "text" if name in texts else "label"))

    taken = dict(zip(PAIR if len(texts) == 2 else ["text"], texts, strict=True))
    plain = [n for n in texts if n not in trees and not isinstance(top[n].iloc[0], Tree)]
    spent = [*taken, *plain, "label", label if request.wants_labels else ""]
    if is_table and not label and len(texts) == 1:
        other = _other_column(names, texts[0])  # it keeps its own name too
        if other and other not in trees and all(map(_may_be_label, top[other])):
            label = "" if re.fullmatch(r"column\d", other) else other
    if label and request.wants_labels:
        taken["label"] = label
    is_judged = "label" in taken and "answer" in names and "answer" not in taken.values()
    is_judged = is_judged and top.answer.isin(["accept", "reject", "ignore"]).all()
    return Roles(taken, trees, spent, is_judged)


def _find_texts(names: list[str], trees: list[str], label: str) -> tuple[str, ...]:
    """The column of texts, or the two of a pair. Trees stand in for texts that are not there."""
    pairs = [(name, f"{name[:-1]}b") for name in trees if name.endswith("_a")]
    for texts in [("text",), PAIR, *pairs, *zip(trees)]:
        if set(texts) <= set(names):
            return texts
    return (_other_column(names, label) or "text",)


def _may_be_label(cell: object) -> bool:
    return isinstance(cell, str | int | float) and cell == cell and bool(str(cell).strip())


def _other_column(names: list[str], known: str) -> str | None:
    """Of exactly two columns, the one that is not `known`, unless it numbers the rows."""
    others = [name for name in names if name != known and not _IDENTIFIER.fullmatch(name)]
    return others[0] if len(names) == 2 and known in names and others else None


def no_such_column(name: str, names: Iterable[str], option: str) -> str:
    sought = "column or file" if option == "label" and "." in name else "column"
    return (
        f"no {sought} is named {name!r} in {str(list(names))[:300]}. "
        f"Name the right one with the `{option}` option"
    )


def _string(cell: object, name: str) -> str:
    if isinstance(cell, str):  # JSON can hold half of an emoji, which no file or parser takes
        return cell if cell.isascii() else _SURROGATE.sub("\ufffd", cell)
    if cell is None or cell is pd.NA or (isinstance(cell, float) and cell != cell):
        raise ValueError(f"the cell in the column {name!r} is missing")
    if isinstance(cell, int | float | Decimal):
        return str(cell).lower()  # true and false, as JSON spells them
    raise ValueError(f"the cell in the column {name!r} is a {type(cell).__name__}, not a string")


def _text(cell: object, name: str) -> str:
    if isinstance(cell, str) and cell.isascii():
        return cell.strip()
    text = words_of(cell) if isinstance(cell, Tree) else _string(cell, name)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def _label(cell: object, name: str) -> str | tuple[str, ...] | None:
    if isinstance(cell, (tuple, list)):
        return tuple(_unsigned(_text(one, name)) for one in cell)
    if (label := None if cell is pd.NA else _unsigned(_text(cell, name))) == "":
        raise ValueError(f"the label is empty in the column {name!r}")
    return label


def _unsigned(label: str) -> str:
    """As a string, -1 sorts after +1, and would be taken for the positive class."""
    return label[1:] if label.startswith("+1") and re.fullmatch(r"\+1(\.0*)?", label) else label


def _tree(cell: object, name: str) -> Tree:
    return parse_tree(_string(cell, name), name)


def parse_tree(field: str, name: str = "") -> Tree:
    """An empty field is a tree of one node, with no label."""
    try:
        return Tree.parse(field.strip() or "()")
    except ValueError as error:
        raise ValueError(f"{error} of {name!r}" if name else str(error)) from None


def words_of(tree: Tree) -> str:
    """A text for an example that is only a tree: its lemmas if it marks them, else its leaves."""
    lexemes = [label.removeprefix("LEX##") for label in tree.labels if "::" in label]
    if lexemes:
        return _text(" ".join(lexeme.rpartition("::")[0] for lexeme in lexemes), "")
    nodes = zip(tree.labels[1:], tree.arities[1:], tree.labels, strict=False)
    leaves = [label for label, arity, before in nodes if not arity and before != "-NONE-"]
    return _text(" ".join(leaves) if tree.size > 1 else tree.label, "")
