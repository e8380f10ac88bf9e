"""Files with named columns: CSV, TSV, Excel and JSON Lines. Each reader yields a dict per row."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, zip_longest
from typing import Any

from stratlib.datasets.source import MAX_CHARACTERS, Source

TREE_COLUMNS = ("tree", "grct", "lct", "loct")
_HEADER_WITHIN = 20  # rows
_MAX_WORKBOOK_BYTES = 500_000_000
_NUMBERED = re.compile(r"column\d+")
Records = Iterator[dict[str, Any]]


def column_name(name: str) -> str:
    """The form in which names are compared: `Text ` is `text`."""
    return name.strip().casefold()


def _is_header(cells: list[str], text: str | None) -> bool:
    wanted = [text] if text else ["text", *TREE_COLUMNS]
    return any(column_name(cell) in wanted for cell in cells)


def _header(source: Source, top: list[tuple[int, list[str]]], text: str | None) -> list[str]:
    """The column names. The header, and any title above it, are removed from `top`."""
    for position, (source.line, cells) in enumerate(top):
        if _is_header(cells, text):
            width = max(2, sum(map(bool, cells)))
            # Below several full rows, this is no header but a text that reads "text".
            if sum(sum(map(bool, row)) >= width for _, row in top[:position]) <= 2:
                del top[: position + 1]
                return [column_name(cell) for cell in cells]
    source.line, first = top[0]
    if not _NUMBERED.fullmatch(text or ""):
        raise ValueError(
            f"no column is named {text or 'text'!r} in {str(first)[:200]}. Name the columns "
            "with the `text` and `label` options; with no header, as column1, column2, ..."
        )
    return [f"column{number + 1}" for number in range(len(first))]


def _records(
    source: Source, rows: Iterable[list[str]], text: str | None, absent: str | None = None
) -> Records:
    # A lone "" is how a file of one column writes an empty text.
    filled = ((source.line, row) for row in rows if any(map(str.strip, row)) or row == [""])
    if not (top := list(islice(filled, _HEADER_WITHIN))):
        return
    names = _header(source, top, text)
    while not names[-1]:
        names.pop()
    if len(set(filter(None, names))) < len(list(filter(None, names))):
        raise ValueError(f"two columns have the same name in {str(names)[:200]}")
    width = len(names)
    for source.line, cells in chain(top, filled):
        if any(map(str.strip, cells[width:])):
            raise ValueError(f"more than {width} cells: quote a text that holds the separator")
        if width > 1 and (cells == [""] or [*map(column_name, cells[:width])] == names):
            continue  # blank, or the header again where files were joined
        yield {name: cell for name, cell in zip_longest(names, cells, fillvalue=absent) if name}


def _separator(source: Source, text: str | None) -> str:
    """The separator that best splits the header, or else the first line."""
    lines = list(islice(source.filled_lines(), _HEADER_WITHIN)) or [""]
    for line in lines:
        splits = {mark: next(csv.reader([line], delimiter=mark)) for mark in "\t,;|"}
        splits = {mark: [cell.strip(' "') for cell in cells] for mark, cells in splits.items()}
        if fitting := [mark for mark, cells in splits.items() if _is_header(cells, text)]:
            return max(fitting, key=lambda mark: len(splits[mark]))
    return "\t" if "\t" in lines[0] else max(",;", key=lines[0].count)


def _is_quoted(source: Source) -> bool:
    """Spreadsheets quote the cells of a TSV; scripts seldom do, and their quotes are text."""
    try:
        for cells in csv.reader(source, delimiter="\t", skipinitialspace=True, strict=True):
            if any("\n" in cell and "\t" in cell for cell in cells):
                return False
    except csv.Error:
        return False
    return True


def _rows(source: Source, separator: str) -> Iterator[list[str]]:
    plain = separator == "\t" and not _is_quoted(source)
    reader = csv.reader(
        source,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            source.line, start = start, reader.line_num + 1
            yield cells
    except csv.Error as error:
        source.line = start
        raise ValueError(f'a quote is not closed, or not doubled ("") in a cell: {error}') from None


def read_delimited(source: Source, text: str | None) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    return _records(source, _rows(source, _separator(source, text)), text)


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs declare too few rows
    return (["" if cell is None else str(cell) for cell in row] for row in sheet.values)


def _sheet_rows(source: Source, text: str | None) -> Iterator[list[str]]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise ImportError("reading .xlsx needs openpyxl: run `pip install openpyxl`") from None

    def has_header(sheet: Any) -> bool:
        return any(_is_header(cells, text) for cells in islice(_cells(sheet), _HEADER_WITHIN))

    with source.open() as file:
        content = io.BytesIO(file.read(_MAX_WORKBOOK_BYTES))
    if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > _MAX_WORKBOOK_BYTES:
        raise ValueError("the workbook unpacks to more than 500 MB: save it as CSV")
    try:
        with closing(load_workbook(content, read_only=True, data_only=True)) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheet = next(filter(has_header, sheets), sheets[0])
            for source.line, cells in enumerate(_cells(sheet), 1):
                yield cells if any(cells) else []
    except (LookupError, SyntaxError, TypeError) as error:
        raise ValueError(f"this is not a readable Excel workbook ({error})") from None


def read_xlsx(source: Source, text: str | None) -> Records:
    return _records(source, _sheet_rows(source, text), text, absent="")


def read_jsonl(source: Source, text: str | None) -> Records:
    # Numbers stay as written, as they do in a CSV.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    for line in source.filled_lines():
        try:
            record = decoder.decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
            raise ValueError(f"expected one JSON object on each line ({problem})") from None
        if not isinstance(record, dict):
            raise ValueError("expected one JSON object on each line")
        yield {
            column_name(name): json.dumps(value) if isinstance(value, bool) else value
            for name, value in record.items()
        }
