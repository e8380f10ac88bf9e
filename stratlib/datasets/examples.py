"""A user's examples, from any supported format to a DataFrame."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from numbers import Integral
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from stratlib.datasets import formats, kelp, tables
from stratlib.datasets.columns import UNLABELLED, Request, column_name, find_roles
from stratlib.datasets.detection import find_format
from stratlib.datasets.source import Record, Records, Source
from stratlib.inputs import check_choice, check_number
from stratlib.parallel import progress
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
    "folder": formats.read_folder,
    "text": formats.read_text,
    "labelled": formats.read_labelled,
    "fasttext": formats.read_fasttext,
    "trec": formats.read_trec,
    "semeval": formats.read_semeval,
    "penn": formats.read_penn,
    "kelp": kelp.read_kelp,
    "svmlight": kelp.read_svmlight,
}
FORMATS = (*_TABLES, *_OTHERS, "conllu")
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
    request = _request(text, label, format, sheet)
    with source.naming_errors():
        format = format or find_format(source, request)
        batches = batched(_examples(source, request, format), 10_000)
        frame = pd.concat([_frame(batch) for batch in progress(batches, "Reading")])
        if format == "csv" and "label" in frame:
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
    places: bool = False,
) -> Iterator[pd.DataFrame]:
    """Read a file of examples in pieces, holding one at a time.

    Parameters
    ----------
    path, text, label, encoding, format, sheet, places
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
    source, done = Source(path, encoding), 0
    for batch in _batches(source, _request(text, label, format, sheet), format, rows):
        frame = _frame(batch)
        numbers = pd.RangeIndex(done, done + len(frame))
        frame.index = frame.index.map(source.name_place) if places else numbers
        frame.attrs["dropped"] = source.dropped  # still counting until the file ends
        done += len(frame)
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
    for batch in _batches(source, _request(text, False, format, sheet), format, rows):
        index = [source.name_place(row.line) for row in batch]
        cells = pd.DataFrame([row.cells for row in batch], index, dtype=object)
        cells = cells.where(cells.map(lambda cell: cell is not UNLABELLED), None)
        yield _frame(batch).set_axis(index), cells.rename(columns=source.spellings)


def _request(
    text: str | Sequence[str] | None,
    label: str | Literal[False] | None,
    format: str | None,
    sheet: str | None,
) -> Request:
    check_choice("format", format, (None, *FORMATS))
    texts = tuple(text) if isinstance(text, list | tuple) else () if text is None else (text,)
    names = texts if label is None or label is False else (*texts, label)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("`text` and `label` are names; with no header, use column1, column2, ...")
    if len(texts) > 2:
        raise ValueError(f"`text` names one column, or two for pairs; got {list(texts)}")
    if isinstance(label, str):
        label = column_name(label) or None
    return Request(tuple(column_name(str(name)) for name in texts if name), label, sheet)


def _batches(
    source: Source, request: Request, format: str | None, rows: int
) -> Iterator[Sequence[_Row]]:
    with source.naming_errors():
        yield from batched(_examples(source, request, format or find_format(source, request)), rows)


def _frame(batch: Sequence[_Row]) -> pd.DataFrame:
    return pd.DataFrame([row.example for row in batch], [row.line for row in batch])


def _examples(source: Source, request: Request, format: str) -> Iterator[_Row]:
    source.line = 0
    if request.sheet is not None and format != "xlsx":
        raise ValueError("only an .xlsx workbook has sheets: leave out the `sheet` option")
    if format in _TABLES:
        records = _TABLES[format](source, request)
    elif format == "conllu":
        records = formats.read_conllu(source, request.label or "label")
    else:
        records = _OTHERS[format](source)
    placed = ((source.line, record) for record in records)
    if not (top := list(islice(placed, _ROLES_WITHIN))):
        source.line = 0
        raise ValueError("the file holds no examples")
    source.line = source.header_line or top[0][0]
    roles = find_roles(request, [record for _, record in top], format in _TABLES)

    expected = None
    for source.line, record in chain(top, placed):
        # Other columns may have gaps.
        held = {name for name, value in record.items() if isinstance(value, Tree)}
        held |= record.keys() & ({"group"} if format == "svmlight" else set())
        held |= record.keys() & ({"label"} if request.label is None else set())
        expected = held if expected is None else expected
        if held != expected:
            raise ValueError(f"some examples have {min(held ^ expected)!r} and others do not")
        yield _Row(source.line, record, roles.example(record))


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
