"""A user's examples, from any supported format to a DataFrame."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain, islice
from numbers import Integral
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from stratlib._support.inputs import check_choice, check_number
from stratlib._support.parallel import progress
from stratlib._support.source import Record, Records, Source
from stratlib.datasets import formats, kelp, tables
from stratlib.datasets.columns import Request, find_roles, make_request
from stratlib.datasets.detection import find_format
from stratlib.tree import Tree

_TABLES: dict[str, Callable[[Source, Request], Records]] = {
    "csv": tables.read_delimited,
    "tsv": tables.read_delimited,
    "jsonl": tables.read_jsonl,
    "json": tables.read_json,
    "xlsx": tables.read_xlsx,
    "parquet": tables.read_parquet,
}
_OTHERS: dict[str, Callable[[Source], Records]] = {
    "text": formats.read_text,
    "labelled": formats.read_labelled,
    "fasttext": formats.read_fasttext,
    "trec": formats.read_trec,
    "semeval": formats.read_semeval,
    "relations": formats.read_relations,
    "penn": formats.read_penn,
    "kelp": kelp.read_kelp,
    "svmlight": kelp.read_svmlight,
}
FORMATS = (*_TABLES, *_OTHERS, "conllu", "folder")
_ROLES_WITHIN = 20  # rows


class _Row(NamedTuple):
    line: int
    cells: Record
    example: Record


def read_examples(
    path: str | Path,
    text: str | Sequence[str] | None = None,
    label: str | Literal[False] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    *,
    sheet: str | None = None,
    places: bool = False,
) -> pd.DataFrame:
    """Read a file of examples.

    Parameters
    ----------
    path : str or Path
        A local file, compressed or not, or a folder with a subfolder for each class.
    text : str or pair of str, optional
        The column of texts, in any case. Two names give pairs of texts.
    label : str or False, optional
        The column of labels. False ignores the labels.
    encoding : str, default="utf-8"
        The file's encoding, which is never guessed.
    format : str, optional
        One of `FORMATS`. By default the file's ending decides, or else its first lines.
    sheet : str, optional
        The sheet of a workbook, where several hold examples.
    places : bool, default=False
        Whether the index says where each example is in the file, as in "line 9".

    Returns
    -------
    DataFrame
        The column `text`, or `text_a` and `text_b`; `label` if the file has labels, as strings;
        and whatever else it holds. `attrs["dropped"]` counts the rows left out, by reason.

    Raises
    ------
    ValueError
        For any fault of the file. The message gives its name, the place and the cause.

    Examples
    --------
    >>> from stratlib.datasets import corpus_folder
    >>> read_examples(corpus_folder("qc") / "test.txt").loc[0, ["text", "label"]].tolist()
    ['How far is it from Denver to Aspen ?', 'NUM']
    >>> read_examples("reviews.csv", text="review", label="stars")  # doctest: +SKIP
    """
    source = Source(path, encoding)
    batches = batched(_rows(source, make_request(text, label, sheet), format), 10_000)
    frame = pd.concat([_frame(batch) for batch in progress(batches, "Reading")])
    if source.separator in (",", ";") and "label" in frame:
        with source.naming_errors():
            _check_for_shifted_cells(source, frame)
    frame.index = frame.index.map(source.name_place) if places else pd.RangeIndex(len(frame))
    frame.attrs = {"dropped": dict(source.dropped)}
    if "label" in frame:
        _warn_of_lookalikes(frame.label.explode().dropna().unique())
    return frame


def iter_examples(
    path: str | Path,
    text: str | Sequence[str] | None = None,
    label: str | Literal[False] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    rows: int = 10_000,
    *,
    sheet: str | None = None,
) -> Iterator[pd.DataFrame]:
    """Read a file of examples in pieces, holding one at a time.

    Parameters
    ----------
    path, text, label, encoding, format, sheet
        As for `read_examples`.
    rows : int, default=10_000
        The number of examples in a piece.

    Yields
    ------
    DataFrame
        The next rows of what `read_examples` returns.

    Examples
    --------
    >>> from stratlib.datasets import corpus_folder
    >>> [len(piece) for piece in iter_examples(corpus_folder("qc") / "test.txt", rows=200)]
    [200, 200, 100]
    """
    check_number("rows", rows, kind=Integral)
    source = Source(path, encoding)
    batches = batched(_rows(source, make_request(text, label, sheet), format), rows)
    for number, batch in enumerate(batches):
        frame = _frame(batch).set_axis(pd.RangeIndex(len(batch)) + number * rows)
        frame.attrs["dropped"] = source.dropped  # still counting until the file ends
        yield frame


def iter_with_cells(
    path: str | Path,
    text: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    rows: int = 10_000,
    sheet: str | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Pieces of unlabelled examples, each beside all the file's own cells, under its own header.

    Both are indexed by place. It serves programs that write the file out again with answers.
    """
    source = Source(path, encoding)
    request = replace(make_request(text, False, sheet), keeps_types=True)
    for batch in batched(_rows(source, request, format), rows):
        index = [source.name_place(row.line) for row in batch]
        cells = pd.DataFrame([row.cells for row in batch], index, dtype=object)
        yield _frame(batch).set_axis(index), cells.rename(columns=source.spellings)


def _frame(batch: Sequence[_Row]) -> pd.DataFrame:
    return pd.DataFrame([row.example for row in batch], [row.line for row in batch])


def _rows(source: Source, request: Request, format: str | None) -> Iterator[_Row]:
    check_choice("format", format, (None, *FORMATS))
    with source.naming_errors():
        format = format or find_format(source, request)
        source.line = 0
        placed = ((source.line, record) for record in _records(source, request, format))
        if not (top := list(islice(placed, _ROLES_WITHIN))):
            source.line = 0
            raise ValueError("the file holds no examples")
        source.line = source.header_line or top[0][0]
        roles = find_roles(request, [record for _, record in top], format in _TABLES)
        essentials = _essentials(top[0][1], request, format)
        for source.line, record in chain(top, placed):
            if uneven := essentials ^ _essentials(record, request, format):
                raise ValueError(f"some examples have {min(uneven)!r} and others do not")
            yield _Row(source.line, record, roles.example(record))


def _records(source: Source, request: Request, format: str) -> Records:
    if request.sheet is not None and format != "xlsx":
        raise ValueError("only an .xlsx workbook has sheets: leave out the `sheet` option")
    if format == "conllu":
        return formats.read_conllu(source, request.label or "label")
    if format == "folder":
        return formats.read_folder(source, needs_labels=request.label is not False)
    return _TABLES[format](source, request) if format in _TABLES else _OTHERS[format](source)


def _essentials(record: Record, request: Request, format: str) -> set[str]:
    """Those of a record's columns that may have no gaps: trees, the label, SVM-Light's groups."""
    names = {name for name, value in record.items() if isinstance(value, Tree)}
    if "label" in record and request.label is None:
        names.add("label")
    if "group" in record and format == "svmlight":
        names.add("group")
    return names


def _check_for_shifted_cells(source: Source, frame: pd.DataFrame) -> None:
    """An unquoted comma turns the end of a text into a rare label, and moves the real one along.

    The sign is a column that holds labels in those rows, and in no other.
    """
    labels = frame.label
    others = frame.columns.difference(["text", "label"])
    rare = (labels.map(labels.value_counts()) <= 2) & ~labels.str.fullmatch(r"[-+.\d]+")
    for column in others if rare.any() else ():
        cells = frame[column].map(lambda cell: cell.strip() if isinstance(cell, str) else None)
        holds_label = cells.isin(labels)
        shifted = holds_label & cells.isin(labels[~holds_label])
        if shifted.any() and rare[holds_label].all():
            source.line = shifted.idxmax()
            raise ValueError(
                f"the label reads {labels[source.line]!r}, and the column {column!r} holds the "
                f"label {cells[source.line]!r}: quote a text that holds the separator"
            )


def _warn_of_lookalikes(labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        plain = re.sub(r"^\+(?=\d)|\.0*$", "", unicodedata.normalize("NFKC", label).casefold())
        if (other := seen.setdefault(plain, label)) != label:
            warnings.warn(f"{other!r} and {label!r} count as two classes", stacklevel=3)
