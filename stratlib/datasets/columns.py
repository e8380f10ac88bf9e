"""Which of a file's columns hold the text, the label and the trees."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from stratlib.datasets.source import Record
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

    def header_rank(self, cells: Iterable[str]) -> int:
        """2 for a row that names the text's column, 1 for the label's or a tree's, else 0."""
        names = set(map(column_name, cells))
        if names.intersection(self.texts or ("text", *PAIR)):
            return 2
        if self.texts:
            return 0
        return int((self.label or "label") in names or any(map(_TREE.fullmatch, names)))


@dataclass(frozen=True)
class Roles:
    """The columns that examples are made from."""

    texts: dict[str, str]  # by our name for each, the file's
    label: str | None
    trees: list[str]  # those that hold brackets
    label_is_inferred: bool = False

    def example(self, record: Record) -> Record:
        """The record with its text and label first, as clean strings."""
        rest = dict(record)
        for name in self.trees:
            rest[name] = parse_tree(name, _string(record, name))
        example: Record = {}
        for ours, theirs in self.texts.items():
            is_tree = isinstance(rest.get(theirs), Tree)
            example[ours] = words_of(rest[theirs]) if is_tree else _clean(_string(record, theirs))
            if not is_tree:
                rest.pop(theirs, None)
        if self.label:
            example["label"] = self._label(record, self.label)
            if not self.label_is_inferred:
                rest.pop(self.label, None)
        return example | {name: rest[name] for name in rest if name not in (*example, "label")}

    def _label(self, record: Record, name: str) -> str | tuple[str, ...] | None:
        if isinstance(record.get(name), tuple):
            return tuple(map(_clean, record[name]))
        if record.get(name) is UNLABELLED:
            return None
        if label := _clean(_string(record, name)):
            return label
        raise ValueError(f"the label is empty in the column {name!r}")


UNLABELLED = object()  # a label that the file leaves out on purpose


def find_roles(request: Request, top: Sequence[Record], is_table: bool) -> Roles:
    """Settle the roles from the first records."""
    names = list(top[0])
    trees = [name for name in names if is_table and _holds_trees(name, top)]
    trees = [name for name in trees if name not in (*request.texts, request.label)]
    label = request.label or ("label" if "label" in names else None)

    texts = request.texts or ("text",)
    if not request.texts and "text" not in names:
        if set(PAIR) <= set(names):
            texts = PAIR
        elif sides := [name for name in trees if name.endswith("_a") and f"{name[:-1]}b" in trees]:
            texts = (sides[0], f"{sides[0][:-1]}b")
        elif trees:
            texts = (trees[0],)
        elif other := _other_column(names, label):
            texts = (other,)

    for name in filter(None, [*texts, label]):
        if name not in names:
            raise ValueError(no_such_column(name, names))

    inferred = None
    if is_table and label is None and len(texts) == 1:
        inferred = _other_column(names, texts[0])
        inferred = None if inferred in trees or NUMBERED.fullmatch(texts[0]) else inferred
    return Roles(
        texts=dict(zip(PAIR if len(texts) == 2 else ["text"], texts, strict=True)),
        label=None if request.label is False else label or inferred,
        trees=trees,
        label_is_inferred=inferred is not None,
    )


def _holds_trees(name: str, top: Sequence[Record]) -> bool:
    cells = [record[name].strip() for record in top if isinstance(record.get(name), str)]
    return bool(_TREE.fullmatch(name)) and any(cell.startswith("(") for cell in cells)


def _other_column(names: list[str], known: str | None) -> str | None:
    """Of exactly two columns, the one that is not `known`, unless it numbers the rows."""
    if len(names) != 2 or known not in names:
        return None
    other = names[1 - names.index(known)]
    return None if _IDENTIFIER.fullmatch(other) else other


def no_such_column(name: str, names: Iterable[str]) -> str:
    return (
        f"no column is named {name!r} in {str(list(names))[:300]}. "
        "Name the columns with the `text` and `label` options"
    )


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


def _clean(text: str) -> str:
    if not text.isascii():
        # JSON can hold half of an emoji, which no file or parser takes.
        text = _SURROGATE.sub("\ufffd", unicodedata.normalize("NFC", text)).replace("\xa0", " ")
    return text.strip()


def parse_tree(name: str, field: str) -> Tree:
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
