"""Which of a file's columns hold the text, the label and the trees."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from stratlib._support.source import Record
from stratlib.tree import Tree

PAIR = ("text_a", "text_b")
NUMBERED = re.compile(r"column\d+")
_TREE = re.compile(r"(tree|grct|lct|loct)(_[ab])?")
_IDENTIFIER = re.compile(r"(.*[\W_]|tweet|doc|text|gu|uu|[qsu])?id|idx|index|no\.?|#|unnamed: \d+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def column_name(name: str) -> str:
    """The form in which names are compared: `Text ` is `text`."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Request:
    """What the user has said about a file. `texts` is empty if they named no column."""

    texts: tuple[str, ...]
    label: str | Literal[False] | None
    sheet: str | None
    keeps_types: bool = False  # of JSON's numbers and booleans, which otherwise become strings

    def names_text(self, cells: Iterable[str]) -> bool:
        return not set(map(column_name, cells)).isdisjoint(self.texts or ("text", *PAIR))

    def header_rank(self, cells: Sequence[str]) -> int:
        """How many of the two a row names: the text's column, and the label's or a tree's."""
        if self.texts and not self.names_text(cells):
            return 0
        names = set(map(column_name, cells))
        names_other = (self.label or "label") in names or any(map(_TREE.fullmatch, names))
        return self.names_text(cells) + names_other


def make_request(
    text: str | Sequence[str] | None, label: str | Literal[False] | None, sheet: str | None
) -> Request:
    """The options of `read_examples`, checked. An empty name is no name."""
    texts = text if isinstance(text, list | tuple) else [text]
    names = texts if label is False else [*texts, label]
    if not all(isinstance(name, str | None) for name in names):
        raise TypeError("`text` and `label` are names; with no header, use column1, column2, ...")
    if len(texts) > 2:
        raise ValueError(f"`text` names one column, or two for pairs; got {list(texts)}")
    if isinstance(label, str):
        label = column_name(label) or None
    return Request(tuple(column_name(str(name)) for name in texts if name), label, sheet)


@dataclass(frozen=True)
class Roles:
    """The columns that examples are made from."""

    texts: dict[str, str]  # by our name for each, the file's
    label: str | None
    trees: list[str]  # those that hold brackets
    spent: list[str]  # those that an example leaves out, as it has them under our names
    labels_may_be_missing: bool

    def example(self, record: Record) -> Record:
        """The record with its text and label first, as clean strings, and its trees parsed."""
        record = record | {name: parse_tree(name, _string(record, name)) for name in self.trees}
        example: Record = {ours: _text(record, theirs) for ours, theirs in self.texts.items()}
        if self.label:
            example["label"] = self._label(record, self.label)
        for name, value in record.items():
            if name not in self.spent:
                example[name] = value
        return example

    def _label(self, record: Record, name: str) -> str | tuple[str, ...] | None:
        value = record.get(name)
        if isinstance(value, tuple | list):
            return tuple(_clean(_string({name: one}, name)) for one in value)
        if value is None and self.labels_may_be_missing and name in record:
            return None
        if label := _clean(_string(record, name)):
            return label
        raise ValueError(f"the label is empty in the column {name!r}")


def find_roles(request: Request, top: Sequence[Record], is_table: bool) -> Roles:
    """Settle the roles from the first records."""
    names = list(top[0])
    trees = [name for name in names if is_table and _holds_trees(name, top)]
    trees = [name for name in trees if name not in (*request.texts, request.label)]
    label = request.label or ("label" if "label" in names else None)

    texts = request.texts or _find_texts(names, trees, label)
    for name in filter(None, [*texts, label]):
        if name not in names:
            raise ValueError(no_such_column(name, names, "text" if name in texts else "label"))

    ours = PAIR if len(texts) == 2 else ("text",)
    plain_texts = [n for n in texts if n not in trees and not isinstance(top[0][n], Tree)]
    spent = [*ours, *plain_texts, "label", label or "label"]
    if is_table and not label and len(texts) == 1 and not NUMBERED.fullmatch(texts[0]):
        other = _other_column(names, texts[0])  # it is only a guess, so it keeps its name too
        if other and other not in trees and all(_may_be_label(row.get(other)) for row in top):
            label = other
    return Roles(
        texts=dict(zip(ours, texts, strict=True)),
        label=None if request.label is False else label,
        trees=trees,
        spent=spent,
        labels_may_be_missing=not is_table and label == "label",
    )


def _find_texts(names: list[str], trees: list[str], label: str | None) -> tuple[str, ...]:
    """The column of texts, or the two of a pair. Trees stand in for texts that are not there."""
    if "text" in names:
        return ("text",)
    if set(PAIR) <= set(names):
        return PAIR
    for name in trees:
        if name.endswith("_a") and f"{name[:-1]}b" in trees:
            return name, f"{name[:-1]}b"
    return (trees[0] if trees else _other_column(names, label) or "text",)


def _may_be_label(cell: object) -> bool:
    return isinstance(cell, str | int | float) and bool(str(cell).strip())


def _holds_trees(name: str, top: Sequence[Record]) -> bool:
    cells = [record[name].strip() for record in top if isinstance(record.get(name), str)]
    return bool(_TREE.fullmatch(name)) and any(cell.startswith("(") for cell in cells)


def _other_column(names: list[str], known: str | None) -> str | None:
    """Of exactly two columns, the one that is not `known`, unless it numbers the rows."""
    if len(names) != 2 or known not in names:
        return None
    other = names[1 - names.index(known)]
    return None if _IDENTIFIER.fullmatch(other) else other


def no_such_column(name: str, names: Iterable[str], option: str = "") -> str:
    advice = f". Name the right one with the `{option}` option" if option else ""
    return f"no column is named {name!r} in {str(list(names))[:300]}{advice}"


def _string(record: Record, name: str) -> str:
    if name not in record:
        raise ValueError(no_such_column(name, record))
    value = record[name]
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        raise ValueError(f"the cell in the column {name!r} is missing")
    if isinstance(value, int | float | Decimal):
        return str(value).lower()  # true and false, as JSON spells them
    raise ValueError(f"the cell in the column {name!r} is a {type(value).__name__}, not a string")


def _text(record: Record, name: str) -> str:
    if isinstance(record.get(name), Tree):
        return words_of(record[name])
    if "e1_start" in record:  # the mentions' offsets count the characters as they are written
        return _SURROGATE.sub("\ufffd", _string(record, name))
    return _clean(_string(record, name))


def _clean(text: str) -> str:
    if not text.isascii():
        # JSON can hold half of an emoji, which no file or parser takes.
        text = _SURROGATE.sub("\ufffd", unicodedata.normalize("NFC", text)).replace("\xa0", " ")
    return text.strip()


def parse_tree(name: str, field: str) -> Tree:
    """An empty field is a tree of one node, with no label."""
    try:
        return Tree.parse(field.strip() or "()")
    except ValueError as error:
        raise ValueError(f"{error} of {name!r}") from None


def words_of(tree: Tree) -> str:
    """A text for an example that is only a tree: its lemmas if it marks them, else its leaves."""
    lexemes = [label.removeprefix("LEX##") for label in tree.labels if "::" in label]
    if lexemes:
        return _clean(" ".join(lexeme.rpartition("::")[0] for lexeme in lexemes))
    nodes = zip(tree.labels[1:], tree.arities[1:], tree.labels, strict=False)
    leaves = [label for label, arity, before in nodes if not arity and before != "-NONE-"]
    return _clean(" ".join(leaves) if tree.size > 1 else tree.label)
